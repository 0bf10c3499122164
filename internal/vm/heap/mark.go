package heap

import (
	"github.com/pithwasm/pith/internal/abi"
)

// Marking sets the bit of every word of every reachable object. An object gets its first bit when
// it is found, and the others when it is scanned. A finger moves up the bitmap and scans each object that
// it comes to, so most of the heap is read in order. One that is found behind the finger goes on a
// stack, which is taken from whenever it has a batch. Few objects are read twice, and none more often.
// The stack is address space enough for the whole heap, so nothing recurses or overflows.

// markBatch is how many objects are popped together. Reading all their headers first lets the
// processor wait for their cache misses at once.
const markBatch = 64

const cacheLine = 64

// keptStack is how much of the stack keeps its memory between collections.
const keptStack = 64 << 10

// mark also lets go of what only unreachable objects hold: fibers, Go values and samples.
func (h *Heap) mark() error {
	if err := h.markAll(marking); err != nil {
		return err
	}
	if h.fibers != nil {
		h.fibers.Sweep()
	}
	h.boxes.objects.afterMarking(h, h.boxes.release)
	h.sampler.objects.afterMarking(h, call)
	return nil
}

// markAll needs a clear bitmap.
func (h *Heap) markAll(p phase) error {
	h.finger = oldStart
	h.visitRoots(p)
	if err := h.markUpTo(h.top); err != nil {
		return err
	}
	h.finger = h.youngStart
	if err := h.markUpTo(h.next()); err != nil {
		return err
	}
	// No reference is zero, so this tells whether the stack has been that deep.
	if *h.stack().word(keptStack) != 0 {
		h.discard(h.stack(), keptStack, alignUp(uint32(h.Stats().Used), pageSize))
	}
	return nil
}

func (h *Heap) markUpTo(end uint32) error {
	for {
		h.markSome(end)
		if h.pause() {
			return ErrStopped // It may have left a large array half scanned.
		}
		if h.pending == 0 && h.finger == end {
			return nil
		}
	}
}

func (h *Heap) clearMarks(from, end uint32) {
	h.clear(address(h.bitmap()), from/maskSpan*maskSize, (end/maskSpan-from/maskSpan+1)*maskSize)
}

func (h *Heap) markRef(ref uint32) {
	h.pending = reach(h.bitmap(), h.stack(), h.pending, h.finger, ref)
}

// isBehind reports whether the finger has passed an offset. It goes through the young generation last.
func isBehind(offset, finger uint32) bool { return offset-oldStart < finger-oldStart }

func (h *Heap) moveFinger(to uint32) {
	if isBehind(h.finger, to) {
		h.finger = to
	}
}

// reach marks an object, and pushes it if the finger has passed it unmarked. It returns the stack's size.
func reach(marks bitmap, stack address, pending, finger, ref uint32) uint32 {
	mask, bit := marks.mask(ref), bitOf(ref)
	if *mask&bit == 0 {
		*mask |= bit
		if isBehind(ref, finger) {
			*stack.word(pending) = ref
			pending += wordSize
		}
	}
	return pending
}

// markSome scans objects for about one stride. The finger goes no farther than end.
func (h *Heap) markSome(end uint32) {
	base, marks, stack := h.base, h.bitmap(), h.stack()
	var objects, headers [markBatch]uint32
	var far farRefs
	for work, warm := uint32(0), h.finger; work < stride; {
		if n := min(h.pending/wordSize, markBatch); n == markBatch || n != 0 && h.finger == end {
			h.pending -= n * wordSize
			for i := range n {
				object := *stack.word(h.pending + i*wordSize)
				objects[i], headers[i], h.warmed = object, *base.word(object), *base.word(object + cacheLine - wordSize)
			}
			for i, object := range objects[:n] {
				work += h.scanRun(object, headers[i], &far)
			}
			continue
		}
		h.finger = marks.find(h.finger, end, 0)
		if h.finger == end {
			if h.pending == 0 {
				break
			}
			continue
		}
		if h.finger >= warm {
			warm = h.warm(h.finger, h.finger+min(warmSpan, end-h.finger))
		}
		work += h.scanRun(h.finger, *base.word(h.finger), &far)
	}
	h.markFar(&far)
}

// maxRun is the size at which scanRun leaves the next object for later.
const maxRun = 4 << 10

// scanRun scans an object, and goes on for as long as each refers to an unmarked one right behind it.
// Promotion leaves many such runs. It returns their bytes.
func (h *Heap) scanRun(start, header uint32, far *farRefs) uint32 {
	base, marks := h.base, h.bitmap()
	s := h.types.shape(abi.TypeID(header))
	if s.class != smallStruct {
		return h.markLarge(start)
	}
	end, size, fields := start, s.size, s.mask
	for {
		object, follows := end, false
		end += size
		for mask := fields; mask != 0; mask &= mask - 1 {
			switch ref := *base.word(object + lowestWord(mask)); {
			case ref == end:
				follows = true
			case !IsObject(abi.Ref(ref)):
			case ref-object+nearby < 2*nearby:
				h.markRef(ref)
			case far.add(ref):
				h.markFar(far)
			}
		}
		if !follows || marks.has(end) {
			break
		}
		// With the same type again, the next size is known before its header has arrived.
		if next := *base.word(end); next != header || end-start > maxRun {
			header, s = next, h.types.shape(abi.TypeID(next))
			if s.class != smallStruct || end-start > maxRun {
				h.markRef(end)
				break
			}
			size, fields = s.size, s.mask
		}
	}
	marks.setRange(start, end)
	h.moveFinger(end)
	return end - start
}

// warmSpan is how much of the heap is fetched ahead of the finger at a time.
const warmSpan = 8 << 10

// warm reads a word of each cache line in a range that has marks near it, and returns the end. Scanning
// would wait for them one by one, as its branches are hard to predict.
func (h *Heap) warm(from, end uint32) uint32 {
	base, marks, sum := h.base, h.bitmap(), uint32(0)
	for at := from &^ (maskSpan - 1); at < end; at += maskSpan {
		if *marks.mask(at)|*marks.mask(at - maskSpan) != 0 {
			sum += *base.word(at) + *base.word(at + cacheLine) + *base.word(at + 2*cacheLine) + *base.word(at + 3*cacheLine)
		}
	}
	h.warmed = sum
	return end
}

// farRefs holds references whose marks are unlikely to be in the cache, so that the processor can wait
// for many of them at once.
type farRefs struct {
	n    uint32
	refs [256]uint32
}

// nearby is how far from an object a reference may point without being far.
const nearby = 64 << 10

// add reports whether f is now full.
func (f *farRefs) add(ref uint32) bool {
	f.refs[f.n] = ref
	f.n++
	return int(f.n) == len(f.refs)
}

func (h *Heap) markFar(f *farRefs) {
	marks, stack, pending, finger := h.bitmap(), h.stack(), h.pending, h.finger
	// This loop has no branch to mispredict, so all its loads overlap.
	var sum uint64
	for _, ref := range f.refs[:f.n] {
		sum += *marks.mask(ref)
	}
	h.warmed = uint32(sum)
	for _, ref := range f.refs[:f.n] {
		pending = reach(marks, stack, pending, finger, ref)
	}
	h.pending, f.n = pending, 0
}

// fiberWork is the bytes of work that a continuation stands for, since its frames are scanned with it.
const fiberWork = 4 << 10

// markLarge scans an array, a wide struct or a continuation, and returns how much work that was.
func (h *Heap) markLarge(object uint32) uint32 {
	base, marks, stack, pending := h.base, h.bitmap(), h.stack(), h.pending
	id := abi.TypeID(*base.word(object))
	s := h.types.shape(id)
	size := uint32(s.bytes(*base.word(object + abi.ArrayLength)))
	for at, n := range h.steps(size, tableStride) {
		marks.setRange(object+at, object+at+n)
	}
	h.moveFinger(object + size)
	finger := h.finger
	switch s.class {
	case refArray:
		for field := object + abi.ArrayElements; field < object+size; field += wordSize {
			if ref := *base.word(field); IsObject(abi.Ref(ref)) {
				pending = reach(marks, stack, pending, finger, ref)
			}
			if field%stride == 0 && h.pause() {
				break
			}
		}
	case continuation:
		h.visitFiber(object)
		return fiberWork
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
