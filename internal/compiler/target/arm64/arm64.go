// Package arm64 is the back end for 64-bit Arm: it selects instructions for package lower, encodes them for
// package emit, and is the assembler of package stubs.
//
// # The private convention
//
// Within an image, integers are passed and returned in x0 to x7, and floats and vectors in v0 to v7. The
// index of an indirect call goes in x8. A callee saves x12 to x15 and x19 to x24. An i32 in a register is
// always zero-extended. x16, x17 and v31 are never allocated, and hold a value only within one lower.Inst.
//
// x26 holds the context, and x25 the address of the primary memory. An access can add either an index or
// a displacement to a base, but not both: locate.go says how code makes do.
//
// # Frames
//
//	x29+8   return address
//	x29     caller's x29
//	        the record, if frames are recorded
//	        cells, if the function is crowded
//	        spill slots
//	sp      saved registers, in pairs
//
// The stack pointer stays in place between the prologue and the epilogue, and the frame is reached from
// there, since only offsets that go up can be long.
package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
)

// Costs are the sizes of the instructions that outlining adds.
var Costs = outline.Costs{Call: instSize, Return: instSize}

// Backend holds the scratch memory of code generation. One is reused for many functions.
type Backend struct {
	nest     layout.Nest
	locator  locator
	selector selector
	emitter  emitter
}

// New returns a Backend.
func New(c *lower.Convention) *Backend {
	b := new(Backend)
	b.selector.convention, b.emitter.variant = c, c.Variant
	b.emitter.Init(&b.emitter, c, &encoding, &b.emitter.Buffer)
	return b
}

// Select fills in out with the instructions for f, to which it adds the native addresses of accesses.
func (b *Backend) Select(f *ir.Func, l *layout.Layout, out *lower.Func) {
	moves := f.Primary == ir.Heap || b.emitter.variant.Explicit
	b.nest.Compute(l, moves)
	b.locator.run(f, l, &b.nest, moves)
	b.selector.run(f, l, &b.nest, out)
}

// Emit encodes what was selected last, once it has its registers.
func (b *Backend) Emit(f *lower.Func, uses []outline.Use) emit.Output {
	return b.emitter.run(f, b.selector.insts, uses)
}
