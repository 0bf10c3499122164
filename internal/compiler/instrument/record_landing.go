package instrument

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// addLandings puts a block before each handler that does what an exception has skipped: the end of
// an import's wrapping, and stopping the clocks of the calls that it has left. The caller relinks.
func (p *Recorder) addLandings() {
	if !p.plan.Values && !p.plan.CallCounts {
		return
	}
	f := p.f
	p.landings = scratch.Filled(p.landings, len(f.Blocks), ir.NoBlock)
	for _, b := range f.Layout {
		if f.Terminator(b).Op != ir.OpCatch {
			continue
		}
		handler := f.Succ(b, 1)
		if p.landings[handler] == ir.NoBlock {
			p.origin, p.landings[handler] = f.Terminator(b).Origin, p.newColdBlock()
			p.block = p.landings[handler]
			if p.plan.Values {
				p.store(ir.OpStoreRecord, abi.RecordImportShape, 4, f.Const(ir.I32, 0))
			}
			if p.plan.CallCounts {
				p.stopAbandonedClocks()
			}
			p.jump(handler)
		}
		f.Edges[f.Blocks[b].Succs[1]].To = p.landings[handler]
	}
}

func (p *Recorder) newColdBlock() ir.Block {
	b := p.f.NewBlock()
	p.f.Blocks[b].Cold, p.f.Layout = true, append(p.f.Layout, b)
	return b
}

func (p *Recorder) jump(to ir.Block) {
	p.emit(ir.Inst{Op: ir.OpJump})
	p.f.Connect(p.block, to)
}
