package amd64

import (
	"math"
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// emitter encodes what package emit leaves to a target.
type emitter struct {
	buffer
	emit.Emitter
	insts []inst // by lower.Detail
	// in is that of the instruction being encoded.
	in *inst
	// flagsLive is set while the flags must be kept.
	flagsLive bool
	// setsZeroFlag is set by an instruction after which that flag tells whether its result is zero.
	setsZeroFlag bool
	known        known
	tableLoads   []tableLoad
}

func (e *emitter) run(f *lower.Func, insts []inst, uses []outline.Use) emit.Output {
	e.insts, e.tableLoads = insts, e.tableLoads[:0]
	return e.Run(f, uses)
}

// Block implements emit.Machine.
func (e *emitter) Block(first, last regalloc.InstID) {
	for i := first; i < last; i++ {
		e.begin(i)
		if i == last-1 {
			e.Moves(e.HoistMoves())
		}
		start, isCall := e.Cursor(), e.Inst.Kind == lower.Call
		e.encodeInst()
		e.noteInst()
		if e.Outlining() && e.in.space != onStack {
			e.Step(start, isCall)
		}
		if isCall {
			e.NoteCall()
		}
	}
	e.begin(last)
	e.flagsLive = false
}

// begin makes i the current instruction, and encodes the moves before it.
func (e *emitter) begin(i regalloc.InstID) {
	moves := e.Begin(i)
	e.in = &e.insts[e.Inst.Detail]
	e.flagsLive = e.in.readsFlags()
	if moves.Len() > 0 {
		e.moves(moves, e.Price() < maxTrickPrice)
	}
}

// Condition implements emit.Machine.
func (e *emitter) Condition() condition { return e.in.cc }

// mayFault starts the span of the machine instruction that accesses the current one's address.
func (e *emitter) mayFault() {
	if e.in.faults {
		e.Span(e.Inst.Origin, frametable.Trap)
	}
}

func (e *emitter) field(f field) *regalloc.Operand { return &e.Operands[e.in.fields[f]-1] }

func (e *emitter) reg(f field) reg {
	if !e.in.has(f) {
		return noReg
	}
	return e.field(f).Loc.Reg()
}

// rm returns the current instruction's r/m operand.
func (e *emitter) rm() operand {
	in := e.in
	if in.space == noAddress {
		b := e.field(fieldB)
		return e.place(b.Loc, b.V)
	}
	o := indexed(e.reg(fieldBase), e.reg(fieldIndex), in.shift, in.disp)
	switch o.space = in.space; in.space {
	case inContext:
		o.base = contextReg
	case inFrame:
		o.base = rbp
	case onStack:
		o.base = rsp
	case inLinear:
		if e.variant.Explicit {
			o = indexed(baseReg, o.base, 0, o.disp)
		}
	}
	// As a base, r13 needs a displacement.
	if o.base == r13 && o.index != noReg && o.shift == 0 {
		o.base, o.index = o.index, o.base
	}
	return o
}

// encodeInst encodes the current instruction, which is not a terminator.
func (e *emitter) encodeInst() {
	in, dst := e.in, e.reg(fieldDst)
	switch in.form {
	case formCopy:
		e.load(dst, e.field(fieldB))
	case formBinary:
		e.binary(dst)
	case formImm:
		e.binaryImm(dst)
	case formInPlace:
		e.inPlace(dst)
	case formByteSwap:
		e.load(dst, e.field(fieldA))
		e.legacyPrefixes(in.op, high(dst), false)
		e.bytes(0x0f, 0xc8|byte(dst)&7)
	case formVex:
		e.vex(dst, min(e.reg(fieldA), scratchXMM), e.rm())
	case formVexImm:
		e.vexImm(dst, e.reg(fieldA))
	case formExtract:
		e.op3(in.op, e.reg(fieldA), 0, direct(dst), e.Inst.Imm)
	case formSetcc:
		e.op(opSetcc|opcode(in.cc), 0, direct(dst))
		e.op(opMovzxB, dst, direct(dst))
	case formCmov, formSelectVector:
		e.choose(dst)
	case formMinMax:
		e.minMax(dst, e.reg(fieldA), e.rm())
	case formFromUnsigned:
		e.fromUnsigned(dst, e.reg(fieldA))
	case formToUnsigned:
		e.toUnsigned(dst, e.reg(fieldA))
	case formCheckRange:
		e.checkRange(e.reg(fieldA))
	case formDivide:
		e.divide(e.rm())
	case formLocked, formCompareAndSwap:
		e.locked(e.reg(fieldA))
	case formExchange:
		e.load(dst, e.field(fieldA))
		e.locked(dst)
	case formAtomicLoop:
		e.atomicLoop(e.reg(fieldA), e.reg(fieldC), e.rm())
	case formFence:
		e.bytes(0x0f, 0xae, 0xf0)
	case formWithCarry:
		e.withCarry(dst)
	case formClock:
		e.clock()
	case formShared:
		e.Shared()
	case formCheckBounds:
		e.checkBounds(dst)
	case formCompare, formTestZero:
		e.compare()
	case formUpdateImm:
		if e.isComparison() {
			e.compare()
		} else {
			e.mayFault()
			e.single(dst, e.rm())
		}
	case formTrapIf:
		e.Jump(in.cc, e.TrapLabel(abi.Trap(e.Inst.Imm)))
	default:
		e.mayFault()
		e.single(dst, e.rm())
	}
}

// single encodes the forms that are one machine instruction with an r/m operand.
func (e *emitter) single(dst reg, b operand) {
	switch in := e.in; in.form {
	case formUnary:
		e.op3(in.op, dst, 0, b, e.Inst.Imm)
	case formMulImm:
		if fitsInt8(e.Inst.Imm) {
			e.op3(in.op|2|withImm8, dst, 0, b, e.Inst.Imm)
		} else {
			e.encode(in.op, dst, 0, b, 4, e.Inst.Imm)
		}
	case formStore, formCompare:
		e.op3(in.op, e.reg(fieldA), 0, b, e.Inst.Imm)
	case formStoreImm:
		e.opImm(in.op, 0, b, e.Inst.Imm)
	case formUpdateImm:
		e.arithmeticImm(in.op, b, e.Inst.Imm)
	case formTestImm:
		e.opImm(in.op, 0xa9, b, e.Inst.Imm)
	case formTestZero:
		e.testZero(b)
	case formMulWide:
		e.opDigit(in.op, b, 0)
	}
}

func (e *emitter) inPlace(dst reg) {
	in, op, count := e.in, e.in.op&^wide, e.Inst.Imm
	e.load(dst, e.field(fieldA))
	e.setsZeroFlag = count != 0 && (op == opShlImm || op == opShrImm || op == opSarImm)
	if in.op.has(withImm8) && count == 1 {
		e.opDigit(in.op&^withImm8+0x10, direct(dst), 0)
	} else {
		e.opDigit(in.op, direct(dst), count)
	}
}

func (e *emitter) vex(dst, a reg, b operand) {
	in, imm := e.in, e.Inst.Imm
	if in.has(fieldC) {
		imm = int64(e.reg(fieldC)&15) << 4
	}
	switch {
	case e.isV2():
		b = e.overwrite(dst, a, b)
	case in.op.has(commutes) && b.kind == inRegister && high(b.base) > high(a):
		// The short prefix has no room for the high bit of the r/m register.
		a, b.base = b.base, a
	}
	e.mayFault()
	e.op3(in.op, dst, a, b, imm)
}

func (e *emitter) vexImm(dst, a reg) {
	if e.isV2() {
		e.load(dst, e.field(fieldA))
		a = dst
	}
	e.op3(e.in.op, e.in.op.extension(), dst, direct(a), e.Inst.Imm)
}

func (e *emitter) testZero(b operand) {
	if b.kind == inRegister {
		e.op(opTest.sized(e.in.op.size()), b.base, b)
	} else {
		e.arithmeticImm(e.in.op, b, 0)
	}
}

// tiedSources returns the two sources of an instruction that may swap them, with the one that is
// already in dst first, and whether that swapped them.
func (e *emitter) tiedSources(dst reg) (a, b *regalloc.Operand, swapped bool) {
	a, b = e.field(fieldA), e.field(fieldB)
	if b.Loc == dst.Loc() && a.Loc != b.Loc {
		return b, a, true
	}
	return a, b, false
}

func (e *emitter) binary(dst reg) {
	in, a, b := e.in, e.field(fieldA), operand{}
	if in.space != noAddress {
		b = e.rm()
	} else {
		var other *regalloc.Operand
		a, other, _ = e.tiedSources(dst)
		b = e.place(other.Loc, other.V)
	}
	if in.op&^wide == opAdd && a.Loc != dst.Loc() && a.Loc.IsReg() && b.kind == inRegister {
		base, index := min(a.Loc.Reg(), b.base), max(a.Loc.Reg(), b.base)
		e.op(opLea.sized(in.op.size()), dst, indexed(base, index, 0, 0))
		return
	}
	e.loadSized(dst, a, in.op.size())
	e.mayFault()
	e.op(in.op, dst, b)
	if in.op&^wide != opImul {
		e.setsZeroFlag = true
	}
}

func (e *emitter) binaryImm(dst reg) {
	in, a := e.in, e.field(fieldA)
	if in.op&^wide == opAdd && a.Loc != dst.Loc() && a.Loc.IsReg() {
		e.op(opLea.sized(in.op.size()), dst, at(a.Loc.Reg(), int32(e.Inst.Imm)))
		return
	}
	e.loadSized(dst, a, in.op.size())
	if !e.changeBits(dst) {
		e.arithmeticImm(in.op, direct(dst), e.Inst.Imm)
		e.setsZeroFlag = true
	}
}

// changeBits encodes an and, an or or an xor whose immediate would take four bytes, if it changes only the lowest byte or one bit.
func (e *emitter) changeBits(dst reg) bool {
	size, imm := e.in.op.size(), e.Inst.Imm
	op, changed := e.in.op&^wide, uint64(imm)
	var onBit opcode
	switch op {
	case opAnd:
		changed, onBit = ^changed, opBtr
	case opOr:
		onBit = opBts
	case opXor:
		onBit = opBtc
	}
	if size == 4 {
		changed = uint64(uint32(changed))
	}
	switch {
	case onBit == 0 || fitsInt8(imm):
		return false
	case changed <= math.MaxUint8 && e.Func.VRegs[e.field(fieldA).V].Size <= size: // A wider one has an upper half to clear.
		e.arithmeticImm(op.sized(1), direct(dst), imm)
	case changed&(changed-1) == 0:
		e.opDigit(onBit.sized(size), direct(dst), int64(bits.TrailingZeros64(changed)))
	default:
		return false
	}
	return true
}

func (e *emitter) choose(dst reg) {
	a, b, swapped := e.tiedSources(dst)
	cc := e.in.cc
	if swapped {
		cc = cc.Negated()
	}
	if e.in.form == formCmov {
		e.loadSized(dst, a, e.in.op.size())
		e.op(e.in.op|opcode(cc), dst, e.place(b.Loc, b.V))
		return
	}
	e.load(dst, a)
	done := e.JumpAhead(cc.Negated())
	e.load(dst, b)
	e.Bind(done)
}

// minMax handles what the instruction gets wrong: it returns its second operand if either is a NaN
// or both are zeros.
func (e *emitter) minMax(dst, a reg, b operand) {
	op, size, joinZeros := e.in.op, e.in.op.floatSize(), opOrps
	if e.isV2() {
		a, b = dst, e.overwrite(dst, a, b)
	}
	if op&0xff == opFMax {
		joinZeros = opAndps
	}
	e.op(ucomis(size), a, b)
	different, unordered := e.JumpAhead(ccNE), e.JumpAhead(ccP)
	e.op3(joinZeros, dst, a, b, 0)
	done := e.JumpAhead(always)
	e.Bind(unordered)
	e.op3(opFAdd.forFloat(size), dst, a, b, 0)
	e.Jump(always, done)
	e.Bind(different)
	e.op3(op, dst, a, b, 0)
	e.Bind(done)
}

func (e *emitter) divide(divisor operand) {
	in, done := e.in, e.NewLabel()
	signed, remainder := in.op&^wide == opIdiv, e.Inst.Imm != 0
	if e.variant.Explicit {
		e.checkDivisor(divisor, signed && !remainder)
	}
	if !signed || remainder {
		e.op(opXor, rdx, direct(rdx))
	}
	if remainder {
		// The quotient by -1 can overflow, but the remainder is always zero.
		e.arithmeticImm(opCmp|in.op&wide, divisor, -1)
		e.Jump(ccE, done)
	}
	if signed {
		e.legacyPrefixes(in.op&wide, 0, false)
		e.bytes(0x99) // cdq or cqo
	}
	if !e.variant.Explicit {
		e.Span(e.Inst.Origin, frametable.Trap)
	}
	e.opDigit(in.op, divisor, 0)
	e.Bind(done)
}
