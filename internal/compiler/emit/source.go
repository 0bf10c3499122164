package emit

import "github.com/pithwasm/pith/internal/compiler/regalloc"

// EndsSource reports whether a move before the current instruction is the last to need the register that it reads. The
// given moves follow it. A value that is soon moved back counts as needed, since that move is then left out.
func (e *Emitter) EndsSource(move regalloc.Move, moves regalloc.Span) bool {
	const lookahead = 32
	f, r, v := e.Func, move.From.Reg(), move.V
	for i := e.id; i < e.id+lookahead; i++ {
		if i > e.id {
			moves = f.Insts[i].Moves
		}
		for _, m := range f.MovesIn(moves) {
			switch {
			case m.From == r.Loc(), m.To == r.Loc() && (m.Swap || m.V == v):
				return false
			case m.To == r.Loc():
				return true
			}
		}
		written := f.Insts[i].Clobbers.Has(r)
		for _, op := range f.OperandsOf(i) {
			if op.Loc == r.Loc() && op.Role.IsUse() {
				return false
			}
			written = written || op.Loc == r.Loc()
		}
		if written {
			return true
		}
		if block := &f.Blocks[e.flow.block]; i == block.End-1 {
			return !block.LiveOut.Has(r)
		}
	}
	return false
}
