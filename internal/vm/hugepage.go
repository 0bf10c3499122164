package vm

import (
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// Huge pages save a guest that fills its memory most of its page faults and TLB misses, but make one
// that writes a few bytes here and there hold 2 MiB for each. So a memory starts with small pages, and
// now and then the runtime looks which of them the guest has touched. Where it has filled a stretch, as
// much again beyond that gets huge pages. The range grows only when the guest fills small pages past
// its end, since a huge page does not show how much of it is used. The small pages of a filled stretch are
// exchanged for huge ones a few at a time, so only a guest that goes on running pays for that.

// pageSizes is which pages of a reservation are huge.
type pageSizes struct {
	// small says that the kernel has been told to use no others by itself.
	small bool
	// hugeStart and hugeEnd are the addresses of the range, or zero.
	hugeStart, hugeEnd uint64
	// From exchanged to filled, it may still have small pages.
	exchanged, filled uint64
}

const (
	smallPerHuge = sys.HugePageSize / sys.PageSize
	// minGap is how much may be untouched within a stretch that counts as filled. A long stretch may
	// have a gap of its own length.
	minGap = 2 * sys.HugePageSize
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

// followFilling gives huge pages to what the guest is about to fill, and reports whether it gave any.
func (r *reservation) followFilling() bool {
	start, filled := r.filledStretch()
	if filled == r.pages.hugeEnd || r.region.Divide(r.mappings()+splitMappings) != nil {
		return false
	}
	end := min(filled+max(filled-start, minGap), r.base+r.span)
	r.region.AdviseHuge(start, end-start, true)
	p := &r.pages
	p.hugeStart, p.hugeEnd, p.exchanged, p.filled = start, end, max(p.exchanged, start), filled
	return true
}

// exchangePages goes on until the deadline, and reports whether it had any work.
func (r *reservation) exchangePages(deadline time.Time) bool {
	p := &r.pages
	had := p.exchanged < p.filled
	for ; p.exchanged < p.filled && time.Now().Before(deadline); p.exchanged += sys.HugePageSize {
		r.region.MakeHuge(p.exchanged)
	}
	return had
}

// filledStretch returns the range of huge pages with what the guest has filled beyond it, or, if there
// is no such range yet, the first stretch that it has filled. Both results are zero if there is neither.
func (r *reservation) filledStretch() (start, end uint64) {
	start, end = r.pages.hugeStart, r.pages.hugeEnd
	from := r.base
	if r.template != nil {
		from += r.template.end // Its pages are in memory whether this guest has touched them or not.
	}
	from = sys.AlignUp(max(from, end), sys.HugePageSize)
	last, horizon := (r.base+r.size)&^(sys.HugePageSize-1), from+maxSearch
	var buffer [surveyed * smallPerHuge]byte
	var pages []byte
	for at := from; at < last; at, pages = at+sys.HugePageSize, pages[smallPerHuge:] {
		if end != 0 {
			horizon = end + max(end-start, minGap)
		}
		if at > horizon {
			break
		}
		if len(pages) == 0 {
			pages = buffer[:min(uint64(len(buffer)), (last-at)/sys.PageSize)]
			if r.region.Resident(at, pages) != nil {
				break
			}
		}
		if mostlyResident(pages[:smallPerHuge]) {
			end = at + sys.HugePageSize
			if start == 0 {
				start = at
			}
		}
	}
	return start, end
}

func mostlyResident(pages []byte) bool {
	n := 0
	for _, page := range pages {
		n += int(page & 1)
	}
	return n > len(pages)/2
}

// fillWatch paces the looks that a store takes at its memories: soon after one that found a memory
// being filled, and ever more rarely after that.
type fillWatch struct {
	// wait is how many parks to let pass, and misses how many looks in a row have found nothing.
	wait, misses uint8
	// eager is how many more parks to ask for, rather than wait for Go's.
	eager uint8
}

const (
	maxMisses  = 6
	eagerParks = 32
	// exchangeTime is for how long a park goes on starting exchanges.
	exchangeTime = 100 * time.Microsecond
)

// watchFilling is called at each park, and reports whether it wants another soon.
func (s *Store) watchFilling() (soon bool) {
	w := &s.filling
	switch {
	case s.memoryBytes < minGap:
		return false
	case w.wait > 0:
		w.wait--
		return false
	}
	deadline := time.Now().Add(exchangeTime)
	for _, m := range s.memories {
		if m.space.size >= minGap && (m.space.followFilling() || m.space.exchangePages(deadline)) {
			*w = fillWatch{eager: eagerParks}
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
