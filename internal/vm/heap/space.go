package heap

import (
	"fmt"
	"sync"

	"github.com/pithwasm/pith/internal/abi"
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

	pageSize = 4 << 10
	hugePage = 2 << 20
)

// The collector's tables follow the heap's guard. Each is as large as the largest heap needs.
const (
	bitmapAt  = abi.MemoryReach + abi.MemoryGuard
	targetsAt = bitmapAt + abi.MemoryReach/maskSpan*maskSize
	stackAt   = targetsAt + abi.MemoryReach/maskSpan*wordSize
	spaceSize = stackAt + abi.MemoryReach
)

// A space is the address space of a heap.
type space struct {
	base address
	// dirty is where the old generation is known to be zero from.
	dirty uint32
	huge  bool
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
var idle struct {
	sync.Mutex
	spaces []space
}

const maxIdle = 16

func newSpace() (space, error) {
	idle.Lock()
	if last := len(idle.spaces) - 1; last >= 0 {
		s := idle.spaces[last]
		idle.spaces = idle.spaces[:last]
		idle.Unlock()
		return s, nil
	}
	idle.Unlock()
	base, err := mapSpace(spaceSize, abi.HeapNullGuard)
	if err == nil {
		if err = base.forbid(abi.MemoryReach, abi.MemoryGuard); err != nil {
			base.unmap(spaceSize)
		}
	}
	if err != nil {
		return space{}, fmt.Errorf("cannot reserve address space for a heap: %w", err)
	}
	return space{base: base, dirty: oldStart}, nil
}

func (s *space) free() {
	idle.Lock()
	keep := !s.huge && s.dirty-oldStart <= smallNurserySize && len(idle.spaces) < maxIdle
	if keep {
		idle.spaces = append(idle.spaces, *s)
	}
	idle.Unlock()
	if !keep {
		s.base.unmap(spaceSize)
	}
}

// extendOld notes that the old generation has been written up to end.
func (s *space) extendOld(end uint32) {
	if s.dirty = max(s.dirty, end); end > oldStart+hugePage {
		s.useHugePages()
	}
}

// useHugePages saves a heap that has proved busy most of its page faults and TLB misses.
func (s *space) useHugePages() {
	if !s.huge {
		s.huge = true
		s.base.adviseHugePages(largeNursery, abi.HeapYoungEnd-largeNursery)
		s.base.adviseHugePages(abi.HeapYoungEnd+hugePage, oldEnd-abi.HeapYoungEnd-hugePage)
	}
}

// trim gives back the old generation's memory above keep, and that of its tables.
func (s *space) trim(keep uint32) {
	from, to := alignUp(keep, hugePage), alignUp(s.dirty, hugePage)
	if from >= to {
		return
	}
	s.base.discard(from, to-from)
	address(s.bitmap()).discard(from/maskSpan*maskSize, (to-from)/maskSpan*maskSize)
	s.targets().discard(from/maskSpan*wordSize, (to-from)/maskSpan*wordSize)
	s.dirty = from
}
