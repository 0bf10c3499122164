package trace

import (
	"slices"

	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// A piece is some native frames, the first of which has the given number, and how often they repeat.
// A stack is a list of pieces. Frames whose numbers are in none are omitted.
type piece struct {
	number  int
	native  [][]Frame
	repeats int
}

func (p piece) end() int { return p.number + len(p.native)*(p.repeats+1) }

func splitNative(frames []Frame) [][]Frame {
	return syntax.Split(frames, func(f *Frame) bool { return f.Inlined == NotInlined })
}

// pieces folds the stack's frames, and returns the number of native frames that it stands for.
// It passes over a Gap that does not fit them.
func (t *Thread) pieces() (pieces []piece, total int) {
	native := splitNative(t.Frames)
	for _, gap := range t.Gaps {
		before := gap.First - total
		if before < 0 || before > len(native) || gap.Count <= 0 || gap.First+gap.Count < 0 {
			continue
		}
		run := native[:before]
		if length := gap.Cycle; 0 < length && length <= before && gap.Count%length == 0 {
			cycle := piece{gap.First - length, run[before-length:], gap.Count / length}
			for run = run[:before-length]; endsWith(run, cycle.native); run = run[:len(run)-length] {
				cycle.number -= length
				cycle.repeats++
			}
			pieces = append(appendFolded(pieces, total, run), cycle)
		} else {
			pieces = appendFolded(pieces, total, run)
		}
		native, total = native[before:], gap.First+gap.Count
	}
	return appendFolded(pieces, total, native), total + len(native)
}

func endsWith(run, cycle [][]Frame) bool {
	return len(run) >= len(cycle) && slices.EqualFunc(run[len(run)-len(cycle):], cycle, slices.Equal)
}

func appendFolded(pieces []piece, number int, native [][]Frame) []piece {
	equal := func(i, j int) bool { return slices.Equal(native[i], native[j]) }
	for start := 0; start < len(native); {
		p := fold.Next(start, len(native), equal)
		pieces, start = append(pieces, piece{number + start, native[start : start+p.Length], p.Repeats}), p.End()
	}
	return pieces
}

// shown counts the native frames that pieces print.
func shown(pieces []piece) (n int) {
	for _, p := range pieces {
		n += len(p.native)
	}
	return n
}

// ends returns the pieces, or parts of them, that show the first and the last of their frames, most in all.
func ends(pieces []piece, most int) []piece {
	if shown(pieces) <= most {
		return pieces
	}
	var head, tail []piece
	for i, left := 0, most-most/2; left > 0; i++ {
		p := pieces[i]
		if len(p.native) > left {
			p = piece{p.number, p.native[:left], 0}
		}
		head, left = append(head, p), left-len(p.native)
	}
	for i, left := len(pieces)-1, most/2; left > 0; i-- {
		p := pieces[i]
		if len(p.native) > left {
			p = piece{p.end() - left, p.native[len(p.native)-left:], 0}
		}
		tail, left = append(tail, p), left-len(p.native)
	}
	slices.Reverse(tail)
	return append(head, tail...)
}

// withPieces is the inverse of pieces.
func (t Thread) withPieces(pieces []piece, total int) Thread {
	for _, gap := range t.Gaps {
		t.Omitted -= gap.Count
	}
	t.Frames, t.Gaps, t.Omitted = nil, nil, max(t.Omitted, 0)
	next := 0
	skipTo := func(number, cycle int) {
		if number > next {
			t.Gaps, t.Omitted = append(t.Gaps, Gap{next, number - next, cycle}), t.Omitted+number-next
			next = number
		}
	}
	for _, p := range pieces {
		skipTo(p.number, 0)
		for range min(p.repeats+1, fold.Copies) {
			t.Frames, next = append(t.Frames, slices.Concat(p.native...)...), next+len(p.native)
		}
		skipTo(p.end(), len(p.native))
	}
	skipTo(total, 0)
	return t
}
