package heap

import (
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
)

// Marking sets the bit of every word of every reachable old object. An object gets its first bit
// when it is pushed, and the others when it is popped, so it is pushed once and read once. The stack
// is address space enough for the whole heap, so nothing recurses or overflows.

// markBatch is how many objects are popped together. Reading all their headers first lets the
// processor wait for their cache misses at once.
const markBatch = 16

// keptStack is how much of the stack keeps its memory between collections.
const keptStack = 64 << 10

// mark also lets go of what only unreachable objects hold: fibers, Go values and samples.
func (h *Heap) mark() {
	h.visitRoots(marking)
	for h.markSome(); h.pending != 0; h.markSome() {
		runtime.Gosched()
	}
	if h.fibers != nil {
		h.fibers.Sweep()
	}
	h.boxes.objects.afterMarking(h, h.boxes.release)
	h.sampler.objects.afterMarking(h, call)
	// No reference is zero, so this tells whether the stack has been that deep.
	if *h.stack().word(keptStack) != 0 {
		h.stack().discard(keptStack, alignUp(h.top-oldStart, pageSize))
	}
}

func (h *Heap) clearMarks(end uint32) {
	address(h.bitmap()).clear(oldStart/maskSpan*maskSize, ((end-oldStart)/maskSpan+1)*maskSize)
}

func (h *Heap) markRoot(ref uint32) {
	h.pending = push(h.bitmap(), h.stack(), h.pending, ref)
}

// push marks an old object and puts it on the stack, if it is not marked. It returns the stack's size.
func push(marks bitmap, stack address, pending, ref uint32) uint32 {
	mask, bit := marks.mask(ref), bitOf(ref)
	if *mask&bit == 0 {
		*mask |= bit
		*stack.word(pending) = ref
		pending += wordSize
	}
	return pending
}

// markSome scans objects from the stack, for about one stride.
func (h *Heap) markSome() {
	base, types, marks, stack, pending := h.base, h.types, h.bitmap(), h.stack(), h.pending
	var objects, headers [markBatch]uint32
	for work := uint32(0); pending != 0 && work < stride; {
		n := min(pending/wordSize, markBatch)
		pending -= n * wordSize
		for i := range n {
			object := *stack.word(pending + i*wordSize)
			objects[i], headers[i] = object, *base.word(object)
		}
		for i, object := range objects[:n] {
			s := types.shape(abi.TypeID(headers[i]))
			if s.class != smallStruct {
				h.pending = pending
				work += h.markLarge(object)
				pending = h.pending
				continue
			}
			work += s.size
			ones, shift := ^uint64(0)>>((64-s.size/wordSize)%64), object/wordSize%64
			*marks.mask(object) |= ones << shift
			if object%maskSpan+s.size > maskSpan {
				*marks.mask(object + maskSpan) |= ones >> ((64 - shift) % 64)
			}
			for mask := s.mask; mask != 0; mask &= mask - 1 {
				if ref := *base.word(object + lowestWord(mask)); isOld(ref) {
					pending = push(marks, stack, pending, ref)
				}
			}
		}
	}
	h.pending = pending
}

// markLarge scans an array or a wide struct, and returns its size.
func (h *Heap) markLarge(object uint32) uint32 {
	base, marks, stack, pending := h.base, h.bitmap(), h.stack(), h.pending
	id := abi.TypeID(*base.word(object))
	s := h.types.shape(id)
	size := uint32(s.bytes(*base.word(object + abi.ArrayLength)))
	marks.setRange(object, object+size)
	switch s.class {
	case refArray:
		for field := object + abi.ArrayElements; field < object+size; field += wordSize {
			if ref := *base.word(field); isOld(ref) {
				pending = push(marks, stack, pending, ref)
			}
			if field%stride == 0 {
				runtime.Gosched()
			}
		}
	case continuation:
		h.visitFiber(object)
		pending = h.pending
	case wideStruct:
		for offset := uint32(0); offset < size; offset += maskSpan {
			for mask := *h.types.mask(id, offset); mask != 0; mask &= mask - 1 {
				if ref := *base.word(object + offset + lowestWord(mask)); isOld(ref) {
					pending = push(marks, stack, pending, ref)
				}
			}
		}
	}
	h.pending = pending
	return size
}
