package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/stubs"
)

// Assembler implements stubs.Assembler. It brings an operand that is in memory to x17, and forms addresses
// and numbers in x16. A stub is reached by a call, so it may also change x9, which passes nothing.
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

const spareReg = x9

var stubMachine = stubs.Machine{
	SP: sp, FP: fp, Scratch: scratchV,
	FrameAtEntry: -abi.FrameLinkSize,
	EntryMark:    "\x1f\x20\x03\xd5", // nop
	FiberMark:    aarch64.FiberMark,
	Filler:       "\x00\x00\x00\x00", // udf
}

// Machine implements stubs.Assembler.
func (a *Assembler) Machine() *stubs.Machine { return &a.machine }

// Done implements stubs.Assembler.
func (a *Assembler) Done() link.Code {
	defer a.Reset()
	return a.Finish(&encoding)
}

// accessAt encodes an access of memory.
func (a *Assembler) accessAt(how access, r reg, at stubs.Operand) {
	switch {
	case at.Index == noReg:
		a.access(how, r, at.Reg, at.Value)
	case at.Value == 0 && at.Shift == 0:
		a.op3(how.indexed(uxtx), r, at.Reg, at.Index)
	case at.Value == 0 && at.Shift == log2(how.size()):
		a.op3(how.indexed(uxtx)|scalesIndex, r, at.Reg, at.Index)
	default:
		a.op3(opAdd|wide|lsl.by(int64(at.Shift)), x16, at.Reg, at.Index)
		a.access(how, r, x16, at.Value)
	}
}

// inRegister returns the register that has an operand, which is spare unless the operand is one.
func (a *Assembler) inRegister(size uint8, o stubs.Operand, spare reg) reg {
	switch o.Kind {
	case stubs.Register:
		return o.Reg
	case stubs.Memory:
		a.accessAt(loadOf(isVector(spare), size), spare, o)
	default:
		a.loadNumber(spare, uint64(o.Value)&(1<<(8*size)-1))
	}
	return spare
}

func isZeroNumber(o stubs.Operand) bool { return o.Kind == stubs.Number && o.Value == 0 }

// Move implements stubs.Assembler.
func (a *Assembler) Move(size uint8, to, from stubs.Operand) {
	switch {
	case to.Kind == stubs.Memory && isZeroNumber(from):
		a.accessAt(storeOf(false, size), zr, to)
	case to.Kind == stubs.Memory:
		r := a.inRegister(size, from, x17)
		a.accessAt(storeOf(isVector(r), size), r, to)
	case from.Kind != stubs.Register:
		a.inRegister(size, from, to.Reg)
	case to.Reg == sp || from.Reg == sp:
		a.addNumber(wordSize, to.Reg, from.Reg, 0)
	default:
		a.copyReg(size, to.Reg, from.Reg)
	}
}

var computeOps = [ir.NumOps]opcode{ir.OpAdd: opAdd, ir.OpSub: opSub, ir.OpAnd: opAnd, ir.OpOr: opOrr, ir.OpXor: opEor}

// Compute implements stubs.Assembler.
func (a *Assembler) Compute(what ir.Op, size uint8, to, with stubs.Operand) {
	r, op := a.inRegister(size, to, x17), computeOps[what].sized(size)
	immediate, fits := op.withMask(uint64(with.Value))
	if what == ir.OpAdd || what == ir.OpSub {
		immediate, fits = op.withNumber(with.Value)
	}
	if fits && with.Kind == stubs.Number {
		a.op2(immediate, r, r)
	} else {
		a.op3(op, r, r, a.inRegister(size, with, x16))
	}
	if to.Kind == stubs.Memory {
		a.accessAt(storeOf(false, size), r, to)
	}
}

// Address implements stubs.Assembler.
func (a *Assembler) Address(size uint8, to, of stubs.Operand) {
	if of.Kind == stubs.Symbol {
		a.loadAddress(to.Reg, of.Symbol, uint32(of.Value))
		return
	}
	base := of.Reg
	if of.Index != noReg {
		a.op3(opAdd.sized(size)|lsl.by(int64(of.Shift)), to.Reg, base, of.Index)
		base = to.Reg
	}
	if of.Value != 0 || of.Index == noReg {
		a.addNumber(size, to.Reg, base, of.Value)
	}
}

// NonZero implements stubs.Assembler.
func (a *Assembler) NonZero(size uint8, to, of stubs.Operand) {
	a.compareNumber(size, a.inRegister(size, of, x17), 0)
	a.op3(opCsinc.when(ccEQ), to.Reg, zr, zr)
}

// Goto implements stubs.Assembler.
func (a *Assembler) Goto(l label) { a.Jump(always, l) }

// JumpIf implements stubs.Assembler.
func (a *Assembler) JumpIf(size uint8, x stubs.Operand, cond ir.Cond, y stubs.Operand, l label, guarded ...stubs.Operand) {
	r, cc := a.inRegister(size, x, x17), conditions[cond]
	switch {
	case isZeroNumber(y) && len(guarded) == 0 && (cc == ccEQ || cc == ccNE):
		cc |= of(isZero(size), r)
	case y.Kind == stubs.Number && size < 4:
		a.compareNumber(4, r, y.Value&(1<<(8*size)-1))
	case y.Kind == stubs.Number:
		a.compareNumber(size, r, y.Value)
	case r == sp:
		a.op3(opSubs|wide|uxtx.by(0), zr, r, a.inRegister(size, y, x16))
	default:
		a.op3(opSubs.sized(size), zr, r, a.inRegister(size, y, x16))
	}
	a.guardedJump(cc, l, size, guarded)
}

// JumpIfCarry implements stubs.Assembler.
func (a *Assembler) JumpIfCarry(to, with stubs.Operand, l label, guarded ...stubs.Operand) {
	a.op3(opAdds|wide, to.Reg, to.Reg, a.inRegister(wordSize, with, x17))
	a.guardedJump(ccHS, l, wordSize, guarded)
}

func (a *Assembler) guardedJump(cc condition, l label, size uint8, guarded []stubs.Operand) {
	a.Jump(cc, l)
	for _, o := range guarded {
		a.guard(cc, size, o.Reg)
	}
}

// JumpIfBits implements stubs.Assembler.
func (a *Assembler) JumpIfBits(x stubs.Operand, bit uint8, cond ir.Cond, l label) {
	a.Jump(of(bitIsZero(int64(log2(bit))), a.inRegister(1, x, x17))|conditions[cond], l)
}

// CallTo implements stubs.Assembler.
func (a *Assembler) CallTo(to stubs.Operand) { a.transfer(a.Call, opBlr, to) }

// JumpTo implements stubs.Assembler.
func (a *Assembler) JumpTo(to stubs.Operand) { a.transfer(a.TailCall, opBr, to) }

// TailJumpTo implements stubs.Assembler.
func (a *Assembler) TailJumpTo(to stubs.Operand) { a.JumpTo(to) }

func (a *Assembler) transfer(toSymbol func(link.Symbol), indirect opcode, to stubs.Operand) {
	if to.Kind == stubs.Symbol {
		toSymbol(to.Symbol)
	} else {
		a.op2(indirect, 0, a.inRegister(wordSize, to, x16))
	}
}

// TableEntry implements stubs.Assembler.
func (a *Assembler) TableEntry(table link.Symbol, index stubs.Operand, size uint8) stubs.Operand {
	a.loadAddress(spareReg, table, 0)
	a.op3(opAdd|wide|lsl.by(int64(log2(size&^1))), spareReg, spareReg, index.Reg)
	if size&1 != 0 {
		a.op3(opAdd|wide, spareReg, spareReg, index.Reg)
	}
	return stubs.Operand{Kind: stubs.Memory, Reg: spareReg, Index: noReg}
}

// JumpToEntry implements stubs.Assembler.
func (a *Assembler) JumpToEntry(entry stubs.Operand) {
	a.accessAt(loadOf(false, 4), x17, entry)
	a.access(loadOf(false, wordSize), x16, contextReg, int64(abi.ContextCode))
	a.op3(opAdd|wide, x16, x16, x17)
	a.op2(opBr, 0, x16)
}

// EnterFrame implements stubs.Assembler.
func (a *Assembler) EnterFrame() { a.Append(aarch64.FrameSetup) }

// LeaveFrame implements stubs.Assembler.
func (a *Assembler) LeaveFrame() { a.Append(aarch64.PopFrame) }

// DropFrame implements stubs.Assembler.
func (a *Assembler) DropFrame() {
	a.addNumber(wordSize, sp, fp, 0)
	a.LeaveFrame()
}

// Push implements stubs.Assembler.
func (a *Assembler) Push(set regalloc.RegSet) { a.push(set, savedSize(set)) }

// Pop implements stubs.Assembler.
func (a *Assembler) Pop(set regalloc.RegSet) { a.pop(set, savedSize(set)) }

// Borrow implements stubs.Assembler.
func (a *Assembler) Borrow() stubs.Operand { return stubs.Operand{Reg: spareReg, Index: noReg} }

// GiveBack implements stubs.Assembler. The register held nothing.
func (a *Assembler) GiveBack() {}

// SelectMemory implements stubs.Assembler.
func (a *Assembler) SelectMemory(slot stubs.Operand) { a.inRegister(wordSize, slot, baseReg) }
