package arm64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

func (s *selector) integer(in *ir.Inst) vreg {
	t, x, y := in.Type, in.Args[0], in.Args[1]
	switch in.Op {
	case ir.OpAdd, ir.OpSub:
		return s.arithmetic(in)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		return s.logic(in)
	case ir.OpMul:
		return s.multiply(in)
	case ir.OpMulHighS:
		return s.op(opSmulh, t, s.use(x), s.use(y))
	case ir.OpMulHighU:
		return s.op(opUmulh, t, s.use(x), s.use(y))
	case ir.OpDivS, ir.OpDivU, ir.OpRemS, ir.OpRemU:
		return s.divide(in)
	case ir.OpClz:
		return s.op(opClz.forInt(t), t, s.use(x))
	case ir.OpCtz:
		return s.op(opClz.forInt(t), t, s.op(opRbit.forInt(t), t, s.use(x)))
	case ir.OpPopcnt:
		return s.formed(formPopcnt, opcode(0).forInt(t), t, s.use(x))
	case ir.OpByteSwap:
		if t == ir.I64 {
			return s.op(opRevX, t, s.use(x))
		}
		return s.op(opRevW, t, s.use(x))
	}
	return s.shift(in)
}

func (s *selector) arithmetic(in *ir.Inst) vreg {
	t, x, y, adds := in.Type, in.Args[0], in.Args[1], in.Op == ir.OpAdd
	op := opSub.forInt(t)
	if adds {
		op = opAdd.forInt(t)
	}
	if c, ok := s.Source.IntConst(y); ok && adds {
		if d, ok := s.addConstant(t, x, c); ok {
			return d
		}
	}
	if adds && (s.isProduct(x) && !s.isProduct(y) || s.isFlag(x)) {
		x, y = y, x
	}
	switch {
	case s.isProduct(y) && adds:
		return s.multiplyAdd(s.Inst(y), 0, s.use(x))
	case s.isProduct(y):
		return s.multiplyAdd(s.Inst(y), negatesProduct, s.use(x))
	case s.isFlag(y) && adds:
		return s.op(opCsinc.when(s.flags(y).Negated()), t, s.use(x), s.use(x))
	case s.isFlag(y) && s.isConstant(x, 0):
		return s.op(opCsinv.when(s.flags(y).Negated()), t, s.zero(), s.zero())
	}
	m := s.forArithmetic(y)
	if adds {
		x, m, _ = better(x, y, s.forArithmetic)
	}
	return s.op(op|m.bits, t, s.use(x), s.use(m.v))
}

func (s *selector) isFlag(v ir.Value) bool { return s.OnlyHere(v, ir.OpCompare) }

// addConstant adds a number without a register for it, unless that would take longer.
func (s *selector) addConstant(t ir.Type, x ir.Value, c int64) (_ vreg, ok bool) {
	add := opAdd.forInt(t)
	if op, ok := add.withNumber(c); ok {
		return s.op(op, t, s.use(x)), true
	}
	high, low, ok := inTwoParts(c)
	// With the number in a register, the addition can absorb its other operand.
	if !ok || s.inLoop() || recipeFor(t.Unsigned(c)).count == 1 && (s.isProduct(x) || s.forArithmetic(x).saves > 0) {
		return regalloc.NoVReg, false
	}
	return s.op(add.withSmallNumber(low), t, s.op(add.withSmallNumber(high), t, s.use(x))), true
}

// isProduct reports whether v is a multiplication that the root should absorb.
func (s *selector) isProduct(v ir.Value) bool {
	if !s.OnlyHere(v, ir.OpMul) {
		return false
	}
	c, isConstant := s.Source.IntConst(s.Inst(v).Args[1])
	return !isConstant || !isPowerOfTwo(c-1)
}

func isPowerOfTwo(c int64) bool { return c > 0 && c&(c-1) == 0 }

func (s *selector) multiply(in *ir.Inst) vreg {
	t := in.Type
	c, isConstant := s.Source.IntConst(in.Args[1])
	zeros := int64(bits.TrailingZeros64(uint64(c)))
	if !isConstant || c <= 0 || !isPowerOfTwo(c>>zeros-1) || zeros > 0 && s.inLoop() {
		return s.multiplyAdd(in, 0, s.zero())
	}
	x := s.use(in.Args[0])
	product := s.op(opAdd.forInt(t)|lsl.by(int64(bits.Len64(uint64(c>>zeros))-1)), t, x, x)
	if zeros == 0 {
		return product
	}
	return s.op(shiftBy(lsl, t.Size(), zeros), t, product)
}

// multiplyAdd adds a product to a, or with negatesProduct subtracts it. Factors of 32 bits take half the time.
func (s *selector) multiplyAdd(product *ir.Inst, sign opcode, a vreg) vreg {
	t, x, y := product.Type, product.Args[0], product.Args[1]
	for _, long := range [...]opcode{opUmaddl, opSmaddl} {
		if n, m := s.halfOf(x, long == opSmaddl), s.halfOf(y, long == opSmaddl); t == ir.I64 && n != ir.None && m != ir.None {
			return s.op(long|sign, t, s.use(n), s.use(m), a)
		}
	}
	return s.op(opMadd.forInt(t)|sign, t, s.use(x), s.use(y), a)
}

// halfOf returns a value whose low 32 bits give v when they are extended, or ir.None.
func (s *selector) halfOf(v ir.Value, signed bool) ir.Value {
	in := s.Inst(v)
	extends := in.Op == ir.OpSignExtend && signed || in.Op == ir.OpZeroExtend && !signed
	switch {
	case extends && s.OnlyHere(v, in.Op) && (!signed || in.Aux == 4):
		return in.Args[0]
	case extends, in.Op == ir.OpConst && (signed && in.Imm == int64(int32(in.Imm)) || !signed && in.Imm>>32 == 0):
		return v
	}
	return ir.None
}

func (s *selector) divide(in *ir.Inst) vreg {
	op := opUdiv
	if in.Op == ir.OpDivS || in.Op == ir.OpRemS {
		op = opSdiv
	}
	n, m := s.use(in.Args[0]), s.use(in.Args[1])
	s.start(formDivide, op.forInt(in.Type))
	if in.Op == ir.OpRemS || in.Op == ir.OpRemU {
		s.Last().Imm = 1
	}
	d := s.def(in.Type)
	s.operand(fieldN, n, regalloc.Use, 0)
	s.operand(fieldM, m, regalloc.Use, 0)
	return d
}

// divide makes the checks that the processor does not: it gives zero for a divisor of zero, and wraps.
func (e *emitter) divide(d, n, m reg) {
	op, isRemainder := e.in.op, e.Inst.Imm != 0
	size := op.intSize()
	e.Jump(of(isZero(size), m), e.TrapLabel(abi.TrapDivideByZero))
	if isRemainder {
		e.op3(op, x16, n, m)
		e.op3((opMadd.sized(size)|negatesProduct).with(n, atA), d, x16, m)
		return
	}
	if op&^wide == opSdiv {
		// Only the least number overflows when one is taken from it.
		e.compareNumber(size, m, -1)
		e.op3(opCcmp.sized(size).when(ccEQ)|withSmall, 0, n, 1)
		e.Jump(ccVS, e.TrapLabel(abi.TrapIntegerOverflow))
	}
	e.op3(op, d, n, m)
}

func (e *emitter) popcnt(d, n reg) {
	size := e.in.op.intSize()
	e.op2(opFmovFromInt.forFloat(size).sized(size), scratchV, n)
	e.op2(opCountBits, scratchV, scratchV)
	e.op2(opSumBytes, scratchV, scratchV)
	e.op2(opFmovToInt, d, scratchV)
}

// resize selects a change of an integer's width.
func (s *selector) resize(in *ir.Inst) vreg {
	t, x := in.Type, in.Args[0]
	size, operand := s.LoadSize(x), s.Inst(x)
	signed := operand.Flags&ir.Signed != 0
	switch {
	case in.Op == ir.OpZeroExtend && size != 0 && signed:
		return s.loadFrom(signedLoadOf(ir.I32, size), t, s.absorb(x))
	case in.Op != ir.OpSignExtend && size != 0 && size <= 4 && !signed:
		return s.loadFrom(loadOf(false, size), t, s.absorb(x))
	case in.Op == ir.OpZeroExtend && operand.Op != ir.OpWrap:
		return s.Copy(t, s.Reg(x))
	case in.Op == ir.OpZeroExtend:
		return s.op(opOrr, t, s.zero(), s.use(x))
	case in.Op == ir.OpWrap:
		return s.wrap(x)
	case size != 0 && (size == in.Aux || size < in.Aux && signed):
		return s.loadFrom(signedLoadOf(t, size), t, s.absorb(x))
	}
	return s.op(opSbfm.extracting(t.Size(), 0, 8*int64(in.Aux)), t, s.use(x))
}

func (s *selector) wrap(x ir.Value) vreg {
	if inner, c, ok := s.withConstant(x, ir.OpShrU); ok {
		return s.op(opUbfm.extracting(wordSize, c, min(32, 64-c)), ir.I32, s.use(inner))
	}
	return s.op(opOrr, ir.I32, s.zero(), s.use(x))
}
