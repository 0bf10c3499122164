package heap

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
)

// These keep a heap within three times its reachable objects and a constant: the old generation
// grows to twice what was reachable, and may be a nursery beyond that; the nursery grows to a
// quarter of it; the tables take a twentieth.
const (
	minNursery  = 2 << 20
	baseNursery = 8 << 20
	maxNursery  = 32 << 20
	minGrowth   = 4 << 20
)

// maxChurn is how many times its size may be allocated before an old generation that does not grow
// is collected all the same, since it may have become garbage.
const maxChurn = 512

// Due reports whether Poll would collect.
func (h *Heap) Due() bool {
	return h.spilled || h.options.Stress || h.top > h.threshold || h.boxes.minorDue()
}

// Poll collects if Make and Box have made that worthwhile.
func (h *Heap) Poll() error {
	if !h.Due() {
		return nil
	}
	return h.collect(0)
}

// Collect frees every object that is unreachable.
func (h *Heap) Collect() error {
	if err := h.minor(); err != nil {
		return err
	}
	return h.full(0)
}

// collect empties the nursery, and makes room for extra bytes in the old generation.
func (h *Heap) collect(extra uint32) error {
	if err := h.minor(); err != nil {
		return err
	}
	// Under stress, full collections are rarer in a larger heap, or they would take quadratic time.
	stress := h.options.Stress && h.stats.Minor%(1+h.stats.Live>>14) == 0
	stale := h.top > oldStart+minGrowth && h.churn > maxChurn*uint64(h.top-oldStart)
	if stress || stale || uint64(h.top)+uint64(extra) > uint64(h.threshold) || h.boxes.fullDue(h.stats.Live) || h.roomAhead(extra) != nil {
		if err := h.full(extra); err != nil {
			return err
		}
	}
	var err error
	if uint64(h.top-oldStart)+uint64(extra) > uint64(h.limit) {
		err = h.fullError(uint64(extra))
	} else {
		err = h.roomAhead(extra)
	}
	if err != nil {
		// With no nursery, the next allocation comes back here, and nothing is added meanwhile.
		h.youngEnd = h.youngStart
	}
	return err
}

// fullError says that the old objects and extra more bytes would exceed the heap's limit.
func (h *Heap) fullError(extra uint64) error {
	return &limit.Error{Resource: limit.Heap, Wanted: uint64(h.top-oldStart) + extra, Allowed: uint64(h.limit)}
}

func (h *Heap) setThreshold(extra uint32) {
	live := uint64(h.top - oldStart)
	h.threshold = oldStart + uint32(min(2*live+uint64(extra)+minGrowth, uint64(h.limit)))
}

// nurseryCeiling is the greatest size that the nursery may have now. It is also by how much the
// reachable objects can pass the limit before that is noticed.
func (h *Heap) nurseryCeiling() uint32 {
	size := min(baseNursery+uint32(h.stats.Live/4)&^(hugePage-1), maxNursery)
	return min(size, alignUp(h.limit/8, pageSize))
}

// nurserySizing chooses between the two nurseries. The small one leaves the program's data in the
// second-level cache, which is worth some copying. The large one gives objects time to die.
type nurserySizing struct {
	// excess is the work that the small one has lately caused beyond its allowance.
	excess uint64
	// large is the size of the large one, and turns how often that has been filled in a row.
	large, turns uint32
}

const (
	// A nursery is large enough if the work of emptying it is at most this fraction of its size.
	smallAllowance = 5
	largeAllowance = 64
	// largeTurns is how often the large nursery is filled before the small one is tried again.
	largeTurns = 16
)

// renewNursery follows a minor collection that has copied or visited work bytes.
func (h *Heap) renewNursery(work uint64) {
	start, used, size := h.youngStart, h.next()-h.youngStart, h.youngEnd-h.youngStart
	n := &h.sizing
	h.youngPeak, h.churn = max(h.youngPeak, h.zeroed), h.churn+uint64(used)
	switch {
	case h.options.Stress:
		// Moving on keeps the poison in place for a stale reference to find.
		h.poison(start, used)
		start += used
		if start > smallNursery+smallNurserySize {
			start = smallNursery
		}
		size = smallNurserySize
	case used < size/2: // Something else than a full nursery was the cause.
	case start == smallNursery:
		n.excess = max(n.excess+work, uint64(used/smallAllowance)) - uint64(used/smallAllowance)
		if n.excess > smallNurserySize && h.nurseryCeiling() > smallNurserySize && h.openLargeNursery() {
			h.useHugePages()
			start, size, n.turns = largeNursery, max(n.large, minNursery), 0
		}
	case n.turns == largeTurns:
		start, size, n.large, n.excess = smallNursery, smallNurserySize, size, 0
	default:
		n.turns++
		if work > uint64(used/largeAllowance) {
			size *= 2
		}
	}
	if size == 0 {
		size = smallNurserySize
	}
	h.resetNursery(start, min(size, h.nurseryCeiling()))
}

// shrinkNursery follows a full collection, which may have lowered the ceiling.
func (h *Heap) shrinkNursery() {
	h.youngEnd = min(h.youngEnd, h.youngStart+h.nurseryCeiling())
	if end := alignUp(h.youngEnd, hugePage); end < h.youngPeak {
		h.discard(h.base, end, alignUp(h.youngPeak, hugePage)-end)
		h.youngPeak = end
	}
}

// poisoned is no type's ID, and as a reference it points to a page that holds no object.
const poisoned = abi.MemoryReach - 0x2154

func (h *Heap) poison(from, size uint32) {
	if size != 0 {
		*h.base.word(from) = poisoned
		h.repeat(from, wordSize, size)
	}
}
