package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/stubs"
)

// Assembler implements stubs.Assembler. Nearly every operation is one instruction, or a comparison and a jump.
type Assembler struct {
	buffer
	machine stubs.Machine
}

// NewAssembler returns an Assembler for a convention.
func NewAssembler(c *lower.Convention) *Assembler {
	a := &Assembler{buffer{variant: c.Variant}, stubMachine}
	a.machine.Convention = c
	return a
}

var stubMachine = stubs.Machine{
	SP: rsp, FP: rbp, Scratch: scratchXMM,
	FrameAtEntry: -wordSize, // The return address has been pushed, but not yet the frame pointer.
	EntryMark:    "\x90",    // nop
	FiberMark:    x86.FiberMark,
	Filler:       "\xcc", // int3
}

// Machine implements stubs.Assembler.
func (a *Assembler) Machine() *stubs.Machine { return &a.machine }

// Append implements stubs.Assembler.
func (a *Assembler) Append(code string) { a.Code = append(a.Code, code...) }

// Done implements stubs.Assembler.
func (a *Assembler) Done() link.Code {
	defer a.Reset()
	return a.Finish(&encoding)
}

// rmOf returns any operand but a number as an r/m operand.
func rmOf(o stubs.Operand) operand {
	switch disp := int32(o.Value); o.Kind {
	case stubs.Memory:
		return indexed(o.Reg, o.Index, o.Shift, disp)
	case stubs.Symbol:
		return operand{addressing: addressing{kind: relative, base: noReg, index: noReg}, target: o.Symbol, disp: disp}
	case stubs.InCode:
		return operand{addressing: addressing{kind: inCode, base: o.Reg, index: noReg}, target: o.Symbol, disp: disp}
	}
	return direct(o.Reg)
}

// Move implements stubs.Assembler.
func (a *Assembler) Move(size uint8, to, from stubs.Operand) {
	switch {
	case to.Kind == stubs.Register && from.Kind == stubs.Number:
		a.loadImm(to.Reg, uint64(from.Value)&(1<<(8*size)-1))
	case to.Kind == stubs.Register:
		a.op(loadOpcode(typeFor(to.Reg), size, false), to.Reg, rmOf(from))
	case from.Kind == stubs.Number:
		a.opImm(opStoreImm.sized(size), 0, rmOf(to), from.Value)
	default:
		a.op(storeOpcode(typeFor(from.Reg), size), from.Reg, rmOf(to))
	}
}

// Compute implements stubs.Assembler.
func (a *Assembler) Compute(op ir.Op, size uint8, to, with stubs.Operand) {
	a.arithmetic(arithmeticOps[op].sized(size), to, with)
}

func (a *Assembler) arithmetic(op opcode, x, y stubs.Operand) {
	if y.Kind == stubs.Number {
		a.arithmeticImm(op, rmOf(x), y.Value)
	} else {
		a.op(op, x.Reg, rmOf(y))
	}
}

// Address implements stubs.Assembler.
func (a *Assembler) Address(size uint8, to, of stubs.Operand) {
	a.op(opLea.sized(size), to.Reg, rmOf(of))
}

// NonZero implements stubs.Assembler.
func (a *Assembler) NonZero(size uint8, to, of stubs.Operand) {
	a.op(opXor, to.Reg, direct(to.Reg))
	a.arithmeticImm(opCmp.sized(size), rmOf(of), 0)
	a.op(opSetcc|opcode(ccNE), 0, direct(to.Reg))
}

// Goto implements stubs.Assembler.
func (a *Assembler) Goto(l label) { a.Jump(always, l) }

// JumpIf implements stubs.Assembler.
func (a *Assembler) JumpIf(size uint8, x stubs.Operand, cond ir.Cond, y stubs.Operand, l label, guarded ...stubs.Operand) {
	switch cc, isNumber := integerConditions[cond], y.Kind == stubs.Number; {
	case x.Kind == stubs.Register && isNumber && y.Value == 0 && (cc == ccE || cc == ccNE):
		a.op(opTest.sized(size), x.Reg, direct(x.Reg))
	case x.Kind == stubs.InCode && isNumber:
		a.opImm(opCmpImm.sized(size), 0, rmOf(x), y.Value)
	default:
		a.arithmetic(opCmp.sized(size), x, y)
	}
	a.guardedJump(integerConditions[cond], l, size, guarded)
}

// JumpIfCarry implements stubs.Assembler.
func (a *Assembler) JumpIfCarry(to, with stubs.Operand, l label, guarded ...stubs.Operand) {
	a.op(opAdd|wide, to.Reg, rmOf(with))
	a.guardedJump(ccB, l, wordSize, guarded)
}

func (a *Assembler) guardedJump(cc condition, l label, size uint8, guarded []stubs.Operand) {
	a.Jump(cc, l)
	for _, o := range guarded {
		a.guard(cc, size, o.Reg)
	}
}

// JumpIfBits implements stubs.Assembler.
func (a *Assembler) JumpIfBits(x stubs.Operand, mask uint8, cond ir.Cond, l label) {
	a.opImm(opTestImm.sized(1), 0, rmOf(x), int64(mask))
	a.Jump(integerConditions[cond], l)
}

// CallTo implements stubs.Assembler.
func (a *Assembler) CallTo(to stubs.Operand) { a.transfer(a.Call, opCallRM, to) }

// JumpTo implements stubs.Assembler.
func (a *Assembler) JumpTo(to stubs.Operand) { a.transfer(a.jumpOut, opJumpRM, to) }

// TailJumpTo implements stubs.Assembler.
func (a *Assembler) TailJumpTo(to stubs.Operand) { a.transfer(a.TailCall, opJumpRM|wide, to) }

func (a *Assembler) transfer(toSymbol func(link.Symbol), indirect opcode, to stubs.Operand) {
	if to.Kind == stubs.Symbol {
		toSymbol(to.Symbol)
	} else {
		a.opDigit(indirect, rmOf(to), 0)
	}
}

// TableEntry implements stubs.Assembler.
func (a *Assembler) TableEntry(table link.Symbol, index stubs.Operand, size uint8) stubs.Operand {
	r := index.Reg
	if size == wordSize {
		a.opDigit(opShlImm|wide, direct(r), 3)
	} else {
		a.op(opLea|wide, r, indexed(r, r, 2, 0))
	}
	a.op(opAdd|wide, r, at(contextReg, int32(abi.ContextCode)))
	return stubs.Operand{Kind: stubs.InCode, Reg: r, Index: noReg, Symbol: table}
}

// JumpToEntry implements stubs.Assembler.
func (a *Assembler) JumpToEntry(entry stubs.Operand) {
	a.op(opLoad, entry.Reg, rmOf(entry))
	a.op(opAdd|wide, entry.Reg, at(contextReg, int32(abi.ContextCode)))
	a.opDigit(opJumpRM, direct(entry.Reg), 0)
}

// EnterFrame implements stubs.Assembler.
func (a *Assembler) EnterFrame() { a.Append(x86.FrameSetup) }

// LeaveFrame implements stubs.Assembler.
func (a *Assembler) LeaveFrame() { a.pop(rbp) }

// DropFrame implements stubs.Assembler.
func (a *Assembler) DropFrame() { a.bytes(leave) }

// Push implements stubs.Assembler.
func (a *Assembler) Push(set regalloc.RegSet) {
	for r := range set.All {
		a.push(r)
	}
}

// Pop implements stubs.Assembler.
func (a *Assembler) Pop(set regalloc.RegSet) { a.popAll(set) }

// Borrow implements stubs.Assembler, by way of the red zone.
func (a *Assembler) Borrow() stubs.Operand {
	a.op(opStore|wide, rax, at(rsp, -wordSize))
	return stubs.Operand{Reg: rax}
}

// GiveBack implements stubs.Assembler.
func (a *Assembler) GiveBack() { a.op(opLoad|wide, rax, at(rsp, -wordSize)) }

// SelectMemory implements stubs.Assembler. It seldom needs to change GS, and reading the base is many
// times faster than writing it.
func (a *Assembler) SelectMemory(slot stubs.Operand) {
	if a.variant.Explicit {
		a.op(opLoad|wide, baseReg, rmOf(slot))
		return
	}
	a.op(opLoad|wide, rax, rmOf(slot))
	a.opDigit(opRdgsbase, direct(rcx), 0)
	a.op(opCmp|wide, rax, direct(rcx))
	same := a.JumpAhead(ccE)
	a.opDigit(opWrgsbase, direct(rax), 0)
	a.Bind(same)
}
