package arm64

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// floatOps all treat NaN and zero as WebAssembly does.
var floatOps = [ir.NumOps]opcode{
	ir.OpFAdd: opFadd, ir.OpFSub: opFsub, ir.OpFMul: opFmul, ir.OpFDiv: opFdiv, ir.OpFMin: opFmin, ir.OpFMax: opFmax,
	ir.OpFAbs: opFabs, ir.OpFNeg: opFneg, ir.OpFSqrt: opFsqrt,
	ir.OpFCeil: opFrintp, ir.OpFFloor: opFrintm, ir.OpFTrunc: opFrintz, ir.OpFNearest: opFrintn,
}

func (s *selector) float(in *ir.Inst) vreg {
	t, op, x, y := in.Type, floatOps[in.Op].forFloat(in.Type.Size()), in.Args[0], in.Args[1]
	switch {
	case in.Op == ir.OpFCopySign:
		return s.tied(opInsertBits, t, s.use(x), s.use(y), s.number(t, 1<<(t.Bits()-1)))
	case y == ir.None:
		return s.op(op, t, s.use(x))
	}
	return s.op(op, t, s.use(x), s.use(y))
}

func (s *selector) convert(in *ir.Inst) vreg {
	t, x := in.Type, in.Args[0]
	from, sign := s.TypeOf(x), isUnsigned
	if in.Flags&ir.Signed != 0 {
		sign = 0
	}
	switch {
	case in.Op == ir.OpFResize && t == ir.F64:
		return s.op(opToDouble, t, s.use(x))
	case in.Op == ir.OpFResize:
		return s.op(opToSingle, t, s.use(x))
	case in.Op == ir.OpConvert:
		return s.op(opScvtf.forFloat(t.Size()).forInt(from)|sign, t, s.use(x))
	case in.Op == ir.OpTrunc && !in.CanTrap():
		return s.op(opFcvtzs.forFloat(from.Size()).forInt(t)|sign, t, s.use(x))
	case in.Op == ir.OpTrunc:
		return s.formed(formTruncate, opFcvtzs.forFloat(from.Size()).forInt(t)|sign, t, s.use(x))
	case s.IsWholeLoad(x):
		return s.loadFrom(loadOf(t.InVectorRegister(), t.Size()), t, s.absorb(x))
	case t.InVectorRegister():
		return s.op(opFmovFromInt.forFloat(t.Size()).forInt(t), t, s.use(x))
	case from.InVectorRegister():
		return s.op(opFmovToInt.forFloat(t.Size()).forInt(t), t, s.use(x))
	}
	return s.Copy(t, s.Reg(x))
}

// truncate converts a float to an integer, and traps where the processor would saturate.
func (e *emitter) truncate(d, x reg) {
	op := e.in.op
	size, signed := op.floatSize(), op&isUnsigned == 0
	if op&wide == 0 {
		// Any result of 64 bits that was clamped is too large for 32.
		e.op3(opFcmp.forFloat(size), 0, x, x)
		e.Jump(ccVS, e.TrapLabel(abi.TrapInvalidConversion))
		e.op2(op&^isUnsigned|wide, d, x)
		e.op3(opSubs|wide|extensionOf(4, signed).by(0), zr, d, d)
		e.Jump(ccNE, e.TrapLabel(abi.TrapIntegerOverflow))
		// Even without a sign, a processor that mispredicts the jump must not get an address that has an upper half.
		e.copyReg(4, d, d)
		return
	}
	// No float is the greatest integer, so that result was clamped. Adding one to it sets a flag.
	least, below, above := -1.0, ccLS, ccHS
	if signed {
		least, below, above = math.MinInt64, ccMI, ccVS
	}
	e.loadFloat(size, scratchV, floatBits(size, least))
	e.op3(opFcmp.forFloat(size), 0, x, scratchV)
	e.Jump(ccVS, e.TrapLabel(abi.TrapInvalidConversion))
	e.Jump(below, e.TrapLabel(abi.TrapIntegerOverflow))
	e.op2(op, d, x)
	e.compareNumber(wordSize, d, -1)
	e.Jump(above, e.TrapLabel(abi.TrapIntegerOverflow))
}

func floatBits(size uint8, value float64) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(value)))
	}
	return math.Float64bits(value)
}
