package heap

import "github.com/pithwasm/pith/internal/abi"

const (
	// chunk is how much of the nursery is zeroed at a time: little enough to be in the first-level
	// cache still when code fills it.
	chunk = 16 << 10
	// maxYoung is the size of the largest object that starts in the nursery. A struct has at most
	// 10,000 fields of 16 bytes.
	maxYoung = 160 << 10
)

// Allocate returns a zeroed object with its header and, for an array, its length. It may collect.
// A struct, and an array of up to abi.MaxYoungArray bytes of elements, is young.
func (h *Heap) Allocate(id abi.TypeID, length uint32) (abi.Ref, error) {
	s := h.types.shape(id)
	bytes := s.bytes(length)
	if bytes > uint64(h.limit) {
		return 0, h.fullError(bytes)
	}
	size := uint32(bytes)
	if size > maxYoung || s.class >= dataArray && size > abi.ArrayElements+abi.MaxYoungArray {
		if h.Due() || uint64(h.top)+bytes > uint64(h.threshold) || h.roomAhead(size) != nil {
			if err := h.collect(size); err != nil {
				return 0, err
			}
		}
		return h.makeOld(id, length, size)
	}
	if err := h.makeRoom(size); err != nil {
		return 0, err
	}
	return h.initialize(h.takeYoung(size), id, length, size), nil
}

// makeRoom collects if that is due, or if the nursery has fewer bytes left.
func (h *Heap) makeRoom(size uint32) error {
	if h.Due() || h.next()+size > h.youngEnd {
		if err := h.collect(0); err != nil {
			return err
		}
		h.youngEnd = max(h.youngEnd, h.next()+size) // A low limit makes the nursery small.
	}
	return nil
}

// Reserve is abi.ServiceReserve. The call for the first struct of a group may collect.
func (h *Heap) Reserve(id abi.TypeID, before, total uint32) error {
	if before == 0 {
		if err := h.makeRoom(total); err != nil {
			return err
		}
		h.countInline()
		h.zeroUpTo(h.next() + total)
	}
	ref, size := h.next()+before, uint32(h.types.shape(id).bytes(0))
	h.sampler.counted = ref + size
	if h.sampler.sample != nil {
		h.count(ref, id, size)
	}
	h.publishLimit()
	return nil
}

// Make is Allocate without collecting, so the caller may hold references meanwhile. The object may
// be old. Since what is reachable is not known, garbage may take up the limit once more; Poll
// enforces the limit itself.
func (h *Heap) Make(id abi.TypeID, length uint32) (abi.Ref, error) {
	bytes := h.types.shape(id).bytes(length)
	if bytes > uint64(h.limit) || uint64(h.top-oldStart)+bytes > min(2*uint64(h.limit), MaxLimit+maxNursery) {
		h.spilled = true
		return 0, h.fullError(bytes)
	}
	if bytes <= abi.MaxYoungArray && h.next()+uint32(bytes) <= h.youngEnd {
		return h.initialize(h.takeYoung(uint32(bytes)), id, length, uint32(bytes)), nil
	}
	h.spilled = h.spilled || bytes <= abi.MaxYoungArray
	return h.makeOld(id, length, uint32(bytes))
}

func (h *Heap) makeOld(id abi.TypeID, length, size uint32) (abi.Ref, error) {
	if err := h.roomAhead(size); err != nil {
		h.spilled = true
		return 0, err
	}
	ref := h.takeOld(size)
	if size > stride && h.pause() {
		return 0, ErrStopped // It may not be all zeros.
	}
	return h.initialize(ref, id, length, size), nil
}

func (h *Heap) next() uint32 { return *h.base.word(abi.HeapNext) }

func (h *Heap) takeYoung(size uint32) uint32 {
	h.countInline()
	ref := h.next()
	end := ref + size
	h.zeroUpTo(end)
	*h.base.word(abi.HeapNext), h.sampler.counted = end, end
	return ref
}

func (h *Heap) zeroUpTo(end uint32) {
	if end > h.zeroed {
		// The first chunks are smaller, for a heap that holds only a few objects.
		to := min(alignUp(end+min(end-h.youngStart, chunk), 64), h.youngEnd)
		clear(h.base.bytes(h.zeroed, to-h.zeroed))
		h.zeroed = to
	}
}

func (h *Heap) takeOld(size uint32) uint32 {
	h.countInline()
	ref := h.top
	if ref < h.dirty {
		h.clear(h.base, ref, min(size, h.dirty-ref))
	}
	h.top += size
	h.extendOld(h.top)
	return ref
}

func (h *Heap) initialize(ref uint32, id abi.TypeID, length, size uint32) abi.Ref {
	*h.base.word(ref) = uint32(id)
	if h.types.shape(id).class >= dataArray {
		*h.base.word(ref + abi.ArrayLength) = length
	}
	if h.sampler.sample != nil {
		h.count(ref, id, size)
	}
	h.publishLimit()
	return abi.Ref(ref)
}

// publishLimit tells compiled code how far it may allocate by itself.
func (h *Heap) publishLimit() {
	next, limit := h.sampler.counted, h.zeroed
	switch {
	case h.options.Stress:
		limit = next
	case h.sampler.sample != nil:
		limit = next + uint32(min(uint64(limit-next), h.sampler.gap))
	}
	*h.base.word(abi.HeapLimit) = limit
}

func (h *Heap) resetNursery(start, size uint32) {
	h.youngStart, h.zeroed, h.youngEnd = start, start, start+size
	*h.base.word(abi.HeapNext), *h.base.word(abi.HeapLimit), h.sampler.counted = start, start, start
}
