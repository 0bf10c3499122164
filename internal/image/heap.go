package image

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// FeatureFibers says that the code switches stacks, and that its functions check the stack's limit.
const FeatureFibers Feature = "fibers"

// The features that the writer adds by itself.
const (
	// FeatureHeap says that the code works on the heap, or has references in its frames.
	FeatureHeap Feature = "heap"
	// FeatureExceptions says that the module has tags or throws.
	FeatureExceptions Feature = "exceptions"
)

// calls reports whether the code calls any of the services.
func (p *Program) calls(services ...abi.Service) bool {
	return slices.ContainsFunc(p.Services, func(s ServiceSlot) bool { return slices.Contains(services, s.Service) })
}

// appendHeap writes nothing for a program that needs none of it.
func appendHeap(b []byte, p *Program) []byte {
	if p.HeapSlot == NoSlot && p.TypesSlot == NoSlot && len(p.Tags) == 0 && len(p.Safepoints) == 0 {
		return b
	}
	b = appendSlot(appendSlot(b, p.HeapSlot), p.TypesSlot)
	b = wire.AppendList(b, p.Tags, func(b []byte, t Tag) []byte { return appendSlot(wire.Append(b, t.Type), t.Slot) })
	return wire.AppendBytes(b, p.Safepoints)
}

func (d *decoder) heap() {
	if !d.More() {
		return
	}
	p := d.p
	p.HeapSlot, p.TypesSlot = d.slot(), d.slot()
	p.Tags = wire.ReadList(&d.Reader, func() Tag { return Tag{wasm.TypeIndex(d.index(len(p.Types))), d.slot()} })
	p.Safepoints = d.Bytes()
}
