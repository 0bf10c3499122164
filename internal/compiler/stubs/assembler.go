package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// Assembler is what a target supplies for stubs. An operation works on size bytes, and zero-extends a
// result in an integer register. It may change the flags, and registers that the target keeps for itself,
// but no other: so a target may take several instructions for one, as for an operand in memory.
type Assembler interface {
	Machine() *Machine

	NewLabel() emit.Label
	Bind(l emit.Label)
	// Append adds instructions that are already encoded.
	Append(code string)
	// Done returns the code so far, and starts afresh.
	Done() link.Code

	// Move copies to a register or to memory. Not both operands are in memory.
	Move(size uint8, to, from Operand)
	// Compute applies ir.OpAdd, OpSub, OpAnd, OpOr or OpXor. Here and in JumpIf,
	// the first operand is a register unless the second is a number.
	Compute(op ir.Op, size uint8, to, with Operand)
	// Address gives a register the address of memory or of a symbol.
	Address(size uint8, to, of Operand)
	// NonZero gives a register 1 if the operand is not zero, and otherwise 0.
	NonZero(size uint8, to, of Operand)

	Goto(l emit.Label)
	// JumpIf compares integers. It guards the given registers against speculation: a processor that wrongly
	// goes on finds them zero, and one that rightly does finds them unchanged.
	JumpIf(size uint8, a Operand, cond ir.Cond, b Operand, l emit.Label, guarded ...Operand)
	// JumpIfCarry adds a word to a register, and jumps likewise if that wraps.
	JumpIfCarry(to, with Operand, l emit.Label, guarded ...Operand)
	// JumpIfBits compares one bit of an operand's lowest byte, given as a mask, with zero, by ir.Eq or ir.Ne.
	JumpIfBits(a Operand, bit uint8, cond ir.Cond, l emit.Label)

	// These go to a symbol, or to the address in a register or in memory. TailJumpTo follows the
	// tear-down of a frame. Only code with a frame calls.
	CallTo(to Operand)
	JumpTo(to Operand)
	TailJumpTo(to Operand)
	Return()
	Trap(t abi.Trap)

	// TableEntry returns the entry of a constant table for the index in a register, which it may change. Entries
	// have 5 or 8 bytes. JumpToEntry goes to the offset in the image's code that the entry starts with.
	TableEntry(table link.Symbol, index Operand, size uint8) Operand
	JumpToEntry(entry Operand)

	// EnterFrame pushes a frame record, and LeaveFrame pops it. DropFrame does so whatever lies below it.
	EnterFrame()
	LeaveFrame()
	DropFrame()
	Push(set regalloc.RegSet)
	Pop(set regalloc.RegSet)
	// Borrow returns a register for a leaf stub that may change none but the reference register. GiveBack restores it.
	Borrow() Operand
	GiveBack()

	// SelectMemory makes the primary memory the one whose address is in a slot. It may change the first and
	// the third argument register.
	SelectMemory(slot Operand)
	// CopyBytes and FillBytes take the arguments of memory.copy and memory.fill, with native addresses, and return.
	CopyBytes()
	FillBytes()
}

// Machine is what stubs must know of a target. Its convention has at least six integer registers for arguments,
// and as many that are callee-saved.
type Machine struct {
	*lower.Convention
	// SP and FP are the stack and frame pointers, and Scratch is a vector register that is never allocated.
	SP, FP, Scratch regalloc.Reg
	// FrameAtEntry is where a function's frame pointer will point, from the stack pointer at its entry.
	FrameAtEntry int32
	// EntryMark is an instruction that does nothing, of 1, 2 or 4 bytes. It follows an entry adapter's call, and no other.
	EntryMark string
	// FiberMark is abi.Marks.FiberBase, and Filler is the shortest instruction that traps.
	FiberMark, Filler string
}

// Operand is what an Assembler's operation reads or writes.
type Operand struct {
	Kind  OperandKind
	Reg   regalloc.Reg
	Index regalloc.Reg
	Shift uint8
	// Value is the number, or the displacement from any address.
	Value  int64
	Symbol link.Symbol
}

// OperandKind tells operands apart.
type OperandKind uint8

// The kinds of operand.
const (
	Register OperandKind = iota
	Number
	// Memory is at Reg + Index<<Shift, where Index may be regalloc.NoReg.
	Memory
	// Symbol is the address of that symbol.
	Symbol
	// InCode is memory at Reg plus the symbol's offset in the image's code. Only TableEntry can make one.
	InCode
)

const wordSize = 8

func register(r regalloc.Reg) Operand { return Operand{Reg: r, Index: regalloc.NoReg} }

func number(n int64) Operand { return Operand{Kind: Number, Value: n} }

func symbol(s link.Symbol) Operand { return Operand{Kind: Symbol, Symbol: s} }

// at returns the memory at an offset from the address in o, a register.
func (o Operand) at(offset int32) Operand {
	return Operand{Kind: Memory, Reg: o.Reg, Index: regalloc.NoReg, Value: int64(offset)}
}

func (o Operand) indexed(index Operand, shift uint8, offset int32) Operand {
	return Operand{Kind: Memory, Reg: o.Reg, Index: index.Reg, Shift: shift, Value: int64(offset)}
}
