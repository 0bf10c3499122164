package heap

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
)

// A heap that only explicit code uses has the same offsets as any other, but its region ends soon after the old
// generation does. Its tables are in a second region, and in proportion:
//
//	| null | small nursery | large nursery, closed until it is wanted | old generation |    | bitmap | targets | stack |
//
// It is extended before objects are added to the old generation, so a collection never runs out of room. If
// that cannot be done in place, the heap moves. No reference changes, since they are offsets.

// spare is how far past the top a collection may read or write, and what its stack needs besides a word for each object.
const spare = 2 * keptStack

// growingUsage is what such a space takes if it ends at an offset.
func growingUsage(end uint64) sys.Usage {
	return sys.Usage{Mappings: hugeMappings, AddressSpace: end + tablesSize(end)}
}

func tablesSize(end uint64) uint64 {
	return sys.AlignUp(end/maskSpan*(maskSize+wordSize)+end-abi.HeapYoungEnd+spare, sys.MaxPageSize)
}

func newGrowingSpace(end uint64) (s space, err error) {
	s.region, err = sys.ReserveGrowing(end, abi.MemoryReach, plainMappings)
	if errors.Is(err, sys.ErrOccupied) {
		s.region, err = sys.Reserve(end, plainMappings)
	}
	if err != nil {
		return s, err
	}
	s.base, s.dirty, s.end = address(s.region.Base), oldStart, abi.HeapYoungEnd
	s.region.AdviseHuge(s.region.Base, end, false)
	if err = s.region.Protect(s.Base()+abi.HeapNullGuard, largeNursery-abi.HeapNullGuard, sys.Writable); err == nil {
		err = s.extendTo(end, nil)
	}
	if err != nil {
		s.release()
	}
	return s, err
}

// extendTo lets the old generation reach end without moving. The bitmap keeps only the remembered fields.
func (s *space) extendTo(end uint64, remembered []uint32) error {
	if had := s.region.Size; end > had {
		if err := s.region.Extend(end); err != nil {
			return err
		}
		s.region.AdviseHuge(s.Base()+had, end-had, s.huge && sys.UsesHugePages())
	}
	if err := s.region.Protect(s.Base()+s.end, end-s.end, sys.Writable); err != nil {
		return err
	}
	region, err := mapZeros(tablesSize(end), 1, 0)
	if err != nil {
		return err
	}
	old := s.tables
	s.tables, s.end = placeTables(region.Base, end), end
	s.own = region
	s.copyMasks(&old, remembered)
	old.own.Release()
	return nil
}

func (t *tables) copyMasks(from *tables, fields []uint32) {
	for _, field := range fields {
		*t.bitmap().mask(field) = *from.bitmap().mask(field)
	}
}

// openLargeNursery reports whether that can be used.
func (s *space) openLargeNursery() bool {
	if !s.nurseryOpen {
		s.nurseryOpen = s.region.Protect(s.Base()+largeNursery, abi.HeapYoungEnd-largeNursery, sys.Writable) == nil
	}
	return s.nurseryOpen
}

// roomAhead lets the old generation take extra more bytes, and after them all that the nursery may come to hold.
// So the next minor collection can run, and a full one after it, even if the heap can grow no more.
func (h *Heap) roomAhead(extra uint32) error {
	return h.roomFor(uint64(extra) + uint64(h.youngEnd-h.youngStart) + maxYoung)
}

// roomFor lets the old generation take more bytes.
func (h *Heap) roomFor(more uint64) error {
	needed := min(uint64(h.top)+more+spare, abi.MemoryReach)
	if needed <= h.end {
		return nil
	}
	ample := min(h.end+(h.end-abi.HeapYoungEnd)/2, abi.MemoryReach)
	if ample > needed && h.growTo(ample) == nil {
		return nil
	}
	if err := h.growTo(needed); err != nil {
		return fmt.Errorf("cannot make room in the heap: %w", err)
	}
	return nil
}

func (h *Heap) growTo(end uint64) error {
	end = sys.AlignUp(end, hugePage)
	return h.changeUsage(growingUsage(end), func() error {
		err := h.extendTo(end, h.remembered)
		if errors.Is(err, sys.ErrOccupied) {
			err = h.moveTo(newGrowingSpace(end))
		}
		return err
	})
}

// Guard gives the heap all the address space and the guards that guarded code needs. After that it never moves.
func (h *Heap) Guard() error {
	if h.guarded {
		return nil
	}
	return h.changeUsage(guardedUsage, func() error { return h.moveTo(newGuardedSpace()) })
}

// changeUsage calls change if the quota lets the heap take that much.
func (h *Heap) changeUsage(usage sys.Usage, change func() error) error {
	more := usage.Minus(h.usage)
	if err := h.options.Quota.Check(more); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	h.options.Quota.Take(more)
	h.usage = h.usage.Plus(more)
	return nil
}

// moveTo takes the results of a function that makes a space. No collection may be in progress.
func (h *Heap) moveTo(to space, err error) error {
	if err != nil {
		return err
	}
	if h.nurseryOpen && !to.openLargeNursery() {
		to.release()
		return fmt.Errorf("%w: the system has no memory for a nursery", limit.Err)
	}
	if h.huge {
		to.useHugePages()
	}
	for _, part := range [...][2]uint32{{abi.HeapNullGuard, logEnd}, {h.youngStart, h.next()}, {oldStart, h.top}} {
		for at, n := range h.steps(part[1]-part[0], stride) {
			copy(to.base.bytes(part[0]+at, n), h.base.bytes(part[0]+at, n))
		}
	}
	if h.pause() {
		to.release()
		return ErrStopped
	}
	clear(to.base.bytes(h.next(), h.zeroed-h.next()))
	to.copyMasks(&h.tables, h.remembered)
	to.extendOld(h.top)
	to.spoiled = h.spoiled
	h.release()
	h.space = to
	if h.options.Moved != nil {
		h.options.Moved()
	}
	return nil
}
