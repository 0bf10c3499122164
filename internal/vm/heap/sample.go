package heap

import (
	"math"
	"math/rand/v2"

	"github.com/pithwasm/pith/internal/abi"
)

// SampleFunc is told of a sampled allocation as it happens. If it returns a function, that is called
// when the object has been collected or the heap is freed. Neither may use the heap.
type SampleFunc func(t *Type, size uint32) (freed func())

// A sampler picks bytes from all that are allocated, each with the same chance, and reports the
// objects that have one. Compiled code takes no part: its limit is lowered to the next such byte.
type sampler struct {
	sample SampleFunc
	rate   uint64
	// gap is how many bytes come before the next sampled one, when the nursery is filled to counted.
	gap     uint64
	counted uint32
	objects weakList[func()]
}

// SetSampler samples one byte in every rate on average, or every object if rate is 1. A nil
// function ends the sampling.
func (h *Heap) SetSampler(rate uint64, sample SampleFunc) {
	s := &h.sampler
	s.sample, s.rate, s.gap, s.counted = sample, rate, drawGap(rate), h.next()
	h.publishLimit()
}

// drawGap returns the number of bytes before the next sampled one. The distribution is geometric, so it has
// no memory, and no pattern of allocations can fall into step with it.
func drawGap(rate uint64) uint64 {
	if rate <= 1 {
		return 0
	}
	return uint64(min(rand.ExpFloat64()*float64(rate), 1<<62))
}

// Weight returns how many objects of its size a sample stands for: the inverse of its chance.
func Weight(rate uint64, size uint32) float64 {
	if rate <= 1 {
		return 1
	}
	return -1 / math.Expm1(-float64(size)/float64(rate))
}

// countInline accounts for what compiled code has allocated by itself.
func (h *Heap) countInline() {
	if s := &h.sampler; s.sample != nil {
		s.gap -= uint64(h.next() - s.counted)
		s.counted = h.next()
	}
}

func (h *Heap) count(ref uint32, id abi.TypeID, size uint32) {
	s := &h.sampler
	if s.gap >= uint64(size) {
		s.gap -= uint64(size)
		return
	}
	s.gap = drawGap(s.rate)
	if freed := s.sample(TypeAt(id), size); freed != nil {
		s.objects.add(ref, freed)
	}
}

func call(f func()) { f() }

// Census tells the sampler of every object that is unreachable. It only marks, in both generations,
// and so takes much less than Collect and leaves the heap as it was.
func (h *Heap) Census() error {
	if err := h.roomFor(uint64(h.next() - h.youngStart)); err != nil { // The stack is in proportion to that room.
		return err
	}
	h.handles.reclaim()
	marks, remembered := h.bitmap(), make([]uint64, len(h.remembered))
	for i, field := range h.remembered {
		remembered[i], *marks.mask(field) = *marks.mask(field), 0
	}
	if err := h.markAll(counting); err != nil {
		return err
	}
	h.sampler.objects.afterMarking(h, call)
	h.clearMarks(h.youngStart, h.next())
	h.clearMarks(oldStart, h.top)
	for i, field := range h.remembered {
		*marks.mask(field) = remembered[i]
	}
	return nil
}
