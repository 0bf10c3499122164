package vm

import (
	"bytes"
	"cmp"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// Huge pages save a guest that fills its memory most of its page faults and TLB misses, but make one
// that writes a few bytes here and there hold 2 MiB for each. So a memory starts with small pages, and
// now and then the runtime looks which of them the guest has touched. From the first stretch that it has
// filled, a range gets huge pages that is a few times what it has been seen to fill. Only small pages count
// for that, since a huge one does not show how much of it is used. Those of a filled stretch are exchanged
// for huge ones a few at a time, so only a guest that goes on running pays for it.

// pageSizes is which pages of a reservation are huge.
type pageSizes struct {
	// small says that the kernel has been told to use no others by itself.
	small bool
	// hugeStart and hugeEnd are the addresses of the range, or zero.
	hugeStart, hugeEnd uint64
	// seen is how much the guest has filled with small pages. From exchanged to filled, it may still have them.
	seen, exchanged, filled uint64
}

const (
	smallPerHuge = sys.HugePageSize / sys.MinPageSize
	// hugeFactor is the most that the range can be, as a multiple of what has been seen filled.
	hugeFactor = 8
	// minWatched is the size from which a memory is looked at.
	minWatched = 2 * sys.HugePageSize
	// maxSearch bounds the part of a memory in which a first filled stretch is looked for.
	maxSearch = 4 << 30
	// surveyed is how many huge pages' worth one system call looks at.
	surveyed = 32
)

// keepPagesSmall precedes a change of size. Some kernels are set to use huge pages unasked.
func (r *reservation) keepPagesSmall(size uint64) {
	if size >= sys.HugePageSize && !r.pages.small {
		r.region.AdviseHuge(r.region.Base, r.region.Size, false)
		r.pages.small = true
	}
}

// adviseFrom says of what has been added to the region what has been said of the rest.
func (r *reservation) adviseFrom(start uint64) {
	end := r.region.End()
	huge := min(max(r.pages.hugeEnd, start), end)
	if huge > start {
		r.region.AdviseHuge(start, huge-start, true)
	}
	if huge < end && r.pages.small {
		r.region.AdviseHuge(huge, end-huge, false)
	}
}

// followFilling gives huge pages to what the guest is about to fill, and reports whether it gave any.
func (r *reservation) followFilling() bool {
	if !sys.UsesHugePages() {
		return false
	}
	start, filled, seen := r.survey()
	p := &r.pages
	if seen == p.seen || r.region.Divide(r.mappings()+splitMappings) != nil {
		return false
	}
	end := min(max(start+hugeFactor*seen, filled), r.base+r.span)
	r.region.AdviseHuge(start, min(end, r.region.End())-start, true)
	p.hugeStart, p.hugeEnd, p.seen, p.exchanged, p.filled = start, end, seen, max(p.exchanged, start), filled
	return true
}

// exchangePages goes on until the deadline, and reports whether it had any work.
func (r *reservation) exchangePages(deadline time.Time) bool {
	p := &r.pages
	had := p.exchanged < p.filled
	for ; p.exchanged < p.filled && time.Now().Before(deadline); p.exchanged += sys.HugePageSize {
		var pages [smallPerHuge]byte
		if r.region.Resident(p.exchanged, pages[:]) == nil && mostlyResident(pages[:]) {
			r.region.MakeHuge(p.exchanged)
		}
	}
	return had
}

// survey looks past the range of huge pages for what the guest has filled, as far as the range could then
// reach. It returns the range's start, the end of the last that it has found, and the new total.
func (r *reservation) survey() (start, end, seen uint64) {
	start, end, seen = r.pages.hugeStart, r.pages.hugeEnd, r.pages.seen
	from := r.base
	if r.template != nil {
		from += r.template.end // Its pages are in memory whether this guest has touched them or not.
	}
	from = sys.AlignUp(max(from, end), sys.HugePageSize)
	last, horizon := (r.base+r.size)&^(sys.HugePageSize-1), from+maxSearch
	var buffer [surveyed * smallPerHuge]byte
	var pages []byte
	for at := from; at < last; at, pages = at+sys.HugePageSize, pages[smallPerHuge:] {
		if start != 0 {
			horizon = start + hugeFactor*(seen+sys.HugePageSize) - sys.HugePageSize
		}
		if at > horizon {
			break
		}
		if len(pages) == 0 {
			pages = buffer[:min(uint64(len(buffer)), (last-at)/sys.MinPageSize)]
			if r.region.Resident(at, pages) != nil {
				break
			}
		}
		if mostlyResident(pages[:smallPerHuge]) {
			start, end, seen = cmp.Or(start, at), at+sys.HugePageSize, seen+sys.HugePageSize
		}
	}
	return start, end, seen
}

func mostlyResident(pages []byte) bool { return bytes.Count(pages, []byte{0}) < len(pages)/2 }

// fillWatch paces the looks that a store takes at its memories: soon after one that found a memory
// being filled, and ever more rarely after that.
type fillWatch struct {
	// wait is how many parks to let pass, and misses how many looks in a row have found nothing.
	wait, misses uint8
	// eager is how many more parks to ask for, rather than wait for Go's.
	eager uint8
	// next is the memory that a look starts at.
	next int
}

const (
	maxMisses  = 6
	eagerParks = 32
	// lookTime is for how long a park goes on to another memory or another exchange.
	lookTime = 100 * time.Microsecond
)

// watchFilling is called at each park, and reports whether it wants another soon.
func (s *Store) watchFilling() (soon bool) {
	w := &s.filling
	switch {
	case s.payer.memoryBytes.Load() < minWatched && !s.sharesMemory:
		return false
	case w.wait > 0:
		w.wait--
		return false
	}
	deadline := time.Now().Add(lookTime)
	for left := len(s.memories); left > 0 && time.Now().Before(deadline); left-- {
		w.next = (w.next + 1) % len(s.memories)
		if s.memories[w.next].lookAtFilling() {
			w.misses, w.eager = 0, eagerParks
		}
	}
	if w.eager > 0 {
		w.eager--
		return true
	}
	w.misses = min(w.misses+1, maxMisses)
	w.wait = 1<<w.misses/2 - 1
	return false
}

// lookAtFilling reports whether it has had any work. It leaves a shared memory to another thread that is at it.
func (m *Memory) lookAtFilling() bool {
	if !m.sharing.tryLock() {
		return false
	}
	defer m.sharing.unlock()
	r := &m.space
	return r.size >= minWatched && (r.followFilling() || r.exchangePages(time.Now().Add(lookTime)))
}
