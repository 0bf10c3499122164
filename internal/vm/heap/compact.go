package heap

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
)

// A full collection marks the old generation and slides what is marked down over the rest, in
// order. An object's new place is the count of marked words before it, which a table of running
// totals and one population count give. So objects need no forwarding word, and one pass both
// updates and moves them. The nursery must be empty. The cost is linear in what is reachable, but
// for reading the bitmap.

// full collects the old generation, and keeps memory for extra more bytes.
func (h *Heap) full(extra uint32) error {
	if err := h.mark(); err != nil {
		return err
	}
	end := h.top
	top := h.plan(end)
	if h.pause() {
		return ErrStopped
	}
	h.top = top
	if top != end {
		h.boxes.objects.forward(h)
		h.sampler.objects.forward(h)
		h.visitRoots(forwarding)
		h.visitRoots(untagging)
		h.slide = slide{from: oldStart, to: oldStart, end: end, settled: h.bitmap().find(oldStart, end, ^uint64(0))}
		if err := h.complete((*Heap).slideSome); err != nil {
			return err
		}
	}
	h.clearMarks(oldStart, end)
	if h.options.Stress {
		h.poison(h.top, end-h.top)
	}

	h.stats.Full++
	h.stats.Live, h.boxes.kept = uint64(h.top-oldStart), uint64(len(h.boxes.objects.old))
	h.churn = 0
	h.setThreshold(extra)
	h.shrinkNursery()
	// What will be filled again before the next full collection is not worth giving back.
	h.trim(h.threshold + min(h.youngEnd-h.youngStart, h.top-oldStart))
	return nil
}

// plan fills in the targets, and returns the new top.
func (h *Heap) plan(end uint32) uint32 {
	marks, targets, to := h.bitmap(), h.targets(), uint32(oldStart)
	for at, n := range h.steps(end-oldStart, tableStride) {
		for offset := oldStart + at; offset < oldStart+at+n; offset += maskSpan {
			*targets.word(offset / maskSpan * wordSize) = to
			to += uint32(bits.OnesCount64(*marks.mask(offset))) * wordSize
		}
	}
	return to
}

// forward returns the place to which a marked object moves.
func forward(marks bitmap, targets address, ref uint32) uint32 {
	return *targets.word(ref / maskSpan * wordSize) + uint32(bits.OnesCount64(*marks.mask(ref)&(bitOf(ref)-1)))*wordSize
}

// A slide is the state of the pass that updates and moves each run of marked objects.
type slide struct {
	from, to, end uint32
	// settled is where the first gap is. No object below it moves.
	settled uint32
	// An array that is longer than a stride goes in pieces. arrayEnd is where the last one ends.
	arrayEnd uint32
	hasRefs  bool
}

// slideSome goes on for about a stride.
func (h *Heap) slideSome() (done bool) {
	base, marks, s := h.base, h.bitmap(), &h.slide
	from, to, end := s.from, s.to, s.end
	for first := to; to-first < stride; {
		var stop uint32
		if from < s.arrayEnd {
			stop = from + min(s.arrayEnd-from, stride)
			if s.hasRefs {
				h.updateElements(from, stop, s.settled)
			}
		} else if from = marks.find(from, end, 0); from < end {
			stop = h.update(from, marks.find(from, from+min(end-from, stride), ^uint64(0)), s.settled)
		} else {
			return true
		}
		if to != from {
			copy(base.bytes(to, stop-from), base.bytes(from, stop-from))
		}
		to, from = to+stop-from, stop
	}
	s.from, s.to = from, to
	return false
}

// update forwards the references in the objects that start between object and stop, and returns the
// end of the last, or where its elements start if they are left to slideSome.
func (h *Heap) update(object, stop, settled uint32) uint32 {
	base, types, marks, targets := h.base, h.types, h.bitmap(), h.targets()
	for object < stop {
		s := types.shape(abi.TypeID(*base.word(object)))
		if s.class != smallStruct {
			size := uint32(s.bytes(*base.word(object + abi.ArrayLength)))
			if size > stride {
				h.slide.arrayEnd, h.slide.hasRefs = object+size, s.class == refArray
				return object + abi.ArrayElements
			}
			h.updateLarge(object, size, settled)
			object += size
			continue
		}
		for mask := s.mask; mask != 0; mask &= mask - 1 {
			if p := base.word(object + lowestWord(mask)); *p >= settled && *p&1 == 0 {
				*p = forward(marks, targets, *p)
			}
		}
		object += s.size
	}
	return object
}

func (h *Heap) updateElements(field, end, settled uint32) {
	base, marks, targets := h.base, h.bitmap(), h.targets()
	for ; field < end; field += wordSize {
		if p := base.word(field); *p >= settled && *p&1 == 0 {
			*p = forward(marks, targets, *p)
		}
	}
}

// updateLarge forwards the references in an array or a wide struct.
func (h *Heap) updateLarge(object, size, settled uint32) {
	base, marks, targets := h.base, h.bitmap(), h.targets()
	id := abi.TypeID(*base.word(object))
	switch h.types.shape(id).class {
	case refArray:
		h.updateElements(object+abi.ArrayElements, object+size, settled)
	case wideStruct:
		for offset := uint32(0); offset < size; offset += maskSpan {
			for mask := *h.types.mask(id, offset); mask != 0; mask &= mask - 1 {
				if p := base.word(object + offset + lowestWord(mask)); *p >= settled && *p&1 == 0 {
					*p = forward(marks, targets, *p)
				}
			}
		}
	}
}
