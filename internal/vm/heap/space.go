package heap

import (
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

// In a guarded space, the collector's tables follow the heap's guard. Each is as large as the largest heap needs.
const (
	bitmapAt  = abi.MemoryReach + abi.MemoryGuard
	spaceSize = bitmapAt + abi.MemoryReach/maskSpan*(maskSize+wordSize) + abi.MemoryReach
)

// A space is two guards and what follows each. Its two ranges of huge pages each split one in three.
const (
	plainMappings = 4
	hugeMappings  = plainMappings + 4
)

var guardedUsage = sys.Usage{Mappings: hugeMappings, AddressSpace: spaceSize}

// A space is the address space of a heap. Unless it is guarded, it grows as growth.go describes.
type space struct {
	region sys.Region
	base   address
	tables
	// end is the offset that the old generation may reach.
	end uint64
	// dirty is where the old generation is known to be zero from.
	dirty                      uint32
	guarded, nurseryOpen, huge bool
	// spoiled says that work was stopped, which may have left anything in the tables.
	spoiled bool
}

// Base returns the address from which an abi.Ref counts.
func (s *space) Base() uint64 { return uint64(s.base) }

type tables struct {
	bitmapAt, targetsAt, stackAt address
	// own is their region, unless they are in the heap's.
	own sys.Region
}

// placeTables lays out those for a heap that ends at an offset.
func placeTables(at, end uint64) tables {
	targets := at + end/maskSpan*maskSize
	return tables{bitmapAt: address(at), targetsAt: address(targets), stackAt: address(targets + end/maskSpan*wordSize)}
}

// bitmap has a bit for each word of the heap. It holds the marks during a full collection, and the
// remembered fields at other times.
func (t *tables) bitmap() bitmap { return bitmap(t.bitmapAt) }

// targets has, for each mask of the bitmap, the offset to which its first marked word moves.
func (t *tables) targets() address { return t.targetsAt }

// stack holds the work that a collection has yet to do.
func (t *tables) stack() address { return t.stackAt }

// idle holds the spaces of small heaps that were freed. Their bitmaps are clear.
var idle = sys.NewPool(16, func(s space) uint64 { return s.region.Size + s.own.Size }, func(s space) { s.release() })

// firstEnd is where a space that grows ends at first.
const firstEnd = abi.HeapYoungEnd + hugePage

func newSpace(guarded bool) (space, error) {
	if guarded {
		return newGuardedSpace()
	}
	if s, ok := idle.Take(func(s space) bool { return s.end == firstEnd }); ok {
		return s, nil
	}
	return newGrowingSpace(firstEnd)
}

func newGuardedSpace() (space, error) {
	if s, ok := idle.Take(func(s space) bool { return s.guarded }); ok {
		return s, nil
	}
	region, err := mapZeros(spaceSize, plainMappings, abi.HeapNullGuard)
	if err != nil {
		return space{}, err
	}
	if err := region.Protect(region.Base+abi.MemoryReach, abi.MemoryGuard, sys.NoAccess); err != nil {
		region.Release()
		return space{}, err
	}
	return space{
		region: region, base: address(region.Base), tables: placeTables(region.Base+bitmapAt, abi.MemoryReach),
		end: abi.MemoryReach, dirty: oldStart, guarded: true, nurseryOpen: true,
	}, nil
}

func (s *space) release() {
	s.region.Release()
	s.own.Release()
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
	if !s.isSmall() || s.spoiled || !s.guarded && s.end != firstEnd {
		s.release()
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
		r.AdviseHuge(r.Base+abi.HeapYoungEnd+hugePage, min(oldEnd, r.Size)-abi.HeapYoungEnd-hugePage, sys.UsesHugePages())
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
