package lower

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// moment counts what comes before an instruction in the function. The start of a block counts
// as a call, a call as a write, and a write as an access.
type moment struct{ calls, writes, accesses int32 }

type valueState struct {
	vreg regalloc.VReg
	uses int32
	moment
	// addressUses counts the accesses that use it as their whole address, and termUses the additions of it that are near.
	addressUses, termUses int32
	// absorbed marks a load that a root makes itself. It still needs code if it is then asked for, as
	// its one user may be both absorbed by that root and computed for another.
	absorbed bool
}

// survey counts the uses of each value, and places each instruction among the calls, writes and accesses.
func (s *Selector) survey() {
	f := s.Source
	s.values = scratch.Zeroed(s.values, len(f.Insts))
	s.blockIDs, s.ranks = scratch.Resized(s.blockIDs, len(f.Blocks)), scratch.Resized(s.ranks, len(f.Blocks))
	var now moment
	s.size = 0
	for id, b := range s.l.Order {
		s.blockIDs[b] = regalloc.BlockID(id)
		s.size += len(f.Blocks[b].Insts)
		now = s.surveyBlock(&f.Blocks[b], moment{now.calls + 1, now.writes + 1, now.accesses + 1})
	}
	s.values[ir.None] = valueState{}
	if f.Racy {
		s.findUsers()
	}
	s.Out.CodeOrder = s.Out.CodeOrder[:0]
	for rank, b := range s.l.Code {
		s.ranks[b] = int32(rank)
		s.Out.CodeOrder = append(s.Out.CodeOrder, s.blockIDs[b])
	}
}

// surveyBlock resolves and counts the uses in a block, and returns the moment at its end.
func (s *Selector) surveyBlock(data *ir.BlockData, now moment) moment {
	f, values := s.Source, s.values
	for _, v := range data.Insts {
		in := &f.Insts[v]
		values[v].moment = now
		if in.Op.TakesList() || in.Args[2] != ir.None {
			s.countUses(f.Args(v))
			now.calls += count(in.Op == ir.OpCall)
		} else {
			// This counts rather than branches, since the kind of the next instruction is hard to predict.
			in.Args[0], in.Args[1] = f.Resolve(in.Args[0]), f.Resolve(in.Args[1])
			x, y, adds := &values[in.Args[0]], &values[in.Args[1]], count(in.Op == ir.OpAdd)
			x.uses, x.termUses = x.uses+1, x.termUses+adds&count(x.calls == now.calls)
			y.uses, y.termUses = y.uses+1, y.termUses+adds&count(y.calls == now.calls)
		}
		accesses := count(in.IsAccess())
		if !in.Op.TakesList() {
			values[in.Args[0]].addressUses += accesses & count(in.Offset() == 0)
		}
		now.writes += count(in.Writes())
		now.accesses += accesses | count(in.HasEffect())
	}
	if len(data.Params) > 0 {
		for _, e := range data.Preds {
			s.countUses(f.Edges[e].Args)
		}
	}
	return now
}

func count(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func (s *Selector) countUses(operands []ir.Value) {
	for i, v := range operands {
		operands[i] = s.Source.Resolve(v)
		s.values[operands[i]].uses++
	}
}
