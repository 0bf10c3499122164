package heap

import (
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
)

// Marking sets the bit of every word of every reachable object. An object gets its first bit when
// it is found, and the others when it is scanned. A finger moves up the bitmap and scans each object that
// it comes to, so most of the heap is read in order. One that is found behind the finger goes on a
// stack, which is emptied before the finger moves on. Each object is read once. The stack is address
// space enough for the whole heap, so nothing recurses or overflows.

// markBatch is how many objects are popped together. Reading all their headers first lets the
// processor wait for their cache misses at once.
const markBatch = 16

// keptStack is how much of the stack keeps its memory between collections.
const keptStack = 64 << 10

// mark also lets go of what only unreachable objects hold: fibers, Go values and samples.
func (h *Heap) mark() {
	h.markAll(marking)
	if h.fibers != nil {
		h.fibers.Sweep()
	}
	h.boxes.objects.afterMarking(h, h.boxes.release)
	h.sampler.objects.afterMarking(h, call)
}

// markAll needs a clear bitmap. Young objects are behind the finger from the start.
func (h *Heap) markAll(p phase) {
	h.finger = oldStart
	h.visitRoots(p)
	for h.markSome(); h.pending != 0 || h.finger < h.top; h.markSome() {
		runtime.Gosched()
	}
	// No reference is zero, so this tells whether the stack has been that deep.
	if *h.stack().word(keptStack) != 0 {
		h.stack().discard(keptStack, alignUp(uint32(h.Stats().Used), pageSize))
	}
}

func (h *Heap) clearMarks(from, end uint32) {
	address(h.bitmap()).clear(from/maskSpan*maskSize, (end/maskSpan-from/maskSpan+1)*maskSize)
}

func (h *Heap) markRoot(ref uint32) {
	h.pending = reach(h.bitmap(), h.stack(), h.pending, h.finger, ref)
}

// reach marks an object, and pushes it if the finger has passed it unmarked. It returns the stack's size.
func reach(marks bitmap, stack address, pending, finger, ref uint32) uint32 {
	mask, bit := marks.mask(ref), bitOf(ref)
	if *mask&bit == 0 {
		if *mask |= bit; ref < finger {
			*stack.word(pending) = ref
			pending += wordSize
		}
	}
	return pending
}

// markSome scans objects for about one stride.
func (h *Heap) markSome() {
	base, types, marks, stack, pending, finger := h.base, h.types, h.bitmap(), h.stack(), h.pending, h.finger
	var objects, headers [markBatch]uint32
	var far farRefs
	// follows is set if the object at the finger is reachable. Promotion puts most right behind their
	// parent, and knowing that saves a wait for the bitmap.
	follows := false
	for work, warm := uint32(0), finger; work < stride; {
		n := min(pending/wordSize, markBatch)
		pending -= n * wordSize
		for i := range n {
			object := *stack.word(pending + i*wordSize)
			objects[i], headers[i] = object, *base.word(object)
		}
		if n == 0 {
			if !follows {
				if finger = marks.find(finger, h.top, 0); finger == h.top {
					break
				}
			}
			if follows = false; finger >= warm {
				warm = h.warm(finger)
			}
			n, objects[0], headers[0] = 1, finger, *base.word(finger)
		}
		for i, object := range objects[:n] {
			s := types.shape(abi.TypeID(headers[i]))
			if s.class != smallStruct {
				h.pending, h.finger = pending, finger
				work += h.markLarge(object)
				pending, finger = h.pending, h.finger
				continue
			}
			work, finger = work+s.size, max(finger, object+s.size)
			ones, shift := ^uint64(0)>>((64-s.size/wordSize)%64), object/wordSize%64
			*marks.mask(object) |= ones << shift
			if object%maskSpan+s.size > maskSpan {
				*marks.mask(object + maskSpan) |= ones >> ((64 - shift) % 64)
			}
			for mask := s.mask; mask != 0; mask &= mask - 1 {
				switch ref := *base.word(object + lowestWord(mask)); {
				case ref == finger:
					follows = true
				case !IsObject(abi.Ref(ref)):
				case ref-object+nearby < 2*nearby:
					pending = reach(marks, stack, pending, finger, ref)
				case far.add(ref):
					pending = far.reachAll(marks, stack, pending, finger)
				}
			}
		}
	}
	if follows {
		*marks.mask(finger) |= bitOf(finger)
	}
	h.pending, h.finger = far.reachAll(marks, stack, pending, finger), finger
}

// warmSpan is how much of the heap is fetched ahead of the finger at a time.
const warmSpan = 8 << 10

// warm reads a word of each cache line that has marks near it, from an offset to the one that it returns.
// Scanning would wait for them one by one, as its branches are hard to predict.
func (h *Heap) warm(from uint32) (end uint32) {
	base, marks, sum := h.base, h.bitmap(), uint32(0)
	end = from + min(warmSpan, h.top-from)
	for at := from &^ (maskSpan - 1); at < end; at += maskSpan {
		if *marks.mask(at) != 0 {
			sum += *base.word(at) + *base.word(at + 64) + *base.word(at + 128) + *base.word(at + 192)
		}
	}
	h.warmed = sum
	return end
}

// farRefs holds references whose marks are unlikely to be in the cache, so that the processor can wait
// for many of them at once.
type farRefs struct {
	n    uint32
	refs [64]uint32
}

// nearby is how far from an object a reference may point without being far.
const nearby = 64 << 10

// add reports whether f is now full.
func (f *farRefs) add(ref uint32) bool {
	f.refs[f.n] = ref
	f.n++
	return int(f.n) == len(f.refs)
}

func (f *farRefs) reachAll(marks bitmap, stack address, pending, finger uint32) uint32 {
	for _, ref := range f.refs[:f.n] {
		pending = reach(marks, stack, pending, finger, ref)
	}
	f.n = 0
	return pending
}

// markLarge scans an array or a wide struct, and returns its size.
func (h *Heap) markLarge(object uint32) uint32 {
	base, marks, stack, pending := h.base, h.bitmap(), h.stack(), h.pending
	id := abi.TypeID(*base.word(object))
	s := h.types.shape(id)
	size := uint32(s.bytes(*base.word(object + abi.ArrayLength)))
	marks.setRange(object, object+size)
	h.finger = max(h.finger, object+size)
	finger := h.finger
	switch s.class {
	case refArray:
		for field := object + abi.ArrayElements; field < object+size; field += wordSize {
			if ref := *base.word(field); IsObject(abi.Ref(ref)) {
				pending = reach(marks, stack, pending, finger, ref)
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
				if ref := *base.word(object + offset + lowestWord(mask)); IsObject(abi.Ref(ref)) {
					pending = reach(marks, stack, pending, finger, ref)
				}
			}
		}
	}
	h.pending = pending
	return size
}
