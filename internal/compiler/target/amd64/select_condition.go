package amd64

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

var integerConditions = [...]condition{
	ir.Eq: ccE, ir.Ne: ccNE,
	ir.LtS: ccL, ir.GeS: ccGE, ir.GtS: ccG, ir.LeS: ccLE,
	ir.LtU: ccB, ir.GeU: ccAE, ir.GtU: ccA, ir.LeU: ccBE,
}

// condition sets the flags, and returns the condition code that holds if v is not zero. A comparison
// is made again for each user that is near, which is shorter than keeping its result.
func (s *selector) condition(v ir.Value) condition {
	alone := s.Uses(v) == 1 && s.Near(v)
	if s.MayCompareAgain(v) {
		return s.compare(s.Inst(v), alone)
	}
	return s.compareImm(ir.Ne, v, 0, true)
}

// compare sets the flags for a comparison. Only one that is made just once may absorb its operands.
func (s *selector) compare(in *ir.Inst, absorbs bool) condition {
	cond, x, y := in.Cond(), in.Args[0], in.Args[1]
	if cond.IsFloat() {
		return s.compareFloats(cond, x, y, absorbs)
	}
	if c, ok := s.smallConst(y); ok {
		return s.compareImm(cond, x, c, absorbs)
	}
	b := anywhere(0)
	if absorbs {
		if size := s.narrowLoads(x, y); size != 0 {
			s.setFlags(opCmp.sized(size), s.Reg(x), s.absorb(y))
			return integerConditions[cond.Unsigned()]
		}
		if first, _ := s.LoadLast(x, y); first != x {
			x, y, cond = y, x, cond.Swapped()
		}
		b = s.rm(y)
	} else {
		b.v = s.Low(y)
	}
	s.setFlags(opCmp.forInt(s.TypeOf(x)), s.Low(x), b)
	return integerConditions[cond]
}

// narrowLoads returns the size of x and y, if both are loads of a byte or two without sign, and the root can make the second.
func (s *selector) narrowLoads(x, y ir.Value) uint8 {
	first, size := s.Inst(x), s.LoadSize(y)
	if size > 2 || first.Op != ir.OpLoad || first.Aux != size || (first.Flags|s.Inst(y).Flags)&ir.Signed != 0 {
		return 0
	}
	return size
}

func (s *selector) compareImm(cond ir.Cond, x ir.Value, c int64, absorbs bool) condition {
	if other, ok := onNeighbour(integerConditions[cond], c, math.MaxInt8); ok && c == -math.MinInt8 {
		cond, c = ir.Cond(slices.Index(integerConditions[:], other)), math.MaxInt8
	}
	equality := cond == ir.Eq || cond == ir.Ne
	if absorbs && equality && c == 0 && s.OnlyHere(x, ir.OpAnd) {
		s.test(s.Inst(x))
		return integerConditions[cond]
	}
	if absorbs && equality && c == 0 && s.isLaneTest(x) {
		return s.vectorCondition(cond, s.Inst(x))
	}
	size, b, unsigned := s.TypeOf(x).Size(), source{}, false
	if absorbs {
		size, b, unsigned = s.narrowOperand(x, c)
	}
	if b == (source{}) {
		b = source{v: s.Low(x), freedom: regalloc.InSlot}
	}
	if unsigned {
		cond = cond.Unsigned()
	}
	f := formUpdateImm
	if c == 0 {
		f = formTestZero
	}
	s.onSource(f, opCmp.sized(size), b, c)
	s.last().cc = integerConditions[cond]
	return integerConditions[cond]
}

// narrowOperand absorbs x, if it is a load or a masked byte and c is in its range. It returns the
// operand with its size, and whether x extends it with zeros.
func (s *selector) narrowOperand(x ir.Value, c int64) (size uint8, b source, unsigned bool) {
	in, whole := s.Inst(x), s.TypeOf(x).Size()
	size, signed := s.LoadSize(x), in.Flags&ir.Signed != 0
	switch bits := 8 * size; {
	case size == whole, size != 0 && signed && c>>(bits-1) == c>>63:
		return size, s.absorb(x), false
	case size != 0 && !signed && c>>bits == 0:
		return size, s.absorb(x), true
	case s.OnlyHere(x, ir.OpSignExtend) && in.Aux == 1 && fitsInt8(c) && s.LoadSize(in.Args[0]) == 0:
		return 1, source{v: s.Low(in.Args[0]), freedom: regalloc.InSlot}, false
	case s.OnlyHere(x, ir.OpAnd) && c>>8 == 0:
		if mask, ok := s.Source.IntConst(in.Args[1]); ok && mask == math.MaxUint8 {
			return 1, source{v: s.Low(in.Args[0]), freedom: regalloc.InSlot}, true
		}
	}
	if in.Op == ir.OpLoad && in.Aux == 1 && !signed && c>>8 == 0 && !fitsInt8(c) {
		return 1, source{v: s.Reg(x), freedom: regalloc.InSlot}, true
	}
	return whole, source{}, false
}

// test sets the zero flag as a conjunction would.
func (s *selector) test(and *ir.Inst) {
	x, y := and.Args[0], and.Args[1]
	mask, ok := s.smallConst(y)
	if !ok {
		x, y = s.LoadLast(x, y)
		s.setFlags(opTest.forInt(and.Type), s.Low(x), s.rm(y))
		return
	}
	if mask == math.MaxUint16 && s.LoadSize(x) == 0 {
		low := s.Low(x)
		s.setFlags(opTest.sized(2), low, register(low))
		return
	}
	size := and.Type.Size()
	if mask>>8 == 0 {
		size = 1
	}
	var b source
	switch loaded := s.LoadSize(x); {
	case loaded == size, loaded > size && !s.Inst(x).CanTrap():
		b = s.absorb(x)
	case loaded >= 4 && mask >= 0 && mask>>8 != 0:
		b, size = s.absorb(x), loaded
	default:
		b = source{v: s.Low(x), freedom: regalloc.InSlot}
	}
	s.onSource(formTestImm, opTestImm.sized(size), b, mask)
}

func (s *selector) compareFloats(cond ir.Cond, x, y ir.Value, absorbs bool) condition {
	t, relation := s.TypeOf(x), cond
	if cond.HoldsOfNaN() {
		relation = cond.Negated()
	}
	// An unordered result sets the carry flag, so only "above" and "above or equal" exclude it.
	if relation == ir.FLt || relation == ir.FLe {
		x, y = y, x
	}
	b := anywhere(0)
	if absorbs {
		b = s.rm(y)
	} else {
		b.v = s.Reg(y)
	}
	cc := ccA
	switch relation {
	case ir.FEq:
		if x == y { // It only tests for a NaN.
			s.setFlags(ucomis(t.Size()), s.Reg(x), b)
			cc = ccP.Negated()
			break
		}
		// Equality would take two flags, so it goes through a mask.
		mask := s.extract(opMovdFromXMM, ir.I32, s.vex(opFCompare.forFloat(t.Size()), t, s.Reg(x), b), 0)
		s.onSource(formTestZero, opCmp, register(mask), 0)
		cc, s.last().cc = ccNE, ccNE
	case ir.FLe, ir.FGe:
		cc = ccAE
		fallthrough
	default:
		s.setFlags(ucomis(t.Size()), s.Reg(x), b)
	}
	if cond != relation {
		return cc.Negated()
	}
	return cc
}

func (s *selector) choose(in *ir.Inst) vreg {
	ifTrue, ifFalse := s.beforeFlags(in.Args[1]), s.beforeFlags(in.Args[2])
	return s.cmov(s.condition(in.Args[0]), in.Type, ifTrue, ifFalse)
}

// beforeFlags is Low for an operand of a conditional move. A zero is made ahead of the comparison, where that takes two bytes.
func (s *selector) beforeFlags(v ir.Value) vreg {
	if c, ok := s.Source.IntConst(v); ok && c == 0 && s.TypeOf(v) != ir.Ref {
		return s.Copy(s.TypeOf(v), s.Reg(v))
	}
	return s.Low(v)
}

func (s *selector) switchOn(in *ir.Inst) {
	index := s.Reg(in.Args[0])
	jump := s.start(formSwitch, 0)
	jump.Kind, jump.Imm = lower.Switch, in.Imm
	needsTable := lower.NeedsTable(s.Source.Cases(in))
	if needsTable && s.Source.Blocks[s.Block()].Cold {
		// It keeps to registers that few edges want, so that their moves can be made once, before it.
		s.Fixed(index, regalloc.Use, coldIndex)
		s.last().fields[fieldA] = 1
		s.Constraints().Clobbers |= coldBase.Set()
		return
	}
	s.use(index)
	if needsTable {
		s.operand(fieldDst, s.Temp(ir.I64), regalloc.Temp, 0)
		s.operand(fieldC, s.Temp(ir.I64), regalloc.Temp, 0)
	}
}
