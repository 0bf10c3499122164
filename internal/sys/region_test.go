package sys

import (
	"bytes"
	"errors"
	"runtime/debug"
	"testing"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys/denied"
)

// eachWay runs a test as this system does things, and as those that are not Linux do.
func eachWay(t *testing.T, test func(*testing.T)) {
	if !Supported {
		t.Skip(ErrCannotRun)
	}
	t.Run("native", test)
	defer func(before []string) { denied.List = before }(denied.List)
	denied.List = []string{denied.Linux}
	t.Run("portable", test)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func faults(address uint64) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	*At[byte](address) = 1
	return false
}

func fill(address, size uint64) { copy(Bytes(address, size), bytes.Repeat([]byte{7}, int(size))) }

func zeros(address, size uint64) uint64 { return uint64(bytes.Count(Bytes(address, size), []byte{0})) }

func TestARegionGrowsInPlaceAndItsPartsActAsOne(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const unit = MaxPageSize
		r, err := ReserveGrowing(2*unit, 4*unit, 3)
		check(t, err)
		base := r.Base
		defer r.Release()
		check(t, r.Extend(4*unit))
		check(t, r.Protect(base, 3*unit, Writable))
		fill(base, 3*unit)
		if !faults(base + 3*unit) {
			t.Error("a page that is only reserved can be written")
		}
		check(t, r.Discard(base+2*unit-PageSize, 2*PageSize))
		if all, there := zeros(base, 3*unit), zeros(base+2*unit-PageSize, 2*PageSize); all != there || there != 2*PageSize {
			t.Errorf("discarding two pages has left %d zeros in them, and %d in all", there, all)
		}
		check(t, r.Wipe(base, 3*unit))
		if !faults(base + 2*unit) {
			t.Error("a page that was wiped can be written")
		}
		check(t, r.Protect(base, 4*unit, Writable))
		if n := zeros(base, 4*unit); n != 4*unit {
			t.Errorf("wiping has left only %d zeros", n)
		}
		r.Retire(unit)
		r, err = ReserveGrowing(4*unit, 4*unit, 1)
		check(t, err)
		if r.Base != base+unit || !faults(base) {
			t.Errorf("after a region at %#x was retired, the next is at %#x", base, r.Base)
		}
	})
}

func TestARegionLeavesAnotherThatIsInItsWay(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const unit = MaxPageSize
		r, err := ReserveGrowing(unit, 4*unit, 1)
		check(t, err)
		defer r.Release()
		other := Region{Base: r.Base + 2*unit}
		check(t, other.extend(Usage{1, unit}))
		defer other.Release()
		check(t, other.Protect(other.Base, unit, Writable))
		fill(other.Base, unit)
		before := InUse()
		if err := r.Extend(4 * unit); !errors.Is(err, ErrOccupied) || r.Size != unit || InUse() != before {
			t.Errorf("extending gave %v and %d bytes, and the use went from %v to %v", err, r.Size, before, InUse())
		}
		check(t, r.Extend(2*unit))
		r.Release()
		if n := zeros(other.Base, unit); n != 0 {
			t.Errorf("the other has lost %d bytes", n)
		}
	})
}

func TestCopiedCodeCannotBeWritten(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		code := bytes.Repeat([]byte{1, 2, 3}, 30_000)
		r, err := CopyCode(code)
		check(t, err)
		defer r.Release()
		if !bytes.Equal(Bytes(r.Base, uint64(len(code))), code) || !faults(r.Base) || !faults(r.End()-1) {
			t.Error("the copy differs, or can be written")
		}
	})
}

func TestAnAllocationThatWouldEndGoIsRefused(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		_, err := Allocate(1 << 20)
		check(t, err)
		if _, err := Allocate(Extent() - 1<<30); !errors.Is(err, limit.Err) {
			t.Errorf("nearly all addresses: %v", err)
		}
	})
}

func TestRetiredAddressesWaitEvenIfFewPlotsAreLeft(t *testing.T) {
	if !Supported {
		t.Skip(ErrCannotRun)
	}
	z := zone{from: 1, to: 8, reach: Extent() / 128}
	var plots []*plot
	for p := z.take(); p != nil; p = z.take() {
		plots = append(plots, p)
	}
	for i, p := range plots[:z.opened/spentShare+1] {
		if z.take() != nil {
			t.Fatalf("a plot starts again when only %d of %d are spent", i, len(plots))
		}
		p.next = p.end
		z.give(p)
	}
	if p := z.take(); p != plots[0] || p.next != p.start {
		t.Errorf("got %+v, want the oldest, %+v", p, plots[0])
	}
}
