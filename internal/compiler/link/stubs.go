package link

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Stubs makes all that is no function of the module, on the linker's demand.
type Stubs interface {
	// Entry names the adapter that a function's abi.FuncRef has as its Entry.
	Entry(f wasm.FuncIndex) Symbol
	// Needs declares what the stub for a symbol needs, and Make makes it once that is there.
	Needs(s Symbol) Needs
	Make(s Symbol, slots *Slots) (code Code, kind abi.CodeKind, name string)
	// TableSize returns the bytes that a constant table takes, and WriteTable fills them in, given the
	// offset of each function.
	TableSize(table wasm.TableIndex) uint32
	WriteTable(out []byte, table wasm.TableIndex, offsetOf func(wasm.FuncIndex) uint32)
}

// Needs is what a stub needs of the rest of the image.
type Needs struct {
	// Services and Types each take a slot in the context.
	Services []abi.Service
	Types    []wasm.TypeIndex
	// Segments asks for the plan's SegmentsSlot.
	Segments bool
	// Symbols are those by which it leads to functions of the module.
	Symbols []Symbol
}

// Slots has the slots that stubs have asked for. They are given in the order of first need.
type Slots struct {
	services []image.ServiceSlot
	types    map[wasm.TypeIndex]abi.ContextOffset
}

func (s *Slots) assign(p *plan.Plan, needs Needs) {
	const addressSize = 8
	for _, service := range needs.Services {
		if s.find(service) < 0 {
			s.services = append(s.services, image.ServiceSlot{Service: service, Slot: p.NewSlot(addressSize)})
		}
	}
	if needs.Segments && p.SegmentsSlot == image.NoSlot {
		p.SegmentsSlot = p.NewSlot(addressSize)
	}
	for _, t := range needs.Types {
		if s.types == nil {
			s.types = make(map[wasm.TypeIndex]abi.ContextOffset)
		}
		s.types[t] = p.TypeSlot(t)
	}
}

func (s *Slots) find(service abi.Service) int {
	return slices.IndexFunc(s.services, func(slot image.ServiceSlot) bool { return slot.Service == service })
}

// Service returns the slot with the address of a service's abi.FuncRef. A stub must have asked for it.
func (s *Slots) Service(service abi.Service) abi.ContextOffset {
	i := s.find(service)
	if i < 0 {
		panic(fmt.Sprintf("link: no stub has declared that it calls %v", service))
	}
	return s.services[i].Slot
}

// Type returns the slot with a type's abi.TypeID. A stub must have asked for it.
func (s *Slots) Type(t wasm.TypeIndex) abi.ContextOffset {
	slot, ok := s.types[t]
	if !ok {
		panic(fmt.Sprintf("link: no stub has declared that it checks type %d", t))
	}
	return slot
}
