package layout

import "github.com/pithwasm/pith/internal/compiler/ir"

// maxNearInsts is enough for a call that reports the failure.
const maxNearInsts = 6

// moveCold takes the cold blocks to the end of Code. A short one that only fails stays within the reach of a short jump: it goes
// in the first gap after a branch to it, which is a place that no code falls through.
func (l *Layout) moveCold() {
	f := l.f
	l.work, l.Code = append(l.work[:0], l.Code...), l.Code[:0]
	l.near = l.near[:0]
	previous := ir.NoBlock
	place := func(b ir.Block) {
		if len(l.near) > 0 && !l.fallsInto(previous, b) {
			l.Code, l.near = append(l.Code, l.near...), l.near[:0]
		}
		l.Code, previous, l.Blocks[b].placed = append(l.Code, b), b, true
		for _, e := range f.Blocks[b].Succs {
			if to := f.Edges[e].To; l.staysNear(b, to) {
				l.near, l.Blocks[to].placed = append(l.near, to), true
			}
		}
	}
	for _, cold := range [...]bool{false, true} {
		for _, b := range l.work {
			if info := &l.Blocks[b]; info.Cold == cold && !info.placed {
				place(b)
			}
		}
	}
	l.Code = append(l.Code, l.near...)
}

func (l *Layout) fallsInto(from, to ir.Block) bool {
	for _, e := range l.f.Blocks[from].Succs {
		if l.f.Edges[e].To == to {
			return l.f.Terminator(from).Op != ir.OpSwitch
		}
	}
	return false
}

func (l *Layout) staysNear(from, b ir.Block) bool {
	info := &l.Blocks[b]
	return info.Cold && !info.placed && !l.Blocks[from].Cold && len(l.f.Blocks[b].Succs) == 0 && len(l.f.Blocks[b].Insts) <= maxNearInsts
}
