package heap

import (
	"math/bits"
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
)

// A full collection marks the old generation and slides what is marked down over the rest, in
// order. An object's new place is the count of marked words before it, which a table of running
// totals and one population count give. So objects need no forwarding word, and one pass both
// updates and moves them. The nursery must be empty. The cost is linear in what is reachable, but
// for reading the bitmap.

// full collects the old generation, and keeps memory for extra more bytes.
func (h *Heap) full(extra uint32) {
	h.mark()
	end := h.top
	h.top = h.plan(end)
	if h.top != end {
		h.boxes.objects.forward(h)
		h.sampler.objects.forward(h)
		h.visitRoots(forwarding)
		h.visitRoots(untagging)
		h.slide(end)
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
}

// plan fills in the targets, and returns the new top.
func (h *Heap) plan(end uint32) uint32 {
	marks, targets, to := h.bitmap(), h.targets(), uint32(oldStart)
	for offset := uint32(oldStart); offset < end; offset += maskSpan {
		*targets.word(offset / maskSpan * wordSize) = to
		to += uint32(bits.OnesCount64(*marks.mask(offset))) * wordSize
	}
	return to
}

// forward returns the place to which a marked object moves.
func forward(marks bitmap, targets address, ref uint32) uint32 {
	return *targets.word(ref / maskSpan * wordSize) + uint32(bits.OnesCount64(*marks.mask(ref)&(bitOf(ref)-1)))*wordSize
}

// slide updates and moves each run of marked objects, a stride at a time.
func (h *Heap) slide(end uint32) {
	marks := h.bitmap()
	settled := marks.find(oldStart, end, ^uint64(0))
	to, pause := uint32(oldStart), uint32(oldStart+stride)
	for from := marks.find(oldStart, end, 0); from < end; from = marks.find(from, end, 0) {
		stop := h.update(from, marks.find(from, from+min(end-from, stride), ^uint64(0)), settled)
		if to != from {
			h.base.move(to, from, stop-from)
		}
		to, from = to+stop-from, stop
		if to >= pause {
			pause = to + stride
			runtime.Gosched()
		}
	}
}

// update forwards the references in the objects that start between object and stop, and returns the
// end of the last. Objects below settled do not move.
func (h *Heap) update(object, stop, settled uint32) uint32 {
	base, types, marks, targets := h.base, h.types, h.bitmap(), h.targets()
	for object < stop {
		s := types.shape(abi.TypeID(*base.word(object)))
		if s.class != smallStruct {
			object += h.updateLarge(object, settled)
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

// updateLarge forwards the references in an array or a wide struct, and returns its size.
func (h *Heap) updateLarge(object, settled uint32) uint32 {
	base, marks, targets := h.base, h.bitmap(), h.targets()
	id := abi.TypeID(*base.word(object))
	s := h.types.shape(id)
	size := uint32(s.bytes(*base.word(object + abi.ArrayLength)))
	switch s.class {
	case refArray:
		for field := object + abi.ArrayElements; field < object+size; field += wordSize {
			if p := base.word(field); *p >= settled && *p&1 == 0 {
				*p = forward(marks, targets, *p)
			}
			if field%stride == 0 {
				runtime.Gosched()
			}
		}
	case wideStruct:
		for offset := uint32(0); offset < size; offset += maskSpan {
			for mask := *h.types.mask(id, offset); mask != 0; mask &= mask - 1 {
				if p := base.word(object + offset + lowestWord(mask)); *p >= settled && *p&1 == 0 {
					*p = forward(marks, targets, *p)
				}
			}
		}
	}
	return size
}
