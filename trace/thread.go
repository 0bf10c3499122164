package trace

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// A Thread is the stack of one of a program's threads.
type Thread struct {
	ID uint32 `json:"id"`
	// SameStack has the IDs of more threads that have this stack. It is set by what shortens a trace, or reads its text.
	SameStack []uint32 `json:"same_stack,omitempty"`
	// Frames, Omitted and Gaps are as in a [Trace].
	Frames  []Frame `json:"frames"`
	Omitted int     `json:"omitted,omitempty"`
	Gaps    []Gap   `json:"gaps,omitempty"`
}

const (
	// maxStacks is more distinct stacks than fit in any form of a trace.
	maxStacks = 512
	// fewestOfThread is how many native frames it takes to see more than how a thread has started, and how it waits.
	fewestOfThread = 8
)

// stack returns the trace's first stack.
func (t *Trace) stack() Thread {
	first := Thread{Frames: t.Frames, Omitted: t.Omitted, Gaps: t.Gaps}
	if t.Thread != nil {
		first.ID = *t.Thread
	}
	return first
}

func (t *Trace) setStack(first Thread) {
	t.Frames, t.Omitted, t.Gaps = first.Frames, first.Omitted, first.Gaps
}

func countThreads(stacks []Thread) (n int) {
	for i := range stacks {
		n += 1 + len(stacks[i].SameStack)
	}
	return n
}

// appendStacks appends the text of each stack. In a program with threads, a line before each says whose it is.
func (t *Trace) appendStacks(b []byte) []byte {
	first, omitted := t.stack(), max(t.OmittedThreads, 0)
	more := countThreads(t.OtherThreads) + omitted
	if t.Thread != nil || more > 0 {
		b = first.appendHeading(b, "", more)
	}
	b = first.appendFrames(b)
	for i := range t.OtherThreads {
		other := &t.OtherThreads[i]
		more -= 1 + len(other.SameStack)
		b = other.appendFrames(other.appendHeading(b, " "+syntax.OtherTag, more))
	}
	if omitted > 0 {
		b = syntax.AppendOmittedThreads(append(b, indent...), omitted)
	}
	return b
}

func (t *Thread) appendHeading(b []byte, mark string, more int) []byte {
	ids := append([]uint32{t.ID}, t.SameStack...)
	b = syntax.AppendThreadWords(append(b, indent...), t.ID, len(ids))
	b = append(syntax.AppendIDs(append(b, syntax.ThreadTag...), ids), mark...)
	if more > 0 {
		b = fmt.Appendf(b, " "+syntax.MoreKey+"=%d", more)
	}
	return append(b, "]\n"...)
}

// distinct returns the first maxStacks stacks that differ, each with all the threads that have it.
func distinct(threads []Thread) (stacks []Thread) {
next:
	for _, t := range threads {
		t.SameStack = slices.Clip(t.SameStack[:min(len(t.SameStack), syntax.MaxAlike-1)])
		for i := range stacks {
			s := &stacks[i]
			if len(s.SameStack)+len(t.SameStack)+2 <= syntax.MaxAlike && slices.Equal(s.Frames, t.Frames) && slices.Equal(s.Gaps, t.Gaps) {
				s.SameStack = append(append(s.SameStack, t.ID), t.SameStack...)
				continue next
			}
		}
		if len(stacks) < maxStacks {
			stacks = append(stacks, t)
		}
	}
	return stacks
}

// fitThreads is fit for a trace that has other threads. If it is too long, the first stack gets up to half of size. The
// others then lose their middles, and only after that are the last of them left out.
func (t Trace) fitThreads(size int, measure func(*Trace) int) Trace {
	stacks, images, threads := distinct(t.OtherThreads), t.Images, countThreads(t.OtherThreads)+max(t.OmittedThreads, 0)
	pieces, totals, depth := make([][]piece, len(stacks)), make([]int, len(stacks)), 0
	for i := range stacks {
		pieces[i], totals[i] = stacks[i].pieces()
		depth = min(max(depth, shown(pieces[i])), fold.MaxShown)
	}
	// with returns t with the first count of the stacks, each with at most depth native frames.
	with := func(count int, b *brevity) Trace {
		short := t
		short.OtherThreads, short.OmittedThreads = nil, threads-countThreads(stacks[:count])
		for i := range count {
			kept := ends(pieces[i], depth)
			if b != nil {
				kept = b.apply(kept)
			}
			short.OtherThreads = append(short.OtherThreads, stacks[i].withPieces(kept, totals[i]))
		}
		return short
	}
	short, first := with(len(stacks), nil), t.stack()
	short.setStack(first.withPieces(first.pieces()))
	if short.mayFit(size) && measure(&short) <= size {
		return short
	}
	depth = min(depth, max(size/len(syntax.FrameTag)/len(stacks), fewestOfThread)) // which bounds the cost of measuring
	t = with(0, nil).fit(size/2, measure)
	for count, b := len(stacks), &brevities[0]; ; {
		short = with(count, b)
		short.Images = images
		short.dropUnusedImages()
		have := measure(&short)
		less := func(n int) int { return min(n*7/8, int(int64(n)*int64(size)/int64(have))) }
		switch {
		case have <= size || count == 0:
			return short
		case depth > fewestOfThread:
			depth = max(less(depth), fewestOfThread)
		case b == &brevities[0]:
			b = &brevities[1]
		default:
			count = max(less(count), count/2)
		}
	}
}
