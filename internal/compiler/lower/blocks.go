package lower

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

func (s *Selector) describeEdges(b ir.Block) {
	f, out := s.Source, s.Out
	block := &out.Blocks[s.blockIDs[b]]
	block.Freq, block.Succs.Start = s.l.Blocks[b].Freq, int32(len(out.Edges))
	if b != ir.Entry && len(f.Blocks[b].Params) > 0 {
		block.Params = s.list(f.Blocks[b].Params)
	}
	f.Meter.Charge(regalloc.EdgeBytes * len(f.Blocks[b].Succs))
	ends := f.Terminator(b).Op
	mayFall := ends != ir.OpSwitch
	for _, e := range f.Blocks[b].Succs {
		to := f.Edges[e].To
		falls := mayFall && s.ranks[to] == s.ranks[b]+1
		mayFall = mayFall && !falls
		edge := scratch.Add(&out.Edges)
		edge.From, edge.To, edge.Freq, edge.Falls = s.blockIDs[b], s.blockIDs[to], s.l.Edges[e].Freq, falls
		edge.Leaves = s.l.Edges[e].Exit || s.l.Blocks[to].Cold && !s.l.Blocks[b].Cold
		if args := f.Edges[e].Args; len(args) > 0 {
			edge.Args = s.list(args)
		}
	}
	block.Succs.End = int32(len(out.Edges))
	if ends == ir.OpCatch {
		last := &out.Edges[len(out.Edges)-1]
		last.Unwinds, last.Falls, last.Leaves = true, false, true
	}
}

func (s *Selector) list(values []ir.Value) regalloc.Span {
	start, vregs := int32(len(s.Out.Values)), len(s.Out.VRegs)
	for _, v := range values {
		s.Out.Values = append(s.Out.Values, s.Reg(v))
	}
	s.Source.Meter.Charge(regalloc.ValueBytes*len(values) + vregBytes*(len(s.Out.VRegs)-vregs))
	return regalloc.Span{Start: start, End: int32(len(s.Out.Values))}
}

func (s *Selector) describeLoops() {
	blocks := s.Out.Blocks
	for id, b := range slices.Backward(s.l.Order) {
		end, loop := regalloc.BlockID(id+1), s.l.Blocks[b].Loop
		if loop == b {
			blocks[id].LoopEnd = max(blocks[id].LoopEnd, end)
			end, loop = blocks[id].LoopEnd, s.l.Blocks[b].Outer
		}
		if loop != ir.NoBlock {
			header := &blocks[s.blockIDs[loop]]
			header.LoopEnd = max(header.LoopEnd, end)
		}
	}
}
