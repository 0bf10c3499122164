package instrument

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// locals tracks which locals may have changed since the last site, as only those need storing.
// Translation gives the parameters and the locals the first variables, in order.
type locals struct {
	// The variables from first up to end are recorded, at these places in the frame.
	first, end ir.Var
	kinds      []wasm.Kind
	places     []int32

	// atStart lists, for each block, those that may have changed when it starts.
	atStart scratch.Lists[ir.Block, ir.Var]
	changed []ir.Var
	// atOnce is set if they are stored where they change instead.
	atOnce bool

	// setLast lists, for each variable, the blocks that set it after their last site.
	setLast scratch.Lists[ir.Var, ir.Block]
	hasSite []bool
	marks   []ir.Var // by block: one more than the last variable that reached it
}

// findChangedLocals follows each local from where it is set to the next sites. The cost is, for
// each, the number of blocks on the way. Past a budget, locals are stored as soon as they are set.
func (p *Recorder) findChangedLocals() {
	f, l := p.f, &p.locals
	l.atStart.Reset(len(f.Blocks))
	l.atOnce = false
	if !p.plan.Locals {
		return
	}
	shape := p.plan.shape(p.plan.funcs[f.Index].all)
	l.first, l.end, l.kinds, l.places = ir.Var(shape.Args), ir.Var(len(shape.Values)), shape.Values, l.places[:0]
	place := int32(-abi.StandardHeaderSize)
	for _, kind := range l.kinds {
		place -= image.RecordedSize(kind)
		l.places = append(l.places, place)
	}

	l.setLast.Reset(int(l.end))
	l.hasSite, l.marks = scratch.Zeroed(l.hasSite, len(f.Blocks)), scratch.Zeroed(l.marks, len(f.Blocks))
	for _, b := range f.Layout {
		for _, v := range slices.Backward(f.Blocks[b].Insts) {
			in := &f.Insts[v]
			l.hasSite[b] = p.isSite(in)
			if l.hasSite[b] {
				break
			}
			if l.isSetBy(in) {
				l.setLast.Push(ir.Var(in.Imm), b)
			}
		}
	}
	// A store costs the rest of the compiler far more than a step here does.
	const storeCost = 64
	budget := f.Budget()
	for v := l.first; v < l.end; v++ {
		f.Meter.Poll()
		l.atOnce = budget < 0
		if l.atOnce {
			l.atStart.Reset(len(f.Blocks))
			return
		}
		for p.work = slices.AppendSeq(p.work[:0], l.setLast.All(v)); len(p.work) > 0; {
			for _, e := range f.Blocks[p.pop()].Succs {
				budget--
				to := f.Edges[e].To
				if l.marks[to] == v+1 {
					continue
				}
				l.marks[to] = v + 1
				if l.hasSite[to] {
					f.Meter.Charge(2 * ir.OperandBytes)
					l.atStart.Push(to, v)
					budget -= storeCost
				} else {
					p.work = append(p.work, to)
				}
			}
		}
	}
}

func (l *locals) isSetBy(in *ir.Inst) bool {
	return in.Op == ir.OpSetVar && l.first <= ir.Var(in.Imm) && ir.Var(in.Imm) < l.end
}

func (l *locals) enter(b ir.Block) {
	l.changed = slices.AppendSeq(l.changed[:0], l.atStart.All(b))
}

func (l *locals) see(in *ir.Inst) {
	if l.isSetBy(in) {
		l.changed = append(l.changed, ir.Var(in.Imm))
	}
}

// zeroLocals records the locals as they are on entry, in as few stores as it can.
func (p *Recorder) zeroLocals() {
	own := &p.plan.funcs[p.f.Index]
	top, bottom := -p.plan.size(own.args), -p.plan.size(own.all)
	for _, t := range [...]ir.Type{ir.V128, ir.I64, ir.I32} {
		for size := int32(t.Size()); top-size >= bottom; top -= size {
			p.store(ir.OpStoreRecord, top-size, t.Size(), p.f.Const(t, 0))
		}
	}
}

func (p *Recorder) storeLocals() {
	l := &p.locals
	slices.Sort(l.changed)
	for _, v := range slices.Compact(l.changed) {
		p.storeValue(ir.OpStoreRecord, l.places[v], l.kinds[v], p.emit(ir.Inst{Op: ir.OpGetVar, Type: p.f.Vars[v], Imm: int64(v)}))
	}
	l.changed = l.changed[:0]
}
