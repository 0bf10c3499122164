package bundle

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/sys"
)

// addToELF has Linux map the contents as one more segment, so that a bundle needs neither /proc nor leave to read its
// own file. The table of segments has no room to grow, so the new one takes the entry of the notes, which stay as sections.
func addToELF(d *draft) error {
	d.appendContents()
	if !strings.HasPrefix(d.runner.Target, "linux/") {
		return nil
	}
	table, segments, err := readSegments(d.file)
	if err != nil {
		return err
	}
	var slotAddress, end uint64
	for _, s := range segments {
		if elf.ProgType(s.Type) != elf.PT_LOAD {
			continue
		}
		if d.runner.slot-s.Off < s.Filesz {
			slotAddress = s.Vaddr + d.runner.slot - s.Off
		}
		end = max(end, s.Vaddr+s.Memsz)
	}
	notes := slices.IndexFunc(segments, func(s elf.Prog64) bool { return elf.ProgType(s.Type) == elf.PT_NOTE })
	if notes < 0 || slotAddress == 0 {
		return errors.New("it lacks a segment")
	}
	address, size := sys.AlignUp(end, d.pageSize()), d.place.imageSize+d.place.flagsSize
	segments = append(slices.Delete(segments, notes, notes+1), elf.Prog64{ // Last, since they must be in the order of their addresses.
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R),
		Off: d.place.offset, Vaddr: address, Paddr: address, Filesz: size, Memsz: size, Align: d.pageSize(),
	})
	d.place.distance = address - slotAddress
	d.fillSlot()
	_, err = binary.Encode(table, le, segments)
	return err
}

func readSegments(file []byte) (table []byte, segments []elf.Prog64, err error) {
	var header elf.Header64
	if _, err := binary.Decode(file, le, &header); err != nil {
		return nil, nil, err
	}
	table, segments = file[min(header.Phoff, uint64(len(file))):], make([]elf.Prog64, header.Phnum)
	_, err = binary.Decode(table, le, segments)
	return table, segments, err
}

// NeedsLoader reports whether a runner for Linux or FreeBSD is linked with shared libraries.
func NeedsLoader(runner []byte) bool {
	if !bytes.HasPrefix(runner, []byte(elf.ELFMAG)) {
		return false
	}
	_, segments, _ := readSegments(runner)
	return slices.ContainsFunc(segments, func(s elf.Prog64) bool { return elf.ProgType(s.Type) == elf.PT_INTERP })
}
