package trace

import "slices"

const (
	// maxPeriod is the longest cycle of native frames that is folded. It bounds the cost of
	// folding at that many comparisons a frame.
	maxPeriod = 64
	// minFolded is the fewest frames that a fold must hide to be worth its line.
	minFolded = 4
	// overflowEnd is how many pieces are shown of each end of a stack overflow.
	overflowEnd = 64
)

// piece is the native frames from start up to start+length, followed by that many repeats of them.
type piece struct {
	start, length, repeats int
}

func (p piece) end() int { return p.start + p.length*(p.repeats+1) }

// fold divides native frames into pieces. At each frame it takes the cycle that covers most, and
// of those the shortest.
func fold(native [][]Frame) []piece {
	var pieces []piece
	for i := 0; i < len(native); {
		best := piece{start: i, length: 1}
		for period := 1; period <= maxPeriod && i+2*period <= len(native); period++ {
			if best.end()-i >= 2*maxPeriod {
				break // a run this long cannot also have a longer period that reaches further
			}
			same := 0
			for i+period+same < len(native) && slices.Equal(native[i+same], native[i+period+same]) {
				same++
			}
			p := piece{i, period, same / period}
			if p.repeats*period >= minFolded && p.end() > best.end() {
				best = p
			}
		}
		pieces = append(pieces, best)
		i = best.end()
	}
	return pieces
}
