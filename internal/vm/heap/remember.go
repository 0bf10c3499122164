package heap

import "github.com/pithwasm/pith/internal/abi"

// Remember records a field of an old object that is given a young reference, and empties the log.
// It does not collect: the bitmap has room for every field, and holds each only once.
func (h *Heap) Remember(field uint32) {
	for entry, end := uint32(logStart), *h.base.word(abi.HeapLogNext); entry < end; entry += wordSize {
		h.noteWrite(*h.base.word(entry))
	}
	*h.base.word(abi.HeapLogNext) = logStart
	if field >= oldStart {
		h.remember(field, bitOf(field))
	}
}

// noteWrite remembers a field if it is old and has a young reference.
func (h *Heap) noteWrite(field uint32) {
	if field >= oldStart && isYoung(*h.base.word(field)) {
		h.remember(field, bitOf(field))
	}
}

// noteWrites remembers all the fields in a range, if it is old.
func (h *Heap) noteWrites(from, end uint32) {
	if from < oldStart {
		return
	}
	for at, n := range h.steps(end-from, tableStride) {
		for field, stop := from+at, from+at+n; field < stop; field = nextMask(field) {
			h.remember(field, spanMask(field, stop))
		}
	}
}

func (h *Heap) remember(field uint32, bits uint64) {
	mask := h.bitmap().mask(field)
	if *mask == 0 {
		h.remembered = append(h.remembered, field)
	}
	*mask |= bits
}
