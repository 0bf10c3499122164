package decode

import (
	"errors"
	"fmt"
)

// check stops if the last read has failed.
func (d *decoder) check() {
	switch err := d.in.Err(); {
	case err == nil:
	case errors.Is(err, errors.ErrUnsupported):
		panic(failure{fmt.Errorf("a core type of the component, at offset %#x: %w", err.Offset, err)})
	default:
		d.failAt(err.Offset, "%s", err.Message)
	}
}

func (d *decoder) bytes(n uint32) []byte {
	b := d.in.Bytes(n)
	d.check()
	return b
}

func (d *decoder) u8() byte { return d.bytes(1)[0] }

// peek returns the next byte without reading it.
func (d *decoder) peek() byte {
	if len(d.in.Rest()) == 0 {
		d.u8()
	}
	return d.in.Rest()[0]
}

// expect reads a byte that can have only one value.
func (d *decoder) expect(what string, want byte) {
	if code := d.u8(); code != want {
		d.malformed(what, code)
	}
}

// present reads the byte before something optional.
func (d *decoder) present(what string) bool {
	code := d.u8()
	if code > 1 {
		d.malformed(what, code)
	}
	return code == 1
}

func (d *decoder) u32() uint32 {
	n := d.in.U32()
	d.check()
	return n
}

func (d *decoder) count(what string) int {
	n := d.in.Count(what, MaxEntries)
	d.check()
	d.meter.Keep(n * memberBytes)
	return n
}

func (d *decoder) name() string {
	name := d.in.Name()
	d.check()
	if len(name) > MaxName {
		d.fail("a name is too long: the limit is %d bytes", MaxName)
	}
	d.meter.Keep(2 * len(name))
	return name
}

// each reads a vector of definitions.
func (d *decoder) each(what string, definition func()) {
	for range d.count(what) {
		d.meter.Keep(entryBytes)
		d.meter.Poll()
		d.at = d.in.Offset()
		definition()
	}
}

func (d *decoder) coreSort() Sort {
	switch code := d.u8(); code {
	case 0x00, 0x01, 0x02, 0x03, 0x04:
		return Sort(code)
	case 0x10:
		return SortCoreType
	case 0x11:
		return SortModule
	case 0x12:
		return SortCoreInstance
	default:
		d.malformed("core sort", code)
		return 0
	}
}

func (d *decoder) sort() Sort {
	switch code := d.u8(); code {
	case 0x00:
		return d.coreSort()
	case 0x01:
		return SortFunc
	case 0x02:
		d.refuse(FeatureValues)
	case 0x03:
		return SortType
	case 0x04:
		return SortComponent
	case 0x05:
		return SortInstance
	default:
		d.malformed("sort", code)
	}
	return 0
}
