package heap

import (
	"fmt"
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
// the serial number of the page and the type's place there. Serial numbers go round the area 128 times
// before they repeat, so an ID that a host has kept for too long finds no type rather than another.
type typeArea struct {
	region sys.Region
	pages  [typePages]atomic.Pointer[typePage]
	// current is the page that is being filled, and next the serial number to try after it.
	current *typePage
	next    uint32
}

type typePage struct {
	types  [1 << placeBits]atomic.Pointer[Type]
	serial uint32
	// used counts its bytes, placed the types that have been put in it, and live those that still are.
	used, placed, live uint32
}

const (
	typeAreaSize = 1 << 30
	typePageSize = sys.MaxPageSize
	typePages    = typeAreaSize / typePageSize
	// A descriptor takes at least 64 bytes, and a canonical ID has 31 bits.
	placeBits   = 10
	pageSerials = 1 << (31 - placeBits)
)

func (a *typeArea) base() address { return address(a.region.Base) }

func (a *typeArea) slot(id wasm.CanonicalID) (*typePage, *atomic.Pointer[Type]) {
	serial := uint32(id) >> placeBits
	p := a.pages[serial%typePages].Load()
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
	t.ID, t.Canonical = abi.TypeID(p.start()+p.used+before), wasm.CanonicalID(p.serial<<placeBits+p.placed)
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

func (p *typePage) start() uint32 { return p.serial % typePages * typePageSize }

func (a *typeArea) newPage() (*typePage, error) {
	if sys.Supported && a.region.Size == 0 {
		region, err := mapZeros(typeAreaSize, 1, 0)
		if err != nil {
			return nil, fmt.Errorf("cannot reserve address space for types: %w", err)
		}
		a.region = region
	}
	if full := a.current; full != nil && full.live == 0 {
		a.freePage(full)
	}
	a.current = nil
	for range typePages {
		serial := a.next
		a.next = (a.next + 1) % pageSerials
		if a.pages[serial%typePages].Load() == nil {
			a.current = &typePage{serial: serial}
			a.pages[serial%typePages].Store(a.current)
			return a.current, nil
		}
	}
	return nil, &limit.Error{Resource: limit.ProcessTypes, Wanted: typeAreaSize + typePageSize, Allowed: typeAreaSize}
}

func (a *typeArea) freePage(p *typePage) {
	a.pages[p.serial%typePages].Store(nil)
	if sys.Supported {
		zero(&a.region, a.base()+address(p.start()), typePageSize)
	}
}
