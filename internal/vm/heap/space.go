package heap

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// The parts of a heap, by offset, after those that package abi fixes.
const (
	logStart = abi.HeapNullGuard + 64
	logEnd   = logStart + 32<<10

	// The small nursery leaves room in a second-level cache. It is on small pages, so that a heap that
	// is hardly used costs little.
	smallNursery     = abi.HeapNullGuard + 64<<10
	smallNurserySize = 256 << 10
	largeNursery     = hugePage

	oldStart = abi.HeapYoungEnd + maskSpan
	oldEnd   = abi.MemoryReach - 2*hugePage

	// pageSize is the step of a nursery's size. It is the same on every system, so that collections are too.
	pageSize = sys.MinPageSize
	hugePage = sys.HugePageSize
)

// The collector's tables follow the heap's guard. Each is as large as the largest heap needs.
const (
	bitmapAt  = abi.MemoryReach + abi.MemoryGuard
	targetsAt = bitmapAt + abi.MemoryReach/maskSpan*maskSize
	stackAt   = targetsAt + abi.MemoryReach/maskSpan*wordSize
	spaceSize = stackAt + abi.MemoryReach
)

// A space is two guards and what follows each. Its two ranges of huge pages each split one in three.
const (
	plainMappings = 4
	hugeMappings  = plainMappings + 4
)

// Usage is the most that a heap takes.
var Usage = sys.Usage{Mappings: hugeMappings, AddressSpace: spaceSize}

// A space is the address space of a heap.
type space struct {
	region sys.Region
	base   address
	// dirty is where the old generation is known to be zero from.
	dirty uint32
	huge  bool
	// spoiled says that work was stopped, which may have left anything in the tables.
	spoiled bool
}

// bitmap has a bit for each word of the heap. It holds the marks during a full collection, and the
// remembered fields at other times.
func (s *space) bitmap() bitmap { return bitmap(s.base + address(tableOffsets[0])) }

// targets has, for each mask of the bitmap, the offset to which its first marked word moves.
func (s *space) targets() address { return s.base + address(tableOffsets[1]) }

// stack holds the work that a collection has yet to do.
func (s *space) stack() address { return s.base + address(tableOffsets[2]) }

// tableOffsets is a variable so that the package builds where an address has 32 bits.
var tableOffsets = [...]uint64{bitmapAt, targetsAt, stackAt}

// idle holds the spaces of small heaps that were freed. Their bitmaps are clear.
var idle = sys.NewPool(16, func(space) uint64 { return spaceSize }, func(s space) { s.region.Release() })

func newSpace() (space, error) {
	if s, ok := idle.Take(func(space) bool { return true }); ok {
		return s, nil
	}
	region, err := mapZeros(spaceSize, plainMappings, abi.HeapNullGuard)
	if err == nil {
		if err = region.Protect(region.Base+abi.MemoryReach, abi.MemoryGuard, sys.NoAccess); err != nil {
			region.Release()
		}
	}
	if err != nil {
		return space{}, fmt.Errorf("cannot reserve address space for a heap: %w", err)
	}
	return space{region: region, base: address(region.Base), dirty: oldStart}, nil
}

// mapZeros returns a region of small pages that is writable, apart from the first guard bytes.
func mapZeros(size, mappings, guard uint64) (sys.Region, error) {
	region, err := sys.Reserve(size, mappings)
	if err != nil {
		return region, err
	}
	region.AdviseHuge(region.Base, size, false)
	if err = region.Protect(region.Base+guard, size-guard, sys.Writable); err != nil {
		region.Release()
	}
	return region, err
}

// zero clears a range, and gives the whole pages in it back to the kernel.
func zero(region *sys.Region, from address, size uint32) {
	start, end := uint64(from), uint64(from)+uint64(size)
	first, last := sys.AlignUp(start, sys.PageSize), end&^(sys.PageSize-1)
	if first >= last || region.Discard(first, last-first) != nil { // That fails if the process has locked its memory.
		clear(from.bytes(0, size))
		return
	}
	clear(sys.Bytes(start, first-start))
	clear(sys.Bytes(last, end-last))
}

func (s *space) discard(table address, offset, size uint32) {
	zero(&s.region, table+address(offset), size)
}

// isSmall reports whether the space has too little in memory to be worth giving back.
func (s *space) isSmall() bool { return !s.huge && s.dirty-oldStart <= smallNurserySize }

func (s *space) free() {
	if !s.isSmall() || s.spoiled {
		s.region.Release()
	} else {
		idle.Put(*s)
	}
}

// extendOld notes that the old generation has been written up to end.
func (s *space) extendOld(end uint32) {
	s.dirty = max(s.dirty, end)
	if end > oldStart+hugePage {
		s.useHugePages()
	}
}

// useHugePages saves a heap that has proved busy most of its page faults and TLB misses.
func (s *space) useHugePages() {
	if r := &s.region; !s.huge && r.Divide(hugeMappings) == nil {
		s.huge = true
		r.AdviseHuge(r.Base+largeNursery, abi.HeapYoungEnd-largeNursery, sys.UsesHugePages())
		r.AdviseHuge(r.Base+abi.HeapYoungEnd+hugePage, oldEnd-abi.HeapYoungEnd-hugePage, sys.UsesHugePages())
	}
}

// trim gives back the old generation's memory above keep, and that of its tables.
func (s *space) trim(keep uint32) {
	from, to := alignUp(keep, hugePage), alignUp(s.dirty, hugePage)
	if from >= to {
		return
	}
	s.discard(s.base, from, to-from)
	s.discard(address(s.bitmap()), from/maskSpan*maskSize, (to-from)/maskSpan*maskSize)
	s.discard(s.targets(), from/maskSpan*wordSize, (to-from)/maskSpan*wordSize)
	s.dirty = from
}
