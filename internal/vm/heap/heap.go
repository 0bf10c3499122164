// Package heap holds the types of the process, and each store's garbage-collected objects.
//
// A heap has two generations. Code allocates in the nursery by moving a pointer; a minor collection
// copies what survives to the end of the old generation, and a full one marks that and slides it
// together. docs/internals/gc.md gives the reasons.
//
// It trusts its callers and compiled code to follow package abi. The functions for types may be
// called from any goroutine, and a Heap from one at a time. Only Allocate, Reserve, Poll and Collect
// move objects.
package heap

import (
	"cmp"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// MaxLimit is the greatest limit. It leaves room in the old generation for a whole nursery.
const MaxLimit = oldEnd - oldStart - 2*maxNursery

// Options configures a heap.
type Options struct {
	// Limit bounds the bytes of reachable objects. Zero stands for MaxLimit.
	Limit uint64
	// Quota is what the heap's address space counts against.
	Quota *sys.Quota
	// Guarded is as if Guard were called at once. Otherwise whatever allocates may move the heap, and then calls Moved.
	Guarded bool
	Moved   func()
	// Stress makes every allocation and Poll collect, and overwrites the places that objects have left.
	// Now and then it moves the heap too.
	Stress bool
	// Roots shows the visitor each reference that is outside the heap and is no Handle. A collection
	// calls it several times. It must not use the heap.
	Roots func(*Visitor)
	// Pause is called between the steps of long work. It lets Go preempt the goroutine, as any function
	// that calls another does. Once it has reported true, it must go on doing so until the work has ended.
	Pause func() (stop bool)
}

// Stats counts what a heap has done.
type Stats struct {
	Minor, Full uint64 // collections
	Live        uint64 // bytes, at the last full collection
	Used        uint64 // bytes of objects, reachable or not
}

// Heap is the objects of one store.
type Heap struct {
	space
	usage   sys.Usage
	types   address
	boxType abi.TypeID
	options Options
	limit   uint32

	// The nursery has objects from youngStart to abi.HeapNext, and is zero from there to zeroed.
	youngStart, zeroed, youngEnd uint32
	// youngPeak is how far the nursery has memory, and churn what it has held since the last full collection.
	youngPeak uint32
	churn     uint64
	sizing    nurserySizing
	// top ends the old generation. A full collection is due when it passes threshold.
	top, threshold uint32
	// spilled says that Make has found the nursery full.
	spilled bool
	// remembered has an offset within each mask of the bitmap that has a remembered field.
	remembered []uint32

	// pending is the bytes on the stack, and finger how far marking has got.
	pending, finger uint32
	// warmed is written only so that Go keeps the loads that it comes from.
	warmed uint32

	// promotion and slide are how far the two kinds of collection have got, and unfinished the step
	// of one that has been stopped.
	promotion  promotion
	slide      slide
	unfinished func(*Heap) (done bool)

	visitor Visitor
	handles handles
	boxes   boxes
	fibers  Fibers
	sampler sampler
	stats   Stats
}

// New returns an empty heap.
func New(options Options) (*Heap, error) {
	registry.mu.Lock()
	err := openRegistry()
	registry.mu.Unlock()
	if err != nil {
		return nil, err
	}
	h := &Heap{
		types: registry.area.base(), boxType: registry.box.ID, options: options,
		limit: uint32(min(cmp.Or(options.Limit, MaxLimit), MaxLimit)), top: oldStart,
	}
	usage := growingUsage(firstEnd)
	if options.Guarded {
		usage = guardedUsage
	}
	err = h.changeUsage(usage, func() (err error) {
		h.space, err = newSpace(options.Guarded)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a heap: %w", err)
	}
	h.visitor.heap = h
	h.setThreshold(0)
	*h.base.word(abi.HeapLogNext), *h.base.word(abi.HeapLogEnd) = logStart, logEnd
	h.resetNursery(smallNursery, min(smallNurserySize, h.nurseryCeiling()))
	return h, nil
}

// Free releases the heap and all that it holds. Only Release may be called afterwards.
func (h *Heap) Free() {
	for i := 0; i < len(h.remembered) && h.isSmall(); i++ {
		*h.bitmap().mask(h.remembered[i]) = 0
	}
	h.sampler.objects.drain(call)
	h.free()
	h.base, h.remembered, h.boxes, h.options = 0, nil, boxes{}, Options{}
}

// Stats returns the counts so far.
func (h *Heap) Stats() Stats {
	s := h.stats
	s.Used = uint64(h.top-oldStart) + uint64(h.next()-h.youngStart)
	return s
}

// IsObject reports whether ref is neither null nor an i31.
func IsObject(ref abi.Ref) bool { return ref != 0 && ref&1 == 0 }

// isYoung and isOld are false for null and for an i31. Rotating moves the tag of an i31 to the top,
// so that one comparison does.
func isYoung(ref uint32) bool { return (ref>>1|ref<<31)-1 < abi.HeapYoungEnd/2-1 }

func isOld(ref uint32) bool {
	return (ref>>2|ref<<30)-abi.HeapYoungEnd/4 < (abi.MemoryReach-abi.HeapYoungEnd)/4
}
