package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// emitter encodes a function whose registers are allocated.
type emitter struct {
	buffer
	source   *ir.Func
	f        *machineFunc
	frame    frame
	flow     controlFlow
	outliner outliner

	// in is the instruction being encoded, id its number and ops its operands.
	id  regalloc.InstID
	in  *inst
	ops []regalloc.Operand
	// flagsLive is set while the flags must be kept. zeroFlag says of which register, and at which
	// place in the code, the zero flag is known to tell whether it is zero.
	flagsLive bool
	zeroFlag  zeroFlag

	safepoints []pendingSafepoint
	spans      []pendingSpan
	frames     frametable.Function
	charged    int
}

type zeroFlag struct {
	at   mark
	reg  reg
	size uint8
}

type pendingSpan struct {
	at     mark
	origin frametable.Origin
	kind   frametable.SpanKind
}

func (e *emitter) run(source *ir.Func, f *machineFunc, uses []outline.Use) (link.Code, *frametable.Function) {
	e.outliner.reset(uses)
	e.source, e.f, e.spans, e.charged = source, f, e.spans[:0], 0
	e.reset()
	e.frame.plan(f, source)
	e.span(frametable.Origin{Offset: source.Body}, frametable.Plain)
	e.prologue()
	e.blocks()
	e.charge()
	code := e.finish()
	e.writeJumpTables(&code)
	e.writeSafepoints(&code)

	e.frames = frametable.Function{
		Index: source.Index, Body: source.Body, Size: uint32(len(code.Bytes)),
		Inlines: source.Inlines, Spans: e.frames.Spans[:0], Unwind: e.frames.Unwind[:0],
	}
	for _, s := range e.spans {
		e.frames.Spans = append(e.frames.Spans, frametable.Span{Start: e.offset(s.at), Origin: s.origin, Kind: s.kind})
	}
	for _, u := range e.frame.unwind {
		u.step.At = e.offset(u.at)
		e.frames.Unwind = append(e.frames.Unwind, u.step)
	}
	return code, &e.frames
}

// span starts a run of code.
func (e *emitter) span(origin frametable.Origin, kind frametable.SpanKind) {
	s := pendingSpan{e.here(), origin, kind}
	if n := len(e.spans); n > 0 {
		if last := &e.spans[n-1]; last.at == s.at {
			*last = s
			return
		} else if kind == frametable.Plain && last.kind == kind && last.origin == origin {
			return
		}
	}
	e.spans = append(e.spans, s)
}

// mayFault starts the span of the machine instruction that accesses the current one's address.
func (e *emitter) mayFault() {
	if e.in.faults {
		e.span(e.in.origin, frametable.Trap)
	}
}

func (e *emitter) trap(origin frametable.Origin, t abi.Trap) {
	e.span(origin, frametable.Trap)
	e.code = x86.AppendTrap(e.code, t)
}

// begin makes i the current instruction, and encodes the moves before it.
func (e *emitter) begin(i regalloc.InstID) {
	if i%chargeEvery == chargeEvery-1 {
		e.charge()
	}
	e.id, e.in, e.ops = i, &e.f.insts[i], e.f.OperandsOf(i)
	e.span(e.in.origin, frametable.Plain)
	e.flagsLive = e.in.readsFlags()
	e.moves(e.f.Insts[i].Moves)
}

func (e *emitter) field(f field) *regalloc.Operand { return &e.ops[e.in.fields[f]-1] }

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
		e.load(dst, e.field(fieldA))
		if in.op.has(withImm8) && in.imm == 1 {
			e.opDigit(in.op&^withImm8+0x10, direct(dst), 0)
		} else {
			e.opDigit(in.op, direct(dst), in.imm)
		}
	case formByteSwap:
		e.load(dst, e.field(fieldA))
		e.legacyPrefixes(in.op, high(dst), false)
		e.bytes(0x0f, 0xc8|byte(dst)&7)
	case formVexImm:
		e.op3(in.op, in.op.extension(), dst, direct(e.reg(fieldA)), in.imm)
	case formExtract:
		e.op3(in.op, e.reg(fieldA), 0, direct(dst), in.imm)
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
	case formClock:
		e.clock()
	case formCall:
		e.span(in.origin, frametable.Call)
		e.call(link.CalleeSymbol(ir.Callee(in.imm)))
	case formSwitchStacks:
		e.switchStacks()
	case formTrapIf:
		e.jump(in.cc, e.trapLabel(in.origin, abi.Trap(in.imm)))
	case formEntry:
	default:
		e.mayFault()
		e.single(dst, e.rm())
	}
}

// single encodes the forms that are one machine instruction with an r/m operand.
func (e *emitter) single(dst reg, b operand) {
	switch in := e.in; in.form {
	case formUnary:
		e.op3(in.op, dst, 0, b, in.imm)
	case formMulImm:
		if fitsInt8(in.imm) {
			e.op3(in.op|2|withImm8, dst, 0, b, in.imm)
		} else {
			e.encode(in.op, dst, 0, b, 4, in.imm)
		}
	case formVex:
		e.vex(dst, min(e.reg(fieldA), scratchXMM), b)
	case formStore, formCompare:
		e.op3(in.op, e.reg(fieldA), 0, b, in.imm)
	case formStoreImm:
		e.opImm(in.op, 0, b, in.imm)
	case formUpdateImm:
		e.arithmeticImm(in.op, b, in.imm)
	case formTestImm:
		e.opImm(in.op, 0xa9, b, in.imm)
	case formTestZero:
		e.testZero(b)
	case formMulWide:
		e.opDigit(in.op, b, 0)
	}
}

func (e *emitter) vex(dst, a reg, b operand) {
	in, imm := e.in, e.in.imm
	if in.has(fieldC) {
		imm = int64(e.reg(fieldC)&15) << 4
	}
	// The short prefix has no room for the high bit of the r/m register.
	if in.op.has(commutes) && b.kind == inRegister && high(b.base) > high(a) {
		a, b.base = b.base, a
	}
	e.op3(in.op, dst, a, b, imm)
}

func (e *emitter) testZero(b operand) {
	size := e.in.op.size()
	switch {
	case b.kind != inRegister:
		e.arithmeticImm(e.in.op, b, 0)
	case e.zeroFlag != zeroFlag{e.here(), b.base, size} || e.in.cc&^1 != ccE:
		e.op(opTest.sized(size), b.base, b)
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
	if e.op(in.op, dst, b); in.op&^wide != opImul {
		e.zeroFlag = zeroFlag{e.here(), dst, in.op.size()}
	}
}

func (e *emitter) binaryImm(dst reg) {
	in, a := e.in, e.field(fieldA)
	if in.op&^wide == opAdd && a.Loc != dst.Loc() && a.Loc.IsReg() {
		e.op(opLea.sized(in.op.size()), dst, at(a.Loc.Reg(), int32(in.imm)))
		return
	}
	e.loadSized(dst, a, in.op.size())
	e.arithmeticImm(in.op, direct(dst), in.imm)
	e.zeroFlag = zeroFlag{e.here(), dst, in.op.size()}
}

func (e *emitter) choose(dst reg) {
	a, b, swapped := e.tiedSources(dst)
	cc := e.in.cc
	if swapped {
		cc = cc.negated()
	}
	if e.in.form == formCmov {
		e.loadSized(dst, a, e.in.op.size())
		e.op(e.in.op|opcode(cc), dst, e.place(b.Loc, b.V))
		return
	}
	e.load(dst, a)
	done := e.jumpAhead(cc.negated())
	e.load(dst, b)
	e.bind(done)
}

// minMax handles what the instruction gets wrong: it returns its second operand if either is a NaN
// or both are zeros.
func (e *emitter) minMax(dst, a reg, b operand) {
	op, size, joinZeros := e.in.op, e.in.op.floatSize(), opOrps
	if op&0xff == opFMax {
		joinZeros = opAndps
	}
	e.op(ucomis(size), a, b)
	different, unordered := e.jumpAhead(ccNE), e.jumpAhead(ccP)
	e.op3(joinZeros, dst, a, b, 0)
	done := e.jumpAhead(always)
	e.bind(unordered)
	e.op3(opFAdd.forFloat(size), dst, a, b, 0)
	e.jump(always, done)
	e.bind(different)
	e.op3(op, dst, a, b, 0)
	e.bind(done)
}

func (e *emitter) divide(divisor operand) {
	in, done := e.in, e.newLabel()
	signed, remainder := in.op&^wide == opIdiv, in.imm != 0
	if !signed || remainder {
		e.op(opXor, rdx, direct(rdx))
	}
	if remainder {
		// The quotient by -1 can overflow, but the remainder is always zero.
		e.arithmeticImm(opCmp|in.op&wide, divisor, -1)
		e.jump(ccE, done)
	}
	if signed {
		e.legacyPrefixes(in.op&wide, 0, false)
		e.bytes(0x99) // cdq or cqo
	}
	e.span(in.origin, frametable.Trap)
	e.opDigit(in.op, divisor, 0)
	e.bind(done)
}
