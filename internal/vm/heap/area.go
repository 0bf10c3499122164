package heap

import (
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// typeArea holds the descriptors, and gives types their IDs. It never moves, because compiled code has
// its address. It is changed under the registry's lock, and read without.
//
// It is filled a page at a time, and a page is given back with the last type in it. A canonical ID is
// the serial number of the page and the type's place there. Serial numbers go round the area at least 128 times
// before they repeat, so an ID that a host has kept for too long finds no type rather than another.
type typeArea struct {
	region sys.Region
	pages  [typePages]atomic.Pointer[typePage]
	// current is the page that is being filled, and next the serial number to try after it.
	current *typePage
	next    uint32
	// mask is one less than its pages, which are typePages, or fewer in a small address space.
	mask atomic.Uint32
	// opened is how many bytes are accessible.
	opened uint64
}

type typePage struct {
	types  [1 << placeBits]atomic.Pointer[Type]
	serial uint32
	// start is its offset in the area.
	start uint32
	// used counts its bytes, placed the types that have been put in it, and live those that still are.
	used, placed, live uint32
}

const (
	typeAreaSize = 1 << 30
	typePageSize = sys.MaxPageSize
	typePages    = typeAreaSize / typePageSize
	// typeAreaShare is the fraction of the address space that the area may take.
	typeAreaShare = 64
	// A descriptor takes at least 64 bytes, and a canonical ID has 31 bits.
	placeBits   = 10
	pageSerials = 1 << (31 - placeBits)
)

func (a *typeArea) base() address { return address(a.region.Base) }

func (a *typeArea) slot(id wasm.CanonicalID) (*typePage, *atomic.Pointer[Type]) {
	serial := uint32(id) >> placeBits
	p := a.pages[serial&a.mask.Load()].Load()
	if p == nil || p.serial != serial {
		return nil, nil
	}
	return p, &p.types[id%(1<<placeBits)]
}

// find returns the type that has been published with an ID, or nil.
func (a *typeArea) find(id wasm.CanonicalID) *Type {
	if _, slot := a.slot(id); slot != nil {
		return slot.Load()
	}
	return nil
}

// add lays out the fields of t, and gives it its IDs and a descriptor.
func (a *typeArea) add(t *Type) error {
	size := t.layOut()
	before, after := descriptorExtent(t, size)
	p := a.current
	if p == nil || p.used+before+after > typePageSize {
		var err error
		if p, err = a.newPage(); err != nil {
			return err
		}
	}
	t.ID, t.Canonical = abi.TypeID(p.start+p.used+before), wasm.CanonicalID(p.serial<<placeBits+p.placed)
	p.used, p.placed, p.live = p.used+before+after, p.placed+1, p.live+1
	if sys.Supported { // Elsewhere types are only compared.
		a.base().describe(t, size)
	}
	return nil
}

// publish lets find return a type that has been added.
func (a *typeArea) publish(t *Type) {
	_, slot := a.slot(t.Canonical)
	slot.Store(t)
}

func (a *typeArea) remove(t *Type) {
	p, slot := a.slot(t.Canonical)
	slot.Store(nil)
	p.live--
	if p.live == 0 && p != a.current {
		a.freePage(p)
	}
}

// reserve settles the area's size.
func (a *typeArea) reserve() (err error) {
	size := uint64(1) << (bits.Len64(min(typeAreaSize, sys.AddressSpace()/typeAreaShare)) - 1)
	if sys.Supported {
		if a.region, err = sys.Reserve(size, 2); err != nil {
			return fmt.Errorf("cannot reserve address space for types: %w", err)
		}
		a.region.AdviseHuge(a.region.Base, size, false)
	}
	a.mask.Store(uint32(size/typePageSize - 1))
	return nil
}

// open makes the area accessible up to an offset. Windows charges for such pages whether they are used or not.
func (a *typeArea) open(end uint64) error {
	if sys.Supported && end > a.opened {
		if err := a.region.Protect(a.region.Base+a.opened, end-a.opened, sys.Writable); err != nil {
			return fmt.Errorf("cannot make room for types: %w", err)
		}
		a.opened = end
	}
	return nil
}

func (a *typeArea) newPage() (*typePage, error) {
	if a.mask.Load() == 0 {
		if err := a.reserve(); err != nil {
			return nil, err
		}
	}
	if full := a.current; full != nil && full.live == 0 {
		a.freePage(full)
	}
	a.current = nil
	mask := a.mask.Load()
	for range mask + 1 {
		serial := a.next
		a.next = (a.next + 1) % pageSerials
		if place := serial & mask; a.pages[place].Load() == nil {
			if err := a.open(uint64(place+1) * typePageSize); err != nil {
				return nil, err
			}
			a.current = &typePage{serial: serial, start: place * typePageSize}
			a.pages[place].Store(a.current)
			return a.current, nil
		}
	}
	size := uint64(mask+1) * typePageSize
	return nil, &limit.Error{Resource: limit.ProcessTypes, Wanted: size + typePageSize, Allowed: size}
}

func (a *typeArea) freePage(p *typePage) {
	a.pages[p.start/typePageSize].Store(nil)
	if sys.Supported {
		zero(&a.region, a.base()+address(p.start), typePageSize)
	}
}
