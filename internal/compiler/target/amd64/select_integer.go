package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

var integerOps = [ir.NumOps]struct{ plain, withCount, withCL opcode }{
	ir.OpClz:      {plain: opLzcnt},
	ir.OpCtz:      {plain: opTzcnt},
	ir.OpPopcnt:   {plain: opPopcnt},
	ir.OpShl:      {opShlx, opShlImm, opShlCL},
	ir.OpShrS:     {opSarx, opSarImm, opSarCL},
	ir.OpShrU:     {opShrx, opShrImm, opShrCL},
	ir.OpRotl:     {withCL: opRolCL},
	ir.OpRotr:     {withCount: opRorImm, withCL: opRorCL},
	ir.OpMulHighS: {plain: opImulRM},
	ir.OpMulHighU: {plain: opMulWide},
	ir.OpDivS:     {plain: opIdiv},
	ir.OpRemS:     {plain: opIdiv},
	ir.OpDivU:     {plain: opDiv},
	ir.OpRemU:     {plain: opDiv},
}

func (s *selector) integer(in *ir.Inst) vreg {
	if sum, ok := s.withCarry(in); ok {
		return sum
	}
	if sum, ok := s.count(in); ok {
		return sum
	}
	t, op := in.Type, integerOps[in.Op].plain.forInt(in.Type)
	switch in.Op {
	case ir.OpClz, ir.OpCtz, ir.OpPopcnt:
		if in.Op != ir.OpPopcnt && s.isV2() {
			return s.scanBits(in)
		}
		return s.unary(op, t, near(s.rm(in.Args[0])))
	case ir.OpShl, ir.OpShrS, ir.OpShrU, ir.OpRotl, ir.OpRotr:
		return s.shift(in)
	case ir.OpByteSwap:
		dst := s.inPlace(0, t, s.Low(in.Args[0]), 0)
		s.last().form = formByteSwap
		return dst
	case ir.OpMul:
		return s.multiply(in)
	case ir.OpMulHighS, ir.OpMulHighU:
		return s.onAccumulator(formMulWide, op, in.Args[1], anywhere(s.Reg(in.Args[0])), rdx)
	case ir.OpDivS, ir.OpDivU:
		return s.onAccumulator(formDivide, op, in.Args[0], register(s.Low(in.Args[1])), rax)
	case ir.OpRemS, ir.OpRemU:
		dst := s.onAccumulator(formDivide, op, in.Args[0], register(s.Low(in.Args[1])), rdx)
		if in.Op == ir.OpRemS {
			s.Last().Imm = 1
		}
		return dst
	case ir.OpAdd:
		if c, ok := s.smallConst(in.Args[1]); ok && s.convention.Explicit && s.OnlyHere(in.Args[0], ir.OpZeroExtend) {
			withOffset := address{space: absolute, base: s.Reg(s.Inst(in.Args[0]).Args[0]), disp: int32(c)}
			return s.unary(opLea|wide, t, near(source{address: withOffset}))
		}
		if m := s.matchSum(in); m.shift != 0 || m.index != ir.None && m.disp != 0 {
			return s.unary(opLea.forInt(t), t, near(source{address: s.addressOfSum(absolute, m)}))
		}
	}
	return s.arithmetic(in)
}

// near asks that the result take the register of b, or of its address, if that is free.
func near(b source) source {
	b.freedom |= regalloc.Near
	return b
}

func (s *selector) arithmetic(in *ir.Inst) vreg {
	t, op, x, y := in.Type, arithmeticOps[in.Op], in.Args[0], in.Args[1]
	if c, ok := s.smallConst(y); ok {
		switch {
		case op == opAnd && c == math.MaxUint8:
			return s.unary(opMovzxB, t, near(anywhere(s.Low(x))))
		case op == opAnd && c == math.MaxUint16:
			return s.unary(opMovzxW, t, near(anywhere(s.Low(x))))
		case op == opAnd && c>>8 == 0 && s.Inst(x).Op == ir.OpLoad && s.Inst(x).Aux == 1 && s.Inst(x).Flags&ir.Signed == 0:
			c = int64(int8(c))
		case op == opXor && c == -1:
			return s.inPlace(opNot, t, s.Low(x), 0)
		}
		return s.binaryImm(op, t, s.Low(x), c)
	}
	if c, ok := s.Source.IntConst(x); ok && c == 0 && op == opSub {
		return s.inPlace(opNeg, t, s.Low(y), 0)
	}
	hasAndn := op == opAnd && !s.isV2()
	if hasAndn && s.isComplement(y) {
		x, y = y, x
	}
	if hasAndn && s.isComplement(x) {
		return s.vex(opAndn.forInt(t), t, s.Low(s.Inst(x).Args[0]), s.rm(y))
	}
	if op.has(commutes) {
		x, y = s.LoadLast(x, y)
	}
	return s.binary(op, t, s.Low(x), s.rm(y))
}

func (s *selector) isComplement(v ir.Value) bool {
	if !s.OnlyHere(v, ir.OpXor) {
		return false
	}
	c, ok := s.Source.IntConst(s.Inst(v).Args[1])
	return ok && c == -1
}

func (s *selector) shift(in *ir.Inst) vreg {
	t, ops, x, y := in.Type, integerOps[in.Op], in.Args[0], in.Args[1]
	if c, ok := s.Source.IntConst(y); ok && ops.withCount != 0 {
		if in.Op == ir.OpShl && c == 1 {
			return s.binary(opAdd, t, s.Low(x), register(s.Low(x)))
		}
		return s.inPlace(ops.withCount, t, s.Low(x), c)
	}
	if s.Inst(y).Op == ir.OpZeroExtend {
		y = s.Inst(y).Args[0]
	}
	count := s.Low(y)
	if ops.plain != 0 && !s.isV2() {
		return s.vex(ops.plain.forInt(t), t, count, near(s.rm(x)))
	}
	dst := s.inPlace(ops.withCL, t, s.Low(x), 0)
	s.Fixed(count, regalloc.Use, rcx)
	return dst
}

func (s *selector) multiply(in *ir.Inst) vreg {
	t := in.Type
	c, ok := s.smallConst(in.Args[1])
	switch {
	case !ok:
		x, y := s.LoadLast(in.Args[0], in.Args[1])
		return s.binary(opImul, t, s.Low(x), s.rm(y))
	case c == 3 || c == 5 || c == 9:
		m := sum{base: in.Args[0], index: in.Args[0], shift: uint8(c/4 + 1)}
		return s.unary(opLea.forInt(t), t, near(source{address: s.addressOfSum(absolute, m)}))
	}
	b := near(s.rm(in.Args[0]))
	s.start(formMulImm, opImulImm.forInt(t)).Imm = c
	dst := s.def(t)
	s.source(b, regalloc.Use)
	return dst
}

// onAccumulator makes an instruction that takes x in rax, and overwrites both rax and rdx.
func (s *selector) onAccumulator(f form, op opcode, x ir.Value, b source, result reg) vreg {
	a := s.Low(x)
	s.start(f, op)
	dst := s.Temp(s.TypeOf(x))
	s.Fixed(dst, regalloc.Def, result)
	s.Fixed(a, regalloc.Use, rax)
	s.source(b, regalloc.LateUse)
	s.Constraints().Clobbers |= rdx.Set()
	return dst
}

// resize selects a change of an integer's width.
func (s *selector) resize(in *ir.Inst) vreg {
	x := in.Args[0]
	size, operand := s.LoadSize(x), s.Inst(x)
	signed := operand.Flags&ir.Signed != 0
	switch {
	case in.Op == ir.OpZeroExtend && size != 0:
		return s.unary(loadOpcode(ir.I32, size, signed), in.Type, s.absorb(x))
	case in.Op == ir.OpZeroExtend:
		return s.Copy(in.Type, s.Reg(x))
	case in.Op == ir.OpWrap && size != 0 && (size <= 4 || !operand.CanTrap()):
		return s.unary(loadOpcode(ir.I32, min(size, 4), signed), in.Type, s.absorb(x))
	case in.Op == ir.OpWrap:
		return s.unary(opLoad, in.Type, near(anywhere(s.Reg(x))))
	case size != 0 && size <= in.Aux:
		return s.unary(loadOpcode(in.Type, size, signed || size == in.Aux), in.Type, s.absorb(x))
	}
	return s.unary(loadOpcode(in.Type, in.Aux, true), in.Type, near(anywhere(s.Low(x))))
}
