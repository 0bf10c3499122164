package heap

import (
	"errors"
	"iter"
)

// Go cannot preempt a copy or a clear, nor any loop under GODEBUG=asyncpreemptoff=1, and a guest must
// stop when its time is up. So all that can take long goes in steps, with a call of Options.Pause between them.
//
// Work that is told to stop is left as it is where that does no harm: marking, and the filling or
// copying of an array. The two parts of a collection that move objects are only put off, until Settle.

const (
	// stride is about the most bytes that one step handles.
	stride = 256 << 10
	// tableStride is how much of the heap a step covers if it touches only the bitmap or the targets.
	tableStride = stride / maskSize * maskSpan
)

// ErrStopped says that Options.Pause has ended an operation. Nothing may collect afterwards.
var ErrStopped = errors.New("the heap's work was stopped")

// pause reports whether the work in progress must stop.
func (h *Heap) pause() bool {
	if h.options.Pause == nil || !h.options.Pause() {
		return false
	}
	h.spoiled = true
	return true
}

// steps cuts size bytes into pieces of at most unit, and yields the offset and the size of each until
// the work must stop.
func (h *Heap) steps(size, unit uint32) iter.Seq2[uint32, uint32] {
	return func(yield func(uint32, uint32) bool) {
		for done := uint32(0); done < size; {
			n := min(size-done, unit)
			if done != 0 && h.pause() || !yield(done, n) {
				return
			}
			done += n
		}
	}
}

// complete calls step until that reports the work done. If it must stop first, Settle does the rest.
func (h *Heap) complete(step func(*Heap) (done bool)) error {
	for !step(h) {
		if h.pause() {
			h.unfinished = step
			return ErrStopped
		}
	}
	return nil
}

// Settle must precede any use of an object once ErrStopped has been returned.
func (h *Heap) Settle() {
	if step := h.unfinished; step != nil {
		h.unfinished = nil
		for !step(h) {
			h.pause()
		}
	}
}

// move copies size bytes, which may overlap.
func (h *Heap) move(to, from, size uint32) {
	for at, n := range h.steps(size, stride) {
		if to > from {
			at = size - at - n
		}
		copy(h.base.bytes(to+at, n), h.base.bytes(from+at, n))
	}
}

func (h *Heap) clear(a address, from, size uint32) {
	for at, n := range h.steps(size, stride) {
		clear(a.bytes(from+at, n))
	}
}

// repeat fills size bytes with copies of the first unit bytes among them. The unit is a power of two.
func (h *Heap) repeat(from, unit, size uint32) {
	first := h.base.bytes(from, min(size, stride))
	for done := int(unit); done < len(first); {
		done += copy(first[done:], first[:done])
	}
	for at, n := range h.steps(size, stride) {
		if at != 0 {
			copy(h.base.bytes(from+at, n), first)
		}
	}
}
