package vm

import "iter"

// A guest can ask the runtime for work that takes seconds: a copy of gigabytes, or a collection. Such
// work goes in steps, between which Go can preempt it and the call can end.

// stride is the most items that one step copies or fills.
const stride = 32 << 10

// pause comes between two steps, and reports whether the rest must be left undone. The store is then
// spent. Work that the host has asked for itself always finishes.
// It is not inlined, because its check of the stack is where Go preempts.
//
//go:noinline
func (s *Store) pause() (stop bool) {
	if !s.stoppable || !s.attention.Load() && s.call.ctx.Err() == nil {
		return false
	}
	if cause := s.interruption(); cause != nil {
		s.spend(cause)
		return true
	}
	s.watch()
	return false
}

// steps cuts count items into pieces, and yields the start and the end of each until the work must stop.
func (s *Store) steps(count int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < count; start += stride {
			if start != 0 && s.pause() || !yield(start, min(start+stride, count)) {
				return
			}
		}
	}
}

// copyItems is copy for slices of the same length. If they overlap and dst is the later, backwards must be set.
func copyItems[T any](s *Store, dst, src []T, backwards bool) {
	for start, end := range s.steps(len(src)) {
		if backwards {
			start, end = len(src)-end, len(src)-start
		}
		copy(dst[start:end], src[start:end])
	}
}

func (s *Store) fill(elems []uint64, ref uint64) {
	for start, end := range s.steps(len(elems)) {
		for i := start; i < end; i++ {
			elems[i] = ref
		}
	}
}
