package exec

import (
	"cmp"
	"iter"
)

// A guest can ask the runtime for work that takes seconds: a copy of gigabytes, or a collection. Such
// work goes in steps, between which Go can preempt it and the call can end.

// stride is the most items that one step copies or fills.
const stride = 32 << 10

// Pause comes between two steps, and reports whether the rest must be left undone. The thread is then
// spent. Work that the host has asked for itself always finishes.
// It is not inlined, because its check of the stack is where Go preempts.
//
//go:noinline
func (t *Thread) Pause() (stop bool) {
	if !t.stoppable || !t.attention.Load() && t.call.ctx.Err() == nil {
		return false
	}
	if cause := t.interruption(); cause != nil {
		t.spend(cause)
		return true
	}
	t.watch()
	return false
}

// Stoppably does work of a guest's that is in no service. Its error is for Fail.
func (t *Thread) Stoppably(work func() error) error {
	t.stoppable = true
	err := work()
	t.stoppable = false
	return cmp.Or(t.spent, err)
}

// Steps cuts count items into pieces, and yields the start and the end of each until the work must stop.
func (t *Thread) Steps(count int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < count; start += stride {
			if start != 0 && t.Pause() || !yield(start, min(start+stride, count)) {
				return
			}
		}
	}
}

// Copy is copy for slices of the same length. If they overlap and dst is the later, backwards must be set.
func Copy[T any](t *Thread, dst, src []T, backwards bool) {
	for start, end := range t.Steps(len(src)) {
		if backwards {
			start, end = len(src)-end, len(src)-start
		}
		copy(dst[start:end], src[start:end])
	}
}

// Fill sets every byte to a value.
func Fill(t *Thread, bytes []byte, value byte) {
	for start, end := range t.Steps(len(bytes)) {
		switch step := bytes[start:end]; {
		case value == 0:
			clear(step)
		case start > 0:
			copy(step, bytes)
		default:
			step[0] = value
			for done := 1; done < len(step); done *= 2 {
				copy(step[done:], step[:done])
			}
		}
	}
}
