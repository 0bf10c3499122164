package regalloc

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/budget"
)

// Reg is a register of the machine.
type Reg uint8

// NoReg is no register.
const NoReg Reg = 0xff

// RegSet is a set of registers.
type RegSet uint64

// maxRegs is the number of registers that a RegSet can hold.
const maxRegs = 64

// Set returns the set of r alone, which is empty for NoReg.
func (r Reg) Set() RegSet { return 1 << r }

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s&r.Set() != 0 }

// First returns the lowest register of a set that is not empty.
func (s RegSet) First() Reg { return Reg(bits.TrailingZeros64(uint64(s))) }

// All yields the registers in rising order.
func (s RegSet) All(yield func(Reg) bool) {
	for s != 0 && yield(s.First()) {
		s &= s - 1
	}
}

// Class is a kind of register.
type Class uint8

// The classes. Two registers of class Int can be swapped.
const (
	Int Class = iota
	Float
)

// Machine describes the registers. Other things being equal, a lower one is preferred.
type Machine struct {
	Allocatable [Float + 1]RegSet
	// CalleeSaved registers survive calls, and cost a save and a restore if they are used at all.
	CalleeSaved RegSet
	// Shortest lists each class by the bytes that it takes to name a register, if those differ.
	Shortest [Float + 1][]Reg
}

type (
	// VReg is an index into Func.VRegs.
	VReg int32
	// InstID is an index into Func.Insts.
	InstID int32
	// BlockID is an index into Func.Blocks.
	BlockID int32
	// EdgeID is an index into Func.Edges.
	EdgeID int32
)

// NoVReg is no value.
const NoVReg VReg = 0

// Span is a range of indexes into one of a Func's slices.
type Span struct{ Start, End int32 }

// Len returns the number of indexes in the span.
func (s Span) Len() int { return int(s.End - s.Start) }

// Func is the allocator's input, with room for its results.
type Func struct {
	VRegs    []VRegInfo
	Insts    []Inst
	Operands []Operand
	// Blocks has each after all its predecessors, except those that close a loop. The first is the
	// entry, which has no predecessors and no parameters.
	Blocks []Block
	Edges  []Edge
	// Values holds the blocks' parameters and the edges' arguments.
	Values []VReg
	// Small makes the bytes of moves count for more, next to how often they run.
	Small bool
	// Meter is charged for what allocation adds. It may be nil.
	Meter *budget.Meter

	// The results, with Operand.Loc and the spans of Moves.
	Moves []Move
	Slots []Slot
	Roots []Loc
}

// The memory that the parts of a Func take, in bytes, with their entries in the allocator's tables. Whoever
// adds one charges for it, so that a function that is too large is refused before it is allocated.
const (
	InstBytes    = 100
	OperandBytes = 16
	VRegBytes    = 150
	BlockBytes   = 88
	EdgeBytes    = 56
	ValueBytes   = 4
)

// The same for what allocation makes.
const (
	liveBytes     = 12
	pieceBytes    = 24
	residentBytes = 8
	moveBytes     = 44
	rootBytes     = 4
)

// VRegInfo describes a value. Each has one definition, except a constant, which has none.
type VRegInfo struct {
	Class Class
	// Size is the number of bytes that a move must keep.
	Size     uint8
	Constant bool
	// Root marks a reference, which must be in a slot and in no register during a call.
	Root bool
}

// Inst is an instruction. The last of a block defines nothing.
type Inst struct {
	Operands Span
	// Clobbers has the registers that it changes, which include those of all its fixed operands.
	Clobbers RegSet
	Call     bool
	// Throws marks the call that its block's edge that Unwinds starts from.
	Throws bool
	// Roots has, for a call, the slots of the references that live across it.
	Roots Span
	// Moves come before it.
	Moves Span
}

// Role says what an instruction does with an operand.
type Role uint8

// The roles.
const (
	// Use is read before any result is written, so a result may take its register.
	Use Role = iota
	// LateUse may be read after a result is written.
	LateUse
	Def
	// Temp is a scratch register, apart from all other operands.
	Temp
)

// IsUse reports whether the operand is read.
func (r Role) IsUse() bool { return r == Use || r == LateUse }

// Freedom widens or narrows where an operand may be.
type Freedom uint8

// The freedoms.
const (
	// InSlot lets a use be read from a slot.
	InSlot Freedom = 1 << iota
	// AsConstant lets a constant stay out of registers.
	AsConstant
	// Tied marks a use that costs a move unless the instruction's first operand, a Def, shares its
	// register. If two are Tied, either will do.
	Tied
	// Near is like Tied, where not sharing costs only a longer instruction.
	Near
)

// Operand is a value that an instruction reads or writes.
type Operand struct {
	V       VReg
	Role    Role
	Freedom Freedom
	// Fixed is the register that it must be in, or NoReg.
	Fixed Reg
	Loc   Loc
}

// Block is a basic block.
type Block struct {
	First, End InstID
	Params     Span // of Values
	Succs      Span // of Edges
	// Freq is how often it runs for each call of the function.
	Freq float32
	// LoopEnd is, for a loop's header, one past the last block of the loop, and otherwise zero.
	LoopEnd BlockID
	// LiveOut is a result: the registers that its edges and successors need.
	LiveOut RegSet
}

// Edge is a transfer of control.
type Edge struct {
	From, To BlockID
	Args     Span // of Values
	Freq     float32
	// Leaves marks an edge out of a loop or into cold code.
	Leaves bool
	// Falls marks an edge that takes no jump, so that its moves take none either.
	Falls bool
	// Unwinds marks a block's last edge as one that an exception takes, from within the call that
	// Throws. No register survives it.
	Unwinds bool
	// Moves are made when the edge is taken.
	Moves Span
}

// Loc is a register, a slot or Constant.
type Loc int32

// Constant is the place of a constant that is in no register.
const Constant Loc = -1

// Loc returns r as a place.
func (r Reg) Loc() Loc { return Loc(r) }

func slotLoc(i int) Loc { return Loc(maxRegs + i) }

// IsReg reports whether l is a register.
func (l Loc) IsReg() bool { return uint32(l) < maxRegs }

// IsSlot reports whether l is a slot.
func (l Loc) IsSlot() bool { return l >= maxRegs }

// Reg returns the register that l is.
func (l Loc) Reg() Reg { return Reg(l) }

// Set returns the set of the register that l is, if it is one.
func (l Loc) Set() RegSet {
	if l.IsReg() {
		return l.Reg().Set()
	}
	return 0
}

// Slot returns the index in Func.Slots of the slot that l is.
func (l Loc) Slot() int { return int(l - maxRegs) }

// Move copies Size bytes of V. Either end may be a slot, and the source may be Constant.
type Move struct {
	From, To Loc
	V        VReg
	Size     uint8
	// Swap makes it exchange two registers instead.
	Swap bool
}

// Slot is a place on the stack.
type Slot struct {
	Size uint8
	// Uses is how many instructions name it.
	Uses int32
}

// Reset empties f.
func (f *Func) Reset() {
	*f = Func{
		VRegs: append(f.VRegs[:0], VRegInfo{}), Insts: f.Insts[:0], Operands: f.Operands[:0],
		Blocks: f.Blocks[:0], Edges: f.Edges[:0], Values: f.Values[:0], Moves: f.Moves[:0], Slots: f.Slots[:0],
		Roots: f.Roots[:0],
	}
}

// NewVReg adds a value.
func (f *Func) NewVReg(info VRegInfo) VReg {
	f.VRegs = append(f.VRegs, info)
	return VReg(len(f.VRegs) - 1)
}

// OperandsOf returns the operands of an instruction.
func (f *Func) OperandsOf(i InstID) []Operand {
	s := f.Insts[i].Operands
	return f.Operands[s.Start:s.End]
}

// ValuesIn returns a block's parameters or an edge's arguments.
func (f *Func) ValuesIn(s Span) []VReg { return f.Values[s.Start:s.End] }

// MovesIn returns the moves of an instruction or an edge, in the order in which they are made.
func (f *Func) MovesIn(s Span) []Move { return f.Moves[s.Start:s.End] }

// SuccsOf returns the edges that leave a block.
func (f *Func) SuccsOf(b BlockID) []Edge {
	s := f.Blocks[b].Succs
	return f.Edges[s.Start:s.End]
}
