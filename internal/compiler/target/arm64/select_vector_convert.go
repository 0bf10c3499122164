package arm64

import "github.com/pithwasm/pith/internal/compiler/ir"

// This file selects the instructions that change the size or the type of lanes.

// A half is what an instruction that widens reads.
type half struct {
	v ir.Value
	// how has upperHalf and unsignedLanes.
	how opcode
}

// halfFor returns the half of v that a rule reads, or the one that a shuffle has only moved there.
func (s *selector) halfFor(r vectorRule, v ir.Value) half {
	from := s.beforeShuffle(lane{v, uint8(r.op & upperHalf / upperHalf)}, wordSize)
	return half{from.v, r.op&^upperHalf | upperHalf*opcode(from.index)}
}

// bothExtended returns the operands of x and y if those extend alike to lanes of size l, and otherwise ir.None.
// The opcode completes an instruction that extends them itself.
func (s *selector) bothExtended(l laneSize, x, y ir.Value) (n, m ir.Value, how opcode) {
	first, a := s.absorbable(x)
	second, b := s.absorbable(y)
	if a.kind == vectorExtend && b.kind == vectorExtend && 2*a.lane == l && 2*b.lane == l {
		if n, m := s.halfFor(a, first.Args[0]), s.halfFor(b, second.Args[0]); n.how == m.how {
			return n.v, m.v, n.how.on(a.lane)
		}
	}
	return ir.None, ir.None, 0
}

// extend widens the half of x that a rule reads, and shifts it left.
func (s *selector) extend(r vectorRule, x ir.Value, count int64) vreg {
	from := s.halfFor(r, x)
	return s.packed(vSshll.leftBy(r.lane, count)|from.how, s.vec(from.v))
}

func (s *selector) widen(r vectorRule, x, y ir.Value) vreg {
	switch r.kind {
	case vectorConvertLow:
		return s.packed(vScvtf.onFloats(wordSize)|r.op, s.extend(r, x, 0))
	case vectorPromote:
		from := s.halfFor(r, x)
		return s.packed(vFcvtl|from.how, s.vec(from.v))
	case vectorPairwise:
		return s.packed(vSaddlp.on(r.lane)|r.op, s.vec(x))
	case vectorDot:
		n, m, op := s.vec(x), s.vec(y), vSmull.on(r.lane)
		return s.packed(vAddp.on(2*r.lane), s.packed(op, n, m), s.packed(op|upperHalf, n, m))
	}
	return s.extend(r, x, 0)
}

func (s *selector) narrow(r vectorRule, x, y ir.Value) vreg {
	first, x := s.narrowing(r, x)
	if s.wanted()&upperBytes == 0 || s.isZeroVector(y) {
		return s.packed(first, s.vec(x))
	}
	second, y := s.narrowing(r, y)
	if first == second && first == vXtn.on(r.lane) {
		return s.packed(vUzp1.on(r.lane), s.vec(x), s.vec(y))
	}
	return s.tied(second|upperHalf, ir.V128, s.packed(first, s.vec(x)), s.vec(y))
}

// narrowing returns the instruction that narrows v as a rule says, and its source.
func (s *selector) narrowing(r vectorRule, v ir.Value) (opcode, ir.Value) {
	in, inner := s.absorbable(v)
	l, toUnsigned := r.lane, r.op == vSqxtun
	switch {
	case inner.kind == vectorShift && inner.lane == 2*l && inner.op != vShl:
		op := vSqshrn | inner.op&unsignedLanes
		if toUnsigned && inner.op == vSshr {
			op = vSqshrun
		}
		if count := s.shiftCount(in.Args[1], 2*l); 0 < count && count <= l.bits() && (toUnsigned || inner.op == vSshr) {
			return op.rightBy(l, count), in.Args[0]
		}
	case inner.kind == vectorLogic && inner.op == vAnd && toUnsigned:
		// This is how producers say that lanes are to be cut, and not clamped.
		for i, mask := range in.Args[:2] {
			if s.isVectorConst(mask, each(2*l, 1<<l.bits()-1)) {
				return vXtn.on(l), in.Args[1-i]
			}
		}
	}
	return r.op.on(l), v
}

// truncateLanes converts floats to integers. The processor saturates, and gives zero for a NaN, as WebAssembly does.
func (s *selector) truncateLanes(r vectorRule, x ir.Value) vreg {
	rounding := vFrintz
	if in, inner := s.absorbable(x); inner.kind == vectorRound && inner.lane == r.lane {
		rounding, x = inner.op, in.Args[0]
	}
	integers := s.packed(rounding.onFloats(r.lane)|toInteger|r.op, s.vec(x))
	if r.lane == wordSize {
		return s.packed(vSqxtn.on(4)|r.op, integers)
	}
	return integers
}
