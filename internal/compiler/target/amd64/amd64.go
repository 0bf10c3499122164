// Package amd64 generates x86-64 code: it selects instructions for a function's IR, has registers
// allocated, and encodes the result. It also makes the stubs and adapters that functions call.
//
// # The private convention
//
// Within an image, integers are passed and returned in rax, rdx, rcx, r8, r9 and r10, and floats and
// vectors in xmm0 to xmm7. What does not fit goes in the scratch space below the context, which the
// receiver empties before it makes a call. So nothing is ever passed on the stack, and no stack
// address is held anywhere but in a saved frame pointer. The index of an indirect call goes in r11.
// A callee saves rbx, rsi, rdi and r12 to r14; half of them need no REX prefix, which is what
// values that live long want most. An i32 in a register is always zero-extended.
//
// r15 holds the context, and the GS base the address of the primary memory. Next to a pinned register,
// GS takes the same bytes and time, frees the register, and with a 32-bit address size lets an access
// absorb any i32 arithmetic that an address can express, since that wraps just as i32.add does.
//
// # Frames
//
//	rbp+8   return address
//	rbp     caller's rbp
//	        the record, if frames are recorded
//	        cells, if the function is crowded
//	        spill slots, the busiest first, where they have one-byte offsets
//	rsp     saved registers
package amd64

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// Backend holds the scratch memory of code generation. One is reused for many functions.
type Backend struct {
	code      machineFunc
	selector  selector
	allocator *regalloc.Allocator
	emitter   emitter
}

// New returns a Backend.
func New() *Backend {
	return &Backend{allocator: regalloc.New(&machine)}
}

// Select chooses the instructions for f.
func (b *Backend) Select(f *ir.Func, l *layout.Layout) {
	b.selector.run(f, l, &b.code)
}

// Allocate gives the selected instructions their registers, and reports whether that kept within
// a budget of steps.
func (b *Backend) Allocate(budget int) bool {
	return b.allocator.Allocate(&b.code.Func, budget)
}

// String lists the allocation.
func (b *Backend) String() string { return b.code.String() }

// Check verifies the allocation.
func (b *Backend) Check() error {
	return regalloc.Check(&machine, &b.code.Func)
}

// Emit encodes the function, with calls to fragments as uses say. The description of its frames is
// valid until the next call.
func (b *Backend) Emit(f *ir.Func, uses []outline.Use) (link.Code, *frametable.Function) {
	return b.emitter.run(f, &b.code, uses)
}

// Listing returns what could be outlined from the function that was last emitted, if that is to be small.
func (b *Backend) Listing() outline.Listing {
	l := &b.emitter.outliner.listing
	return outline.Listing{Steps: slices.Clone(l.Steps), Code: slices.Clone(l.Code), Callees: slices.Clone(l.Callees)}
}
