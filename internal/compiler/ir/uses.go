package ir

import "github.com/pithwasm/pith/internal/compiler/scratch"

// A walk over instructions spends its time on mispredicted branches, so those here do not ask whether an operand is
// missing or has been replaced. None stands for itself, as does a value that is still in place.

// Replace makes v stand for with. Its users are not updated: they call Resolve.
func (f *Func) Replace(v, with Value) {
	f.Insts[v].Op, f.standsFor[v] = OpAlias, with
}

// Resolve returns the value that v stands for.
func (f *Func) Resolve(v Value) Value {
	for {
		next := f.standsFor[v]
		after := f.standsFor[next]
		if after == next {
			return next
		}
		f.standsFor[v], v = after, after // That halves a chain.
	}
}

// ResolveAll replaces each of values with what it stands for.
func (f *Func) ResolveAll(values []Value) {
	for i, v := range values {
		values[i] = f.Resolve(v)
	}
}

// ResolveArgs does so for the operands of an instruction.
func (f *Func) ResolveArgs(in *Inst) {
	if in.Op.TakesList() {
		f.ResolveAll(f.lists[in.Args[0]:in.Args[1]])
		return
	}
	in.Args[0], in.Args[1] = f.Resolve(in.Args[0]), f.Resolve(in.Args[1])
	if in.Args[2] != None {
		in.Args[2] = f.Resolve(in.Args[2])
	}
}

// CountUses resolves every operand and argument, and returns how often each value is one, in the
// storage of counts. Blocks with parameters must know their predecessors.
func (f *Func) CountUses(counts []int32) []int32 {
	counts = scratch.Zeroed(counts, len(f.Insts))
	count := func(operand *Value) {
		v := f.Resolve(*operand)
		*operand = v
		counts[v]++
	}
	countAll := func(values []Value) {
		for i := range values {
			count(&values[i])
		}
	}
	for _, b := range f.Layout {
		data := &f.Blocks[b]
		for _, v := range data.Insts {
			in := &f.Insts[v]
			if in.Op.TakesList() {
				countAll(f.lists[in.Args[0]:in.Args[1]])
				continue
			}
			count(&in.Args[0])
			count(&in.Args[1])
			if in.Args[2] != None {
				count(&in.Args[2])
			}
		}
		if len(data.Params) > 0 {
			for _, e := range data.Preds {
				countAll(f.Edges[e].Args)
			}
		}
	}
	counts[None] = 0
	return counts
}
