package heap

import (
	"github.com/pithwasm/pith/internal/abi"
)

// A minor collection copies the reachable young objects to the end of the old generation. It starts
// from the roots, the log and the remembered fields, and its cost is linear in those and in what
// survives. Afterwards the nursery is empty and the bitmap is clear.
//
// The order of the copies decides the program's cache misses from then on. It is depth first, with a
// stack of the old fields that still have a young reference, and a struct's peers (the objects of its
// own type, such as a tree's other nodes) wait for its other fields. So a node and its parts end up
// in the same cache lines.

// promoted is set in the header of an object that has been copied. The rest is its new offset.
const promoted = 1

// block is how much the copy of a small object moves, whatever its size. The excess lands where the
// next object will.
type block [32]byte

const blockSize = uint32(len(block{}))

// stressMoves is after how many collections under stress a small heap moves.
const stressMoves = 61

// fiberTag marks an entry of the stack that is a continuation, and not a field.
const fiberTag = 1

// A promotion is the state of a minor collection whose roots have been visited.
type promotion struct {
	start      uint32 // the top before it
	remembered int    // how many of those masks are done
}

func (h *Heap) minor() error {
	if err := h.roomFor(uint64(h.next() - h.youngStart)); err != nil {
		return err
	}
	if h.options.Stress && !h.guarded && h.stats.Minor%(stressMoves+h.stats.Live>>10) == 0 {
		if err := h.moveTo(newGrowingSpace(h.end)); err != nil {
			return err
		}
	}
	h.countInline()
	h.handles.reclaim()
	h.promotion = promotion{start: h.top}
	h.visitRoots(promoting)
	for entry, end := uint32(logStart), *h.base.word(abi.HeapLogNext); entry < end; entry += wordSize {
		if field := *h.base.word(entry); field >= oldStart {
			h.pushField(field)
		}
	}
	*h.base.word(abi.HeapLogNext) = logStart
	return h.complete((*Heap).minorStep)
}

// minorStep promotes about a stride, or scans as much of what is remembered.
func (h *Heap) minorStep() (done bool) {
	p, pause := &h.promotion, h.top+stride
	h.promoteSome(pause)
	for last := min(p.remembered+stride/maskSpan, len(h.remembered)); h.pending == 0 && p.remembered < last; p.remembered++ {
		field := h.remembered[p.remembered]
		mask := h.bitmap().mask(field)
		h.pushFields(field&^(maskSpan-1), *mask)
		*mask = 0
		h.promoteSome(pause)
	}
	done = h.pending == 0 && p.remembered == len(h.remembered)
	if done {
		h.endMinor()
	}
	return done
}

func (h *Heap) endMinor() {
	h.remembered = h.remembered[:0]
	h.extendOld(h.top + blockSize)

	h.boxes.objects.afterMinor(h, h.boxes.release)
	h.sampler.objects.afterMinor(h, call)
	h.boxes.roots, h.spilled = h.visitor.count, false
	h.stats.Minor++
	h.renewNursery(uint64(h.top-h.promotion.start) + h.visitor.count*wordSize)
}

func (h *Heap) promoteSome(pause uint32) {
	base, types, stack, pending, top := h.base, h.types, h.stack(), h.pending, h.top
	for pending != 0 && top < pause {
		pending -= wordSize
		field := *stack.word(pending)
		if field&fiberTag != 0 {
			h.pending, h.top = pending, top
			h.visitFiber(field - fiberTag)
			pending, top = h.pending, h.top
			continue
		}
		p := base.word(field)
		ref := *p
		if !isYoung(ref) { // The log had the field twice.
			continue
		}
		header := *base.word(ref)
		if header&promoted != 0 {
			*p = header - promoted
			continue
		}
		s := types.shape(abi.TypeID(header))
		if s.class != smallStruct || s.size > blockSize {
			h.pending, h.top = pending, top
			*p = h.promote(ref)
			pending, top = h.pending, h.top
			continue
		}
		// This is the usual case of promote, written out.
		*(*block)(base.at(top)) = *(*block)(base.at(ref))
		*base.word(ref), *p = top+promoted, top
		peers := pending
		for mask := s.mask; mask != 0; mask &^= bitOf(highestWord(mask)) {
			field = top + highestWord(mask)
			if isYoung(*base.word(field)) {
				pending, peers = pushPart(stack, pending, peers, field, *base.word(*base.word(field)) == header)
			}
		}
		top += s.size
	}
	h.pending, h.top = pending, top
}

// pushPart pushes a field of a struct, whose last comes first so that its parts are copied in order. A
// peer goes below the nearest few that are none. It returns the stack's size, and where the peers end.
func pushPart(stack address, pending, peers, field uint32, isPeer bool) (uint32, uint32) {
	at := pending
	if isPeer {
		for ; at > peers && pending-at < maskSpan; at -= wordSize {
			*stack.word(at) = *stack.word(at - wordSize)
		}
		peers = at + wordSize
	}
	*stack.word(at) = field
	return pending + wordSize, peers
}

// promote returns the old copy of a young object. If there is none, it makes one and pushes its fields.
func (h *Heap) promote(ref uint32) uint32 {
	base, to := h.base, h.top
	header := *base.word(ref)
	if header&promoted != 0 {
		return header - promoted
	}
	id := abi.TypeID(header)
	s := h.types.shape(id)
	size := uint32(s.bytes(*base.word(ref + abi.ArrayLength)))
	if size <= blockSize {
		*(*block)(base.at(to)) = *(*block)(base.at(ref))
	} else {
		copy(base.bytes(to, size), base.bytes(ref, size))
	}
	*base.word(ref), h.top = to+promoted, to+size
	switch s.class {
	case refArray:
		for field := to + size - wordSize; field >= to+abi.ArrayElements; field -= wordSize {
			h.pushField(field)
		}
	case continuation:
		*h.stack().word(h.pending) = to + fiberTag
		h.pending += wordSize
	case smallStruct, wideStruct:
		for offset, peers := alignUp(size, maskSpan), h.pending; offset > 0; {
			offset -= maskSpan
			for mask := *h.types.mask(id, offset); mask != 0; mask &^= bitOf(highestWord(mask)) {
				if field := to + offset + highestWord(mask); isYoung(*base.word(field)) {
					h.pending, peers = pushPart(h.stack(), h.pending, peers, field, *base.word(*base.word(field)) == header)
				}
			}
		}
	}
	return to
}

func (h *Heap) pushFields(first uint32, mask uint64) {
	for ; mask != 0; mask &= mask - 1 {
		h.pushField(first + lowestWord(mask))
	}
}

func (h *Heap) pushField(field uint32) {
	if isYoung(*h.base.word(field)) {
		*h.stack().word(h.pending) = field
		h.pending += wordSize
	}
}
