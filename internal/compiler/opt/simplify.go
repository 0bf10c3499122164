package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// simplifyAll makes one walk of the dominator tree, and for each instruction tries in turn to fold
// it (fold.go), to find it computed or stored already (number.go, forward.go), and to prove that it cannot trap
// (bounds.go). Parameters that always get the same argument, and tests whose
// outcome is known (condition.go), go too.
// Each instruction takes constant time, apart from the few that a rule makes for it.
func (o *Optimizer) simplifyAll() {
	s := &o.simplify
	s.f, s.dom, s.cutEdges = o.f, &o.dom, false
	s.uses = o.f.CountUses(s.uses)
	s.numbers.reset(len(s.f.Blocks))
	s.conditions.reset(len(s.f.Insts))
	s.bounds.reset(len(s.f.Insts), o.MinMemory)
	for _, b := range s.dom.Order {
		s.visitBlock(b)
	}
	if s.cutEdges {
		o.relink()
	}
}

type simplifier struct {
	f   *ir.Func
	dom *ir.Dominators
	// uses is how often each value was used before the walk. It only guides the rules.
	uses       []int32
	numbers    numbering
	bounds     bounds
	conditions conditions
	// cutEdges is set once a branch has become a jump.
	cutEdges bool

	block ir.Block
	// old is the instructions that the block had, and visiting the one whose turn it is.
	old      []ir.Value
	visiting ir.Value
	// narrowDepth is how many wraps are being pushed into their operands.
	narrowDepth int
}

func (s *simplifier) visitBlock(b ir.Block) {
	f, data := s.f, &s.f.Blocks[b]
	s.block = b
	s.numbers.enter(f, b)
	s.bounds.enter(s.dom, b)
	s.conditions.enter(f, s.dom, b)
	if b != ir.Entry && len(data.Params) > 0 {
		for i, p := range data.Params {
			if only := onlyArgument(f, data, i); only != ir.None {
				s.replace(p, only)
			}
		}
		f.DropParams(b, func(p ir.Value) bool { return f.Insts[p].Op == ir.OpAlias })
	}
	s.old, data.Insts = append(s.old[:0], data.Insts...), data.Insts[:0]
	for _, v := range s.old {
		f.Meter.Poll()
		if in := &f.Insts[v]; in.Op == ir.OpJump || in.Op == ir.OpResult {
			data.Insts = append(data.Insts, v)
		} else {
			s.visiting = v
			f.ResolveArgs(in)
			s.visit(v)
		}
	}
	s.numbers.leave(b)
}

// onlyArgument returns the value that all edges pass for a parameter, other than itself.
func onlyArgument(f *ir.Func, data *ir.BlockData, i int) ir.Value {
	only := ir.None
	for _, e := range data.Preds {
		arg := f.Resolve(f.Edges[e].Args[i])
		if arg == data.Params[i] || arg == only {
			continue
		}
		if only != ir.None {
			return ir.None
		}
		only = arg
	}
	return only
}

// visit adds v to the block unless it can do without, and returns what stands for it.
func (s *simplifier) visit(v ir.Value) ir.Value {
	f := s.f
	in := &f.Insts[v]
	if in.Op.Commutes() || in.Op == ir.OpCompare {
		putConstantLast(f, in)
	}
	if in.IsAccess() {
		s.foldOffset(in)
	}
	if in.Op == ir.OpTrunc {
		s.proveInRange(in)
	}
	var same ir.Value
	if in.Op == ir.OpTrapIf {
		if zero, _ := s.conditions.isZero(f, in.Args[0]); zero {
			return ir.None
		}
		s.conditions.learn(f, s.block, in.Args[0], true)
	} else if in.Type == ir.Void {
		s.foldEffect(in) // That may move the instruction.
	} else {
		same = s.fold(in)
	}
	if same == ir.None {
		same = s.numbers.find(f, s.dom, s.block, v)
	}
	if same != ir.None {
		s.replace(v, same)
		return same
	}
	if in := &f.Insts[v]; in.IsAccess() {
		s.bounds.check(f, s.block, in)
	}
	f.Blocks[s.block].Insts = append(f.Blocks[s.block].Insts, v)
	return v
}

func putConstantLast(f *ir.Func, in *ir.Inst) {
	if f.Insts[in.Args[0]].Op != ir.OpConst {
		return
	}
	slices.Reverse(in.Args[:2])
	if in.Op == ir.OpCompare {
		in.Aux = uint8(in.Cond().Swapped())
	}
}

func (s *simplifier) replace(v, with ir.Value) {
	s.f.Replace(v, with)
	s.growUses()
	s.uses[with] += max(s.uses[v]-1, 0)
	if s.uses[with] == 0 || s.uses[v] > 1 {
		s.uses[with]++
	}
}

func (s *simplifier) growUses() {
	for len(s.uses) < len(s.f.Insts) {
		s.uses = append(s.uses, 0)
	}
}

// usedOnce reports whether a rule that absorbs v is likely to leave it dead.
func (s *simplifier) usedOnce(v ir.Value) bool {
	return int(v) >= len(s.uses) || s.uses[v] <= 1
}

// compute makes an instruction on behalf of the one being visited, and simplifies it in turn.
func (s *simplifier) compute(op ir.Op, t ir.Type, aux uint8, x, y ir.Value) ir.Value {
	v := s.f.Blank()
	in := &s.f.Insts[v]
	in.Op, in.Type, in.Aux, in.Args[0], in.Args[1], in.Origin = op, t, aux, x, y, s.f.Insts[s.visiting].Origin
	return s.visit(v)
}

func (s *simplifier) unary(op ir.Op, t ir.Type, x ir.Value) ir.Value {
	return s.compute(op, t, 0, x, ir.None)
}

func (s *simplifier) binary(op ir.Op, x, y ir.Value) ir.Value {
	return s.compute(op, s.f.Insts[x].Type, 0, x, y)
}

func (s *simplifier) withConst(op ir.Op, x ir.Value, c int64) ir.Value {
	return s.binary(op, x, s.f.Const(s.f.Insts[x].Type, c))
}

func (s *simplifier) compare(c ir.Cond, x, y ir.Value) ir.Value {
	return s.compute(ir.OpCompare, ir.I32, uint8(c), x, y)
}

func (s *simplifier) signExtend(t ir.Type, bytes uint8, x ir.Value) ir.Value {
	return s.compute(ir.OpSignExtend, t, bytes, x, ir.None)
}

// foldEffect simplifies an instruction that has no value, in place.
func (s *simplifier) foldEffect(in *ir.Inst) {
	switch in.Op {
	case ir.OpStore:
		stored := s.lowBits(in.Args[1], 8*int64(in.Aux)) // That may move the instruction.
		s.f.Insts[s.visiting].Args[1] = stored
	case ir.OpStoreContext:
		s.dropOverwritten(in)
	case ir.OpBranch:
		if zero, ok := s.conditions.isZero(s.f, in.Args[0]); ok {
			s.cutEdges = true
			keepSuccessor(&s.f.Blocks[s.block], in, int(truth(zero)))
		}
	case ir.OpSwitch:
		if c, ok := s.f.IntConst(in.Args[0]); ok {
			s.cutEdges = true
			keepSuccessor(&s.f.Blocks[s.block], in, successorFor(s.f, in, c))
		}
	}
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
