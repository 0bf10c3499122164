package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// The immediates of the rounding instructions, which also keep them from signalling.
const (
	roundNearest = 8 + iota
	roundDown
	roundUp
	roundToZero
)

var floatOps = [ir.NumOps]struct {
	op       opcode
	rounding uint8
}{
	ir.OpFAdd: {op: opFAdd}, ir.OpFSub: {op: opFSub}, ir.OpFMul: {op: opFMul}, ir.OpFDiv: {op: opFDiv},
	ir.OpFMin: {op: opFMin}, ir.OpFMax: {op: opFMax}, ir.OpFSqrt: {op: opSqrt},
	ir.OpFCeil: {rounding: roundUp}, ir.OpFFloor: {rounding: roundDown},
	ir.OpFTrunc: {rounding: roundToZero}, ir.OpFNearest: {rounding: roundNearest},
}

func (s *selector) float(in *ir.Inst) vreg {
	t, x, y := in.Type, in.Args[0], in.Args[1]
	op, sign := floatOps[in.Op].op.forFloat(t.Size()), uint64(1)<<(t.Bits()-1)
	switch in.Op {
	case ir.OpFAbs:
		return s.vex(opAndps, t, s.Reg(x), anywhere(s.Scalar(ir.V128, sign-1)))
	case ir.OpFNeg:
		return s.vex(opXorps, t, s.Reg(x), anywhere(s.Scalar(ir.V128, sign)))
	case ir.OpFCopySign:
		magnitude := s.vex(opAndps, t, s.Reg(x), anywhere(s.Scalar(ir.V128, sign-1)))
		return s.vex(opOrps, t, magnitude, register(s.vex(opAndps, t, s.Reg(y), anywhere(s.Scalar(ir.V128, sign)))))
	case ir.OpFSqrt:
		return s.vex(op, t, regalloc.NoVReg, s.rm(x))
	case ir.OpFCeil, ir.OpFFloor, ir.OpFTrunc, ir.OpFNearest:
		return s.vexImm(lane3A|0x0a|opcode(t.Size()/8), t, regalloc.NoVReg, s.rm(x), floatOps[in.Op].rounding)
	case ir.OpFMin, ir.OpFMax:
		dst := s.vex(op, t, s.Reg(x), register(s.Reg(y)))
		s.last().form = formMinMax
		return dst
	}
	if op.has(commutes) {
		x, y = s.LoadLast(x, y)
	}
	return s.vex(op, t, s.Reg(x), s.rm(y))
}
