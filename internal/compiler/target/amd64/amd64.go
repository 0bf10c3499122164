// Package amd64 is the back end for x86-64: it selects instructions for package lower, encodes them for
// package emit, and is the assembler of package stubs.
//
// # The private convention
//
// Within an image, integers are passed and returned in rax, rdx, rcx, r8, r9 and r10, and floats and
// vectors in xmm0 to xmm7. The index of an indirect call goes in r11.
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
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
)

// Costs are the sizes of the instructions that outlining adds.
var Costs = outline.Costs{Call: x86.CallSize, Return: len(x86.Return)}

// Backend holds the scratch memory of code generation. One is reused for many functions.
type Backend struct {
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

// Select fills in out with the instructions for f.
func (b *Backend) Select(f *ir.Func, l *layout.Layout, out *lower.Func) { b.selector.run(f, l, out) }

// Emit encodes what was selected last, once it has its registers.
func (b *Backend) Emit(f *lower.Func, uses []outline.Use) emit.Output {
	return b.emitter.run(f, b.selector.insts, uses)
}
