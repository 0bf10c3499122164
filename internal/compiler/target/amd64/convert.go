package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// The processor converts only signed integers, and does not trap. A byte of wasm can so take a dozen
// instructions, which the allocator sees as one or two: each that it sees costs hundreds of bytes.

// Those sequences clobber the registers that the allocator takes last.
const spareReg, spareXMM = r11, scratchXMM - 1

func (s *selector) convert(in *ir.Inst) vreg {
	t, x := in.Type, in.Args[0]
	from := s.TypeOf(x)
	switch {
	case in.Op == ir.OpFResize:
		return s.vex(opFResize.forFloat(from.Size()), t, regalloc.NoVReg, s.rm(x))
	case in.Op == ir.OpTrunc:
		return s.truncate(in)
	case in.Op == ir.OpConvert && in.Flags&ir.Signed != 0:
		return s.vex(opFromInt.forFloat(t.Size()).forInt(from), t, regalloc.NoVReg, s.rm(x))
	case in.Op == ir.OpConvert:
		return s.fromUnsigned(t, from, s.Reg(x))
	case s.IsWholeLoad(x):
		return s.unary(loadOpcode(t, t.Size(), false), t, s.absorb(x))
	case t.InVectorRegister():
		return s.unary(opMovdToXMM.forInt(from), t, s.rm(x))
	case from.InVectorRegister():
		return s.extract(opMovdFromXMM.forInt(t), t, s.Reg(x), 0)
	}
	return s.Copy(t, s.Reg(x))
}

func (s *selector) fromUnsigned(t, from ir.Type, x vreg) vreg {
	op := opFromInt.forFloat(t.Size()) | wide
	if from == ir.I32 {
		return s.vex(op, t, regalloc.NoVReg, register(x))
	}
	s.start(formFromUnsigned, op)
	dst := s.def(t)
	s.use(x)
	s.Constraints().Clobbers = spareReg.Set()
	return dst
}

// fromUnsigned halves a number whose top bit is set, and doubles the result. Keeping the bit that falls
// off makes it round the same way.
func (e *emitter) fromUnsigned(dst, x reg) {
	const half = spareReg
	op := e.in.op
	e.combine(op, dst, scratchXMM, direct(x))
	e.op(opTest|wide, x, direct(x))
	done := e.JumpAhead(ccS.Negated())
	e.op(opLea, half, indexed(x, x, 0, 0))
	e.arithmeticImm(opAnd, direct(half), 2)
	e.op(opOr|wide, half, direct(x))
	e.opDigit(opShrImm|wide, direct(half), 1)
	e.combine(op, dst, scratchXMM, direct(half))
	e.combine(opFAdd.forFloat(op.floatSize()), dst, dst, direct(dst))
	e.Bind(done)
}

func floatOfSize(size uint8, value float64) link.Constant {
	c, bits := link.Constant{Size: size}, math.Float64bits(value)
	if size == 4 {
		bits = uint64(math.Float32bits(float32(value)))
	}
	binary.LittleEndian.PutUint64(c.Bytes[:], bits)
	return c
}

func (s *selector) floatConstant(t ir.Type, value float64) source {
	return anywhere(s.Constant(t, floatOfSize(t.Size(), value).Bytes))
}

// outOfRange returns the nearest floats of a size that cannot be truncated to an integer of type t.
func outOfRange(size uint8, t ir.Type, signed bool) (below, above float64) {
	above = math.Ldexp(1, int(t.Bits()))
	switch {
	case !signed:
		return -1, above
	case size == 4:
		return float64(math.Nextafter32(float32(-above/2), float32(math.Inf(-1)))), above / 2
	}
	return min(float64(-above/2)-1, math.Nextafter(-above/2, math.Inf(-1))), above / 2
}

// truncate converts a float to an integer.
func (s *selector) truncate(in *ir.Inst) vreg {
	t, from, x := in.Type, s.TypeOf(in.Args[0]), s.Reg(in.Args[0])
	signed, op := in.Flags&ir.Signed != 0, opToInt.forFloat(from.Size())
	largest, checked := t.Unsigned(-1), int64(t)
	if signed {
		largest, checked = largest/2, -checked
	}
	if in.Flags&ir.Saturate == 0 {
		if in.CanTrap() {
			s.start(formCheckRange, op).Imm = checked
			s.use(x)
		}
		result := s.truncateInRange(op, t, signed, x)
		if t == ir.I32 && !signed {
			// A processor that mispredicts the check must not get an address with an upper half.
			return s.unary(opLoad, t, near(register(result)))
		}
		return result
	}
	if !signed {
		// The maximum is the second operand if the first is a NaN.
		x = s.vex(opFMax.forFloat(from.Size()), from, x, s.floatConstant(from, 0))
	}
	result := s.truncateInRange(op, t, signed, x)
	_, above := outOfRange(from.Size(), t, signed)
	s.setFlags(ucomis(from.Size()), x, s.floatConstant(from, above))
	result = s.cmov(ccAE, t, s.Scalar(t, largest), result)
	if signed {
		// Below the range, the processor has already given the least integer.
		result = s.cmov(ccP, t, s.Scalar(t, 0), result)
	}
	return result
}

func (e *emitter) checkRange(x reg) {
	size := e.in.op.floatSize()
	below, above := outOfRange(size, ir.Type(max(e.Inst.Imm, -e.Inst.Imm)), e.Inst.Imm < 0)
	e.op(ucomis(size), x, e.constant(floatOfSize(size, below)))
	e.Jump(ccP, e.TrapLabel(abi.TrapInvalidConversion))
	overflow := e.TrapLabel(abi.TrapIntegerOverflow)
	e.Jump(ccBE, overflow)
	e.op(ucomis(size), x, e.constant(floatOfSize(size, above)))
	e.Jump(ccAE, overflow)
}

func (s *selector) truncateInRange(op opcode, t ir.Type, signed bool, x vreg) vreg {
	switch {
	case signed:
		return s.unary(op.forInt(t), t, register(x))
	case t == ir.I32:
		return s.unary(op|wide, t, register(x))
	}
	s.start(formToUnsigned, op|wide)
	dst := s.def(t)
	s.use(x)
	s.Constraints().Clobbers = spareReg.Set() | spareXMM.Set()
	return dst
}

// toUnsigned relies on the processor's giving 2^63 from there up. What remains is converted apart.
func (e *emitter) toUnsigned(dst, x reg) {
	const rest, sum = spareXMM, spareReg
	op, size := e.in.op, e.in.op.floatSize()
	e.op(op, dst, direct(x))
	e.combine(opFSub.forFloat(size), rest, x, e.constant(floatOfSize(size, 1<<63)))
	e.op(op, sum, direct(rest))
	e.op(opOr|wide, sum, direct(dst))
	e.op(opTest|wide, dst, direct(dst))
	e.op(opCmov|wide|opcode(ccS), dst, direct(sum))
}
