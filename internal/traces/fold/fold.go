// Package fold finds the cycles in a stack. It knows frames only by their numbers, so the runtime can
// fold them before it looks any up.
package fold

import "slices"

const (
	// MaxShown is the most native frames that any form of a trace shows. No more fit in its size.
	MaxShown = 1024
	// Copies is how often a trace's list of frames holds a cycle whose other repeats it leaves out. With
	// two, a reader that knows nothing of gaps still sees a recursion.
	Copies = 2

	// maxPeriod is the longest cycle that is folded. It bounds the cost of folding at that many
	// comparisons a frame.
	maxPeriod = 64
	// minFolded is the fewest frames that a fold must hide to be worth its line.
	minFolded = 4
)

// A Piece is Length frames from Start, followed by that many Repeats of them.
type Piece struct {
	Start, Length, Repeats int
}

// End returns the number of the frame that follows the last repeat.
func (p Piece) End() int { return p.Start + p.Length*(p.Repeats+1) }

// Next returns the piece that starts at start, and ends by end. It is the cycle that covers most, and
// of those the shortest, or else one frame.
func Next(start, end int, equal func(i, j int) bool) Piece {
	best := Piece{Start: start, Length: 1}
	for period := 1; period <= maxPeriod && start+2*period <= end; period++ {
		if best.End()-start >= 2*maxPeriod {
			break // a run this long cannot also have a longer period that reaches further
		}
		same := 0
		for start+period+same < end && equal(start+same, start+period+same) {
			same++
		}
		p := Piece{start, period, same / period}
		if p.Repeats*period >= minFolded && p.End() > best.End() {
			best = p
		}
	}
	return best
}

// Ends folds n frames. If the pieces would show more than most, it returns about half as many for each
// end, and does not look at the frames between.
func Ends(n, most int, equal func(i, j int) bool) []Piece {
	head, folded := take(n, most, equal)
	if folded == n {
		return head
	}
	head, folded = take(n, most/2, equal)
	tail, _ := take(n-folded, most/2, func(i, j int) bool { return equal(n-1-i, n-1-j) })
	for _, p := range slices.Backward(tail) {
		p.Start = n - p.End()
		head = append(head, p)
	}
	return head
}

// take folds the first of n frames, until its pieces show most of them.
func take(n, most int, equal func(i, j int) bool) (pieces []Piece, folded int) {
	for shown := 0; folded < n && shown < most; {
		p := Next(folded, n, equal)
		pieces, folded, shown = append(pieces, p), p.End(), shown+p.Length
	}
	return pieces, folded
}
