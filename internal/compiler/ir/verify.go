package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Verify checks the invariants that every pass may assume, and describes the first that f breaks:
// the blocks are reachable and end in one terminator each, the edges agree with their ends, every
// operand is defined before its use on all paths, the types fit, and every instruction has an
// origin.
func Verify(f *Func) error {
	v := verifier{f: f, home: make([]Block, len(f.Insts)), place: make([]int32, len(f.Insts))}
	for _, step := range []func() error{v.graph, v.definitions, v.uses} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

type verifier struct {
	f     *Func
	dom   Dominators
	home  []Block // by value
	place []int32 // by value: one for a parameter, then counting up through its block; zero if undefined

	typeList []Type
}

func (v *verifier) errorf(b Block, format string, args ...any) error {
	return fmt.Errorf("b%d: %s", slices.Index(v.f.Layout, b), fmt.Sprintf(format, args...))
}

func (v *verifier) graph() error {
	f := v.f
	if f.Layout[0] != Entry || len(f.Blocks[Entry].Preds) > 0 {
		return errors.New("the entry block is not first, or has a predecessor")
	}
	listed := make([]bool, len(f.Blocks))
	ends := make([]int, len(f.Edges)) // one for its source's list, two for its target's
	for _, b := range f.Layout {
		if listed[b] {
			return v.errorf(b, "is laid out twice")
		}
		listed[b] = true
		for _, e := range f.Blocks[b].Succs {
			ends[e]++
			if f.Edges[e].From != b {
				return v.errorf(b, "has a successor edge that starts elsewhere")
			}
		}
		for _, e := range f.Blocks[b].Preds {
			ends[e] += 2
			if f.Edges[e].To != b {
				return v.errorf(b, "has a predecessor edge that ends elsewhere")
			}
		}
	}
	for e, n := range ends {
		if n != 0 && n != 3 {
			return v.errorf(f.Edges[e].From, "has an edge that is not listed once at each end")
		}
	}
	v.dom.search.Run(f)
	if len(v.dom.search.Preorder) != len(f.Layout) {
		return errors.New("a block is unreachable")
	}
	v.dom.Compute(f)
	return nil
}

func (v *verifier) definitions() error {
	for _, b := range v.f.Layout {
		data := &v.f.Blocks[b]
		if len(data.Insts) == 0 {
			return v.errorf(b, "is empty")
		}
		for i, x := range slices.Concat(data.Params, data.Insts) {
			op, i := v.f.Insts[x].Op, i-len(data.Params)
			switch {
			case v.place[x] != 0:
				return v.errorf(b, "%s is defined twice", op)
			case (op == OpParam) != (i < 0), op == OpConst, op == OpAlias, op == OpInvalid:
				return v.errorf(b, "%s is out of place", op)
			case op.Terminates() != (i == len(data.Insts)-1):
				return v.errorf(b, "does not end at its first terminator")
			}
			v.home[x], v.place[x] = b, int32(max(i+2, 1))
		}
	}
	return nil
}

func (v *verifier) uses() error {
	f := v.f
	for _, b := range f.Layout {
		data := &f.Blocks[b]
		for i, x := range data.Insts {
			in := &f.Insts[x]
			if !v.available(f.Args(x), b, v.place[x]) {
				return v.errorf(b, "an operand of %s is not defined on every path", in.Op)
			}
			if !v.wellTyped(x, len(data.Succs)) {
				return v.errorf(b, "the operands or successors of %s do not fit it", in.Op)
			}
			if in.Flags&Ordered != 0 && !in.IsAccess() {
				return v.errorf(b, "%s is ordered, but is no access", in.Op)
			}
			if in.Origin.Offset == 0 || int(in.Origin.Inline) > len(f.Inlines) {
				return v.errorf(b, "%s has no origin", in.Op)
			}
			if in.Op == OpResult && !v.followsCall(data.Insts[:i], in) {
				return v.errorf(b, "result %d does not follow its call", in.Imm)
			}
		}
		for _, e := range data.Succs {
			edge := &f.Edges[e]
			if !v.available(edge.Args, b, int32(len(data.Insts)+2)) {
				return v.errorf(b, "an argument is not defined on every path")
			}
			if !slices.EqualFunc(edge.Args, f.Blocks[edge.To].Params, v.sameType) {
				return v.errorf(b, "passes arguments that do not fit the parameters")
			}
		}
	}
	return nil
}

func (v *verifier) followsCall(before []Value, result *Inst) bool {
	at := len(before) - 1 - int(result.Imm)
	return at >= 0 && before[at] == result.Args[0] && v.f.Insts[before[at]].Op == OpCall
}

func (v *verifier) available(values []Value, b Block, place int32) bool {
	for _, x := range values {
		x = v.f.Resolve(x)
		switch {
		case v.f.Insts[x].Op == OpConst:
		case v.place[x] == 0, !v.dom.Dominates(v.home[x], b), v.home[x] == b && v.place[x] >= place:
			return false
		}
	}
	return true
}

func (v *verifier) sameType(x, y Value) bool { return v.f.Insts[x].Type == v.f.Insts[y].Type }

// types returns a list that is good until the next call.
func (v *verifier) types(values []Value) []Type {
	v.typeList = v.typeList[:0]
	for _, x := range values {
		v.typeList = append(v.typeList, v.f.Insts[x].Type)
	}
	return v.typeList
}
