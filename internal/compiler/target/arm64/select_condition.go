package arm64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// test returns what a jump tests to find that v is not zero. A comparison is made again for each user
// that is near, which is shorter than keeping its result.
func (s *selector) test(v ir.Value) test {
	x, cond := v, ir.Ne
	if in := s.Inst(v); in.Op == ir.OpCompare && s.Near(v) {
		if !s.isConstant(in.Args[1], 0) {
			return test{cc: s.compare(in)}
		}
		x, cond = in.Args[0], in.Cond()
	}
	t := s.TypeOf(x)
	masked, mask, masks := s.withConstant(x, ir.OpAnd)
	var zero test
	switch equality := cond == ir.Eq || cond == ir.Ne; {
	case cond == ir.LtS || cond == ir.GeS:
		zero = test{bitIsZero(t.Bits() - 1), s.use(x)}
	case equality && s.isLaneTest(x):
		zero = s.lanesAreFalse(s.Inst(x))
	case equality && masks && bits.OnesCount64(t.Unsigned(mask)) == 1:
		zero = test{bitIsZero(int64(bits.TrailingZeros64(uint64(mask)))), s.use(masked)}
	case equality && !s.OnlyHere(x, ir.OpAnd) && !s.isOnlyChain(x):
		zero = test{isZero(t.Size()), s.use(x)}
	default:
		return test{cc: s.compareWithZero(cond, x)}
	}
	if cond == ir.Ne || cond == ir.LtS {
		zero.cc = zero.cc.Negated()
	}
	return zero
}

// flags sets the flags, and returns the condition that holds if v is not zero.
func (s *selector) flags(v ir.Value) condition {
	if in := s.Inst(v); in.Op == ir.OpCompare && s.Near(v) {
		return s.compare(in)
	}
	return s.compareWithZero(ir.Ne, v)
}

func (s *selector) compareWithZero(cond ir.Cond, x ir.Value) condition {
	in, t, equality := s.Inst(x), s.TypeOf(x), cond == ir.Eq || cond == ir.Ne
	switch {
	case cond == ir.Ne && s.isOnlyChain(x):
		return s.chain(in)
	case cond == ir.Eq && s.isOnlyChain(x):
		return s.chain(in).Negated()
	case cond == ir.Ne && s.isLaneTest(x):
		return s.laneFlags(in)
	case cond == ir.Eq && s.isLaneTest(x):
		return s.laneFlags(in).Negated()
	case equality && s.OnlyHere(x, ir.OpAnd):
		s.testBits(t, in.Args[0], in.Args[1])
	default:
		s.setFlags(opSubs.forInt(t).withSmallNumber(0)|discards, s.use(x))
	}
	return conditions[cond]
}

func (s *selector) testBits(t ir.Type, x, y ir.Value) {
	op := opAnds.forInt(t) | discards
	if mask, ok := s.Source.IntConst(y); ok {
		if op, ok := op.withMask(uint64(mask)); ok {
			s.setFlags(op, s.use(x))
			return
		}
	}
	x, m, _ := better(x, y, s.forLogic)
	s.setFlags(op|m.bits, s.use(x), s.use(m.v))
}

// compare sets the flags for an ir.OpCompare, and returns the condition that it stands for.
func (s *selector) compare(in *ir.Inst) condition {
	cond, x, y := in.Cond(), in.Args[0], in.Args[1]
	if !cond.IsFloat() {
		return s.compareIntegers(cond, x, y)
	}
	if size, other := s.TypeOf(x).Size(), s.Inst(y); other.Op == ir.OpConst && other.Imm == 0 {
		s.setFlags(opFcmpZero.forFloat(size), s.use(x))
	} else {
		s.setFlags(opFcmp.forFloat(size), s.use(x), s.use(y))
	}
	return conditions[cond]
}

// neighbours has, for a relation to a constant, the same one to the constant that is a step away.
var neighbours = [ir.NumConds]struct {
	cond ir.Cond
	step int64
}{
	ir.LtS: {ir.LeS, -1}, ir.GeS: {ir.GtS, -1}, ir.LeS: {ir.LtS, 1}, ir.GtS: {ir.GeS, 1},
	ir.LtU: {ir.LeU, -1}, ir.GeU: {ir.GtU, -1}, ir.LeU: {ir.LtU, 1}, ir.GtU: {ir.GeU, 1},
}

func (s *selector) compareIntegers(cond ir.Cond, x, y ir.Value) condition {
	op := opSubs.forInt(s.TypeOf(x)) | discards
	if c, ok := s.Source.IntConst(y); ok {
		if c == 0 {
			return s.compareWithZero(cond, x)
		}
		if op, ok := op.withNumber(c); ok {
			s.setFlags(op, s.use(x))
			return conditions[cond]
		}
		// A step from a number that does not fit, to one that does, passes no end of a range.
		if op, ok := op.withNumber(c + neighbours[cond].step); ok {
			s.setFlags(op, s.use(x))
			return conditions[neighbours[cond].cond]
		}
	}
	x, m, swapped := better(x, y, s.forArithmetic)
	if swapped {
		cond = cond.Swapped()
	}
	s.setFlags(op|m.bits, s.use(x), s.use(m.v))
	return conditions[cond]
}

// maxChain bounds how many comparisons are joined by conditional ones.
const maxChain = 4

// isChain reports whether an instruction joins comparisons by "and" and "or", one at a time.
func (s *selector) isChain(in *ir.Inst) bool {
	for range maxChain - 1 {
		if in.Op != ir.OpAnd && in.Op != ir.OpOr {
			break
		}
		rest, last := s.links(in)
		if last == ir.None || s.Uses(rest) > 1 || !s.Near(rest) {
			break
		}
		if in = s.Inst(rest); in.Op == ir.OpCompare {
			return true
		}
	}
	return false
}

func (s *selector) isOnlyChain(v ir.Value) bool {
	return s.Uses(v) == 1 && s.Near(v) && s.isChain(s.Inst(v))
}

// links returns the two operands of an instruction, of which the last is a comparison or else ir.None.
func (s *selector) links(in *ir.Inst) (rest, last ir.Value) {
	for i := 1; i >= 0; i-- {
		if v := in.Args[i]; s.isFlag(v) {
			return in.Args[1-i], v
		}
	}
	return ir.None, ir.None
}

// chain sets the flags for what isChain has approved, and returns the condition that holds if that is not zero.
func (s *selector) chain(in *ir.Inst) condition {
	switch x := in.Args[0]; {
	case in.Op == ir.OpCompare && s.isOnlyChain(x):
		// One chain does not absorb another, or there would be no bound on what each user of a comparison makes again.
		s.setFlags(opSubs.forInt(s.TypeOf(x))|discards, s.use(x), s.use(in.Args[1]))
		return conditions[in.Cond()]
	case in.Op == ir.OpCompare:
		return s.compare(in)
	}
	rest, link := s.links(in)
	last := s.Inst(link)
	// The last comparison is made only if the rest leaves the outcome open.
	open, cc := s.chain(s.Inst(rest)), conditions[last.Cond()]
	settled := cc.Negated()
	if in.Op == ir.OpOr {
		open, settled = open.Negated(), cc
	}
	x, y := last.Args[0], last.Args[1]
	op := opCcmp.forInt(s.TypeOf(x)).when(open) | flagsFor[settled]
	switch c, ok := s.Source.IntConst(y); {
	case last.Cond().IsFloat():
		s.setFlags(opFccmp.forFloat(s.TypeOf(x).Size()).when(open)|flagsFor[settled], s.use(x), s.use(y))
	case ok && 0 <= c && c < 32:
		s.setFlags(op|withSmall|opcode(c)<<atM, s.use(x))
	case ok && -32 < c && c < 0:
		s.setFlags(op^subtracts|withSmall|opcode(-c)<<atM, s.use(x))
	default:
		s.setFlags(op, s.use(x), s.use(y))
	}
	return cc
}

func (s *selector) choose(in *ir.Inst) vreg {
	t, x, y, cc := in.Type, in.Args[1], in.Args[2], s.flags(in.Args[0])
	switch {
	case t == ir.V128:
		d := s.tied(0, t, s.use(y), s.use(x))
		s.last().form, s.last().cc = formSelectVector, cc
		return d
	case t.InVectorRegister():
		return s.op(opFcsel.forFloat(t.Size()).when(cc), t, s.use(x), s.use(y))
	}
	op, changed := s.otherwise(y)
	if swapped, other := s.otherwise(x); op == opCsel && swapped != opCsel {
		op, changed, x, cc = swapped, other, y, cc.Negated()
	}
	m := s.zero()
	if changed != ir.None {
		m = s.use(changed)
	}
	return s.op(op.forInt(t).when(cc), t, s.use(x), m)
}

// otherwise returns a selection that makes v of its second source, and that source, where ir.None is zero.
func (s *selector) otherwise(v ir.Value) (op opcode, of ir.Value) {
	if x, c, ok := s.withConstant(v, ir.OpAdd); ok && c == 1 {
		return opCsinc, x
	}
	if x, c, ok := s.withConstant(v, ir.OpXor); ok && c == -1 {
		return opCsinv, x
	}
	switch in := s.Inst(v); {
	case s.isConstant(v, 1):
		return opCsinc, ir.None
	case s.isConstant(v, -1):
		return opCsinv, ir.None
	case s.OnlyHere(v, ir.OpSub) && s.isConstant(in.Args[0], 0):
		return opCsneg, in.Args[1]
	}
	return opCsel, v
}

// checkIndex selects an ir.OpCheckIndex, with the guard that buffer.guard explains.
func (s *selector) checkIndex(in *ir.Inst) vreg {
	inside := s.compareIntegers(ir.LtU, in.Args[0], in.Args[1])
	s.trapIf(test{cc: inside.Negated()}, in.Trap())
	return s.op(opCsel.forInt(in.Type).when(inside), in.Type, s.use(in.Args[0]), s.zero())
}
