package heap

import (
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
)

// A minor collection copies the reachable young objects to the end of the old generation, which
// then serves as the queue of objects to scan (Cheney's algorithm). It starts from the roots, the
// log and the remembered fields, and its cost is linear in those and in what survives. Afterwards
// the nursery is empty and the bitmap is clear.

// promoted is set in the header of an object that has been copied. The rest is its new offset.
const promoted = 1

// block is how much the copy of a small object moves, whatever its size. The excess lands where the
// next object will.
type block [32]byte

const blockSize = uint32(len(block{}))

func (h *Heap) minor() {
	h.countInline()
	h.handles.reclaim()
	start := h.top
	h.visitRoots(promoting)
	for entry, end := uint32(logStart), *h.base.word(abi.HeapLogNext); entry < end; entry += wordSize {
		if field := *h.base.word(entry); field >= oldStart {
			h.promoteField(field)
		}
	}
	*h.base.word(abi.HeapLogNext) = logStart
	for i, field := range h.remembered {
		mask := h.bitmap().mask(field)
		h.promoteFields(field&^(maskSpan-1), *mask)
		*mask = 0
		if i%(stride/maskSpan) == stride/maskSpan-1 {
			runtime.Gosched()
		}
	}
	h.remembered = h.remembered[:0]
	for scan := h.scanPromoted(start); scan < h.top; scan = h.scanPromoted(scan) {
		runtime.Gosched()
	}
	h.dirty = max(h.dirty, h.top+blockSize)

	h.boxes.objects.afterMinor(h, h.boxes.release)
	h.sampler.objects.afterMinor(h, call)
	h.boxes.roots, h.spilled = h.visitor.count, false
	h.stats.Minor++
	h.renewNursery(uint64(h.top-start) + h.visitor.count*wordSize)
}

// scanPromoted promotes what the objects from scan refer to, for one stride. It returns where it stopped.
func (h *Heap) scanPromoted(scan uint32) uint32 {
	base, types, top := h.base, h.types, h.top
	for stop := scan + stride; scan < top && scan < stop; {
		s := types.shape(abi.TypeID(*base.word(scan)))
		if s.class != smallStruct {
			h.top = top
			scan += h.scanLarge(scan)
			top = h.top
			continue
		}
		// This is promoteFields, with the usual case of promote written out.
		for mask := s.mask; mask != 0; mask &= mask - 1 {
			field := base.word(scan + lowestWord(mask))
			ref := *field
			if !isYoung(ref) {
				continue
			}
			header := *base.word(ref)
			if header&promoted != 0 {
				*field = header - promoted
			} else if child := types.shape(abi.TypeID(header)); child.class == smallStruct && child.size <= blockSize {
				*(*block)(base.at(top)) = *(*block)(base.at(ref))
				*base.word(ref), *field = top+promoted, top
				top += child.size
			} else {
				h.top = top
				*field = h.promote(ref)
				top = h.top
			}
		}
		scan += s.size
	}
	h.top = top
	return scan
}

// scanLarge promotes what an array or a wide struct refers to, and returns its size.
func (h *Heap) scanLarge(object uint32) uint32 {
	id := abi.TypeID(*h.base.word(object))
	s := h.types.shape(id)
	size := uint32(s.bytes(*h.base.word(object + abi.ArrayLength)))
	switch s.class {
	case refArray:
		for field := object + abi.ArrayElements; field < object+size; field += wordSize {
			h.promoteField(field)
		}
	case continuation:
		h.visitFiber(object)
	case wideStruct:
		for offset := uint32(0); offset < size; offset += maskSpan {
			h.promoteFields(object+offset, *h.types.mask(id, offset))
		}
	}
	return size
}

func (h *Heap) promoteFields(first uint32, mask uint64) {
	for ; mask != 0; mask &= mask - 1 {
		h.promoteField(first + lowestWord(mask))
	}
}

func (h *Heap) promoteField(field uint32) {
	if p := h.base.word(field); isYoung(*p) {
		*p = h.promote(*p)
	}
}

// promote returns the old copy of a young object, which it makes if there is none.
func (h *Heap) promote(ref uint32) uint32 {
	base, to := h.base, h.top
	header := *base.word(ref)
	if header&promoted != 0 {
		return header - promoted
	}
	size := uint32(h.types.shape(abi.TypeID(header)).bytes(*base.word(ref + abi.ArrayLength)))
	if size <= blockSize {
		*(*block)(base.at(to)) = *(*block)(base.at(ref))
	} else {
		copy(base.bytes(to, size), base.bytes(ref, size))
	}
	*base.word(ref), h.top = to+promoted, to+size
	return to
}
