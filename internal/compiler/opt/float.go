package opt

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// A cast that is undefined in C or saturates in Rust must not trap. So producers without the saturating instructions test
// the range before each one that does, and then it needs no check of its own.

// proveInRange marks an OpTrunc as safe if the branch to its block has bounded its operand on both sides.
func (s *simplifier) proveInRange(in *ir.Inst) {
	f, preds := s.f, s.f.Blocks[s.block].Preds
	if len(preds) != 1 {
		return
	}
	from := f.Edges[preds[0]].From
	last := f.Terminator(from)
	if last.Op != ir.OpBranch {
		return
	}
	r := floatRange{x: in.Args[0], least: math.Inf(-1), limit: math.Inf(1)}
	r.learn(f, last.Args[0], f.Blocks[from].Succs[0] == preds[0], maxRangeDepth)
	least, limit := 0.0, math.Ldexp(1, int(in.Type.Bits()))
	if in.Flags&ir.Signed != 0 {
		least, limit = -limit/2, limit/2
	}
	if r.least >= least && r.limit <= limit {
		in.Flags |= ir.Safe
	}
}

// floatRange says that least <= x < limit. If either is finite, x is no NaN.
type floatRange struct {
	x            ir.Value
	least, limit float64
}

const maxRangeDepth = 3

// learn narrows the range by a test that has turned out true or false.
func (r *floatRange) learn(f *ir.Func, test ir.Value, holds bool, depth int) {
	in := &f.Insts[test]
	x, zeroCond, isZeroTest := zeroTest(f, in)
	switch {
	case depth == 0:
	case isZeroTest:
		r.learn(f, x, holds == (zeroCond == ir.Ne), depth-1)
	case in.Op == ir.OpAnd && holds, in.Op == ir.OpOr && !holds:
		r.learn(f, in.Args[0], holds, depth-1)
		r.learn(f, in.Args[1], holds, depth-1)
	case in.Op == ir.OpCompare && holds:
		r.narrow(f, in.Cond(), in.Args[0], in.Args[1])
	case in.Op == ir.OpCompare:
		r.narrow(f, in.Cond().Negated(), in.Args[0], in.Args[1])
	}
}

func (r *floatRange) narrow(f *ir.Func, cond ir.Cond, x, y ir.Value) {
	bound := &f.Insts[y]
	if bound.Op != ir.OpConst {
		return
	}
	c := math.Float64frombits(uint64(bound.Imm))
	if bound.Type == ir.F32 {
		c = float64(math.Float32frombits(uint32(bound.Imm)))
	}
	switch abs := &f.Insts[x]; {
	case cond == ir.FLt && x == r.x:
		r.limit = min(r.limit, c)
	case cond == ir.FGe && x == r.x:
		r.least = max(r.least, c)
	case cond == ir.FLt && abs.Op == ir.OpFAbs && abs.Args[0] == r.x:
		r.least, r.limit = max(r.least, -c), min(r.limit, c)
	}
}
