// Package plan makes the decisions that need the whole module: which functions to compile and to
// inline, which tables and globals are constant, and what goes where in an instance's context.
// It assumes a valid module within the features that the compiler supports. Workers only read a
// Plan, so each function can be compiled on its own.
package plan

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/pgo"
	"github.com/pithwasm/pith/internal/wasm"
)

// Options are the choices of the kind of code that are the same for every target.
type Options struct {
	// Small is set if bytes count for more than time.
	Small bool
	// Explicit code checks for itself, and needs neither guard pages nor signals.
	Explicit bool
	// Fuel is charged for each wasm instruction.
	Fuel bool
	// CanonicalNaNs is set if arithmetic must make no other NaN.
	CanonicalNaNs bool
	// Counting, if set, is where the code is to count for a profile. The plan sets its Slot.
	Counting *pgo.Table
	// Profile, if set, guides the build, and so do Hints.
	Profile *pgo.Profile
	Hints   wasm.BranchHints
}

// Metered reports whether the code counts down an abi.Meter.
func (o Options) Metered() bool { return o.Explicit || o.Fuel }

// Plan is what every function's compilation may rely on.
type Plan struct {
	Options
	Module  *wasm.Module
	Funcs   []Func
	Tables  []Table
	Globals []Global
	// Memories has the memories with their slots.
	Memories []image.Memory
	Tags     []image.Tag
	// Structs has, by type, the layout of those that are structs.
	Structs []Struct
	// These are as in image.Program. The linker sets SegmentsSlot.
	HeapSlot, TypesSlot, SegmentsSlot abi.ContextOffset
	// Primary is the region that the target reaches without a base address.
	Primary ir.Region
	// Switches is set if the module uses stack switching.
	Switches bool
	// Threads is set if it has atomic operations or a shared memory.
	Threads bool

	// Hot is the least count of the code that takes nearly all the time. It needs a Profile.
	Hot float32

	typeSlots   []abi.ContextOffset // by canonical type
	contextSize abi.ContextOffset
	// usesElems is set if the code can name an element segment.
	usesElems bool
}

// Func is the plan for one function.
type Func struct {
	// Reachable is set if anything that can run may call it.
	Reachable bool
	// Escapes is set if it can be called from outside the image, through an abi.FuncRef.
	Escapes bool
	// NoReturn is set if a call to it never returns.
	NoReturn bool
	Inline   Inlining
	// MayInline is set if its body could take the place of a call at all.
	MayInline bool
	// Counts is nil unless the profile knows it. Heat is then the greatest of them.
	Counts *pgo.Counts
	Heat   uint64
	// ChecksFuelAtEnd is set if it must not return unless all has been paid for.
	ChecksFuelAtEnd bool
	// Slot holds the address of its abi.FuncRef, if the code needs that.
	Slot abi.ContextOffset
	// Record is set if it expects its callers to write its record.
	Record *Record

	calls int // direct calls in reachable functions
}

// Record is the header of a recorded frame, as package abi has it. Func and Shape are zero if they are
// not recorded. With a Shape, the arguments follow.
type Record struct {
	Offset      wasm.CodeOffset
	Func, Shape uint32
}

// New plans the compilation of m, given the summary of each of its function bodies.
func New(m *wasm.Module, summaries []wasm.Summary, options Options, meter *budget.Meter) *Plan {
	p := &Plan{
		Module:      m,
		Options:     options,
		Funcs:       make([]Func, len(m.Funcs)),
		Tables:      make([]Table, len(m.Tables)),
		Globals:     make([]Global, len(m.Globals)),
		contextSize: abi.ContextHeaderSize,
	}
	p.Threads = m.Features&wasm.FeatureThreads != 0 ||
		slices.ContainsFunc(summaries, func(s wasm.Summary) bool { return s.Features&wasm.FeatureThreads != 0 })
	b := builder{Plan: p, summaries: summaries, meter: meter}
	b.findConstantTables()
	b.findReachable()
	if p.Profile != nil {
		b.weigh()
	}
	b.layOutContext()
	b.chooseInlining()
	if p.Fuel {
		b.placeFuelChecks()
	}
	return p
}

type builder struct {
	*Plan
	summaries []wasm.Summary
	work      []wasm.FuncIndex
	// usesObjects is set if reachable code acts on structs or arrays.
	usesObjects bool
	// meter is only polled: decoding has charged for a plan.
	meter *budget.Meter
}

func (b *builder) summary(f wasm.FuncIndex) *wasm.Summary {
	return &b.summaries[uint32(f)-b.Module.Imported[wasm.ExternFunc]]
}

func hasAny(s *wasm.Summary, ops ...wasm.Opcode) bool { return slices.ContainsFunc(ops, s.Ops.Has) }

// bodies yields the reachable functions that are not imported.
func (b *builder) bodies(yield func(wasm.FuncIndex, *wasm.Summary) bool) {
	for i := range b.summaries {
		b.meter.Poll()
		f := wasm.FuncIndex(b.Module.Imported[wasm.ExternFunc] + uint32(i))
		if b.Funcs[f].Reachable && !yield(f, &b.summaries[i]) {
			return
		}
	}
}

// soleInstruction decodes a constant expression, if it has only one.
func soleInstruction(e wasm.ConstExpr) wasm.Instr {
	var r wasm.Reader
	r.ResetExpr(e)
	in, err := r.Next()
	if err != nil {
		return wasm.Instr{}
	}
	sole := *in
	if in, err = r.Next(); err != nil || in.Op != wasm.OpEnd {
		return wasm.Instr{}
	}
	return sole
}
