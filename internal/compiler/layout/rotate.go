package layout

import "slices"

// maxRotated is the number of blocks in the longest loop that is rotated.
const maxRotated = 16

// rotateLoops spares short loops a jump in each turn. Where the last block only jumps back, and the one before may leave the loop,
// the last goes first. The jump is then on the way in.
func (l *Layout) rotateLoops() {
	f := l.f
	for i := 1; i < len(l.Code)-1; i++ {
		latch := l.Code[i]
		succs := f.Blocks[latch].Succs
		if len(succs) != 1 || !l.Edges[succs[0]].Back || !l.fallsInto(l.Code[i-1], l.Code[i+1]) {
			continue
		}
		loop := l.Code[max(i-maxRotated, 0) : i+1]
		if header := slices.Index(loop, f.Edges[succs[0]].To); header >= 0 {
			copy(loop[header+1:], loop[header:])
			loop[header] = latch
		}
	}
}
