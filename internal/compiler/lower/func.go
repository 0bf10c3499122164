// Package lower is the part of instruction selection that every target shares. It walks a function's IR,
// gives values their virtual registers, describes blocks and edges to the allocator, and lowers calls,
// returns and jumps by the target's [Convention]. A target's selector embeds a [Selector], and covers
// the other instructions.
package lower

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// Func is a function as machine instructions. The allocator's view is the embedded Func.
type Func struct {
	regalloc.Func
	Source *ir.Func
	Code   []Inst // as Func.Insts
	// Constants has, by virtual register, the value of those that are constants.
	Constants []ir.Vector
	// CodeOrder lists the blocks as they are to be emitted.
	CodeOrder []regalloc.BlockID
	// Prices has, by block, what outlining must save there. It is empty if nothing is to be outlined.
	Prices []uint8
	// NoFrames is set if neither a table nor the outliner will read where its instructions came from.
	NoFrames bool
}

// Inst is a machine instruction, or a short sequence that the allocator treats as one.
type Inst struct {
	Kind   Kind
	Detail Detail
	// Imm is the target's own, but for the kinds that say otherwise.
	Imm    int64
	Origin frametable.Origin
}

// Detail is an index into a target's list of what only it knows about instructions, such as their opcodes.
type Detail int32

// NoDetail is that of the instructions that this package makes.
const NoDetail Detail = 0

// Kind tells the instructions that shared code must know apart.
type Kind uint8

// The kinds. Those from Jump on end a block.
const (
	Plain        Kind = iota
	Entry             // defines the parameters, and needs no code
	Call              // Imm is the ir.Callee
	SwitchStacks      // the same, for one that switches stacks

	Charge    // Imm and any operand are subtracted from the meter
	Poll      // as an ir.OpPoll that is Safe
	EntryPoll // as one that ChargesFrame
	FuelPoll  // as one that can trap
	Jump
	Branch
	Switch // Imm is that of the ir.OpSwitch
	Catch
	Return
	TailCall // Imm is the ir.Callee
	Trap     // Imm is the abi.Trap
	NoReturn
)

// Callee returns what a Call, a SwitchStacks or a TailCall calls.
func (in *Inst) Callee() ir.Callee { return ir.Callee(in.Imm) }

// The memory of what selection makes, in bytes, with the target's, the allocator's and the emitter's entries for it.
const (
	instBytes  = 48 + regalloc.InstBytes
	blockBytes = 24 + regalloc.BlockBytes
	vregBytes  = 16 + regalloc.VRegBytes
)

// maxCompareChain is the most comparisons that a switch makes before a jump table is better.
const maxCompareChain = 4

// NeedsTable reports whether a switch with these cases goes through a jump table.
func NeedsTable(cases []int32) bool {
	changes := 0
	for i := 1; i < len(cases); i++ {
		if cases[i] != cases[i-1] {
			changes++
		}
	}
	return changes > maxCompareChain
}
