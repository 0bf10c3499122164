package lower

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// Variant is the kind of code that a back end is to make for its processor.
type Variant struct {
	// CPU is the level of the processor, or empty for the highest.
	CPU abi.CPU
	// Explicit code has no instruction that can fault.
	Explicit bool
	// Metered code keeps an abi.Meter in a register.
	Metered bool
}

// Convention is how the functions of an image call each other on a target. What does not fit in registers
// goes in the scratch space below the context, which the receiver empties before it makes a call. So
// nothing is ever passed on the stack, and no stack address is held anywhere but in a saved frame pointer.
type Convention struct {
	Variant
	regalloc.Machine
	// Args has, by class, the registers that pass arguments and results. None is callee-saved.
	Args [regalloc.Float + 1][]regalloc.Reg
	// Context and Reference are the registers that package abi calls so. The latter also passes the
	// index of an indirect call.
	Context, Reference regalloc.Reg
	// Meter is the register that Metered code counts down.
	Meter regalloc.Reg
	// Pinned has the registers that the Variant takes from the callee-saved ones. No callee restores them.
	Pinned regalloc.RegSet
	// StackAlign is what the stack pointer is always a multiple of.
	StackAlign int32
}

// Pin takes a callee-saved register away from the allocator.
func (c *Convention) Pin(r regalloc.Reg) {
	c.Pinned |= r.Set()
	c.Allocatable[regalloc.Int] &^= r.Set()
	c.CalleeSaved &^= r.Set()
}

// Passing hands out the places of a list of arguments, or of results, in order.
type Passing struct {
	free     [regalloc.Float + 1][]regalloc.Reg
	overflow abi.ContextOffset
}

// Passing starts a list.
func (c *Convention) Passing() Passing { return Passing{free: c.Args} }

// Next returns a register, or regalloc.NoReg and a place in the context.
func (p *Passing) Next(t ir.Type) (regalloc.Reg, abi.ContextOffset) {
	if free := &p.free[classOf(t)]; len(*free) > 0 {
		r := (*free)[0]
		*free = (*free)[1:]
		return r, 0
	}
	p.overflow += abi.ContextOffset(t.Size())
	return regalloc.NoReg, -p.overflow
}

// ContextScratch returns the bytes below the context that calls in m may use.
func (c *Convention) ContextScratch(m *wasm.Module) uint32 {
	var most abi.ContextOffset
	for i := range m.Types {
		for _, list := range [][]wasm.ValType{m.Types[i].Func.Params, m.Types[i].Func.Results} {
			p := c.Passing()
			if len(m.Tags) > 0 {
				p.Next(ir.I64) // a throw passes the tag before its values
			}
			for _, t := range list {
				p.Next(ir.TypeOf(t, m.Types))
			}
			most = max(most, p.overflow)
		}
	}
	return uint32(most)
}
