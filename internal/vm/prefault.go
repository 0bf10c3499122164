package vm

import "github.com/pithwasm/pith/internal/sys"

// Copying a large module's data into a new memory would be mostly page faults. So the pages are asked for
// beforehand, in bulk: huge ones where the data has nearly all the small ones, since those cost little more.
const (
	// Outside these sizes, in bytes, it would not pay, or would hold up a guest's cancelling.
	minPrefaulted, maxPrefaulted = 1 << 20, 64 << 20
	minHugeFill                  = sys.HugePageSize * 3 / 4
)

// prefault brings in some ranges of a memory that is untouched. They count from its base.
func (r *reservation) prefault(ranges []sys.Range) {
	if sys.UsesHugePages() && r.pages.small && r.region.Divide(r.mappings()+splitMappings) == nil {
		r.prefaultHuge(ranges)
	}
	for _, pages := range ranges {
		r.region.Populate(r.base+pages.Start, pages.End-pages.Start)
	}
}

func (r *reservation) prefaultHuge(ranges []sys.Range) {
	for at := sys.AlignUp(r.base, sys.HugePageSize) - r.base; at+sys.HugePageSize <= r.size && len(ranges) > 0; at += sys.HugePageSize {
		var filled uint64
		for ; len(ranges) > 0; ranges = ranges[1:] {
			if start, end := max(ranges[0].Start, at), min(ranges[0].End, at+sys.HugePageSize); start < end {
				filled += end - start
			}
			if ranges[0].End > at+sys.HugePageSize {
				break
			}
		}
		if filled >= minHugeFill {
			r.region.AdviseHuge(r.base+at, sys.HugePageSize, true)
			r.region.Populate(r.base+at, sys.PageSize)
			r.region.AdviseHuge(r.base+at, sys.HugePageSize, false) // The page stays, and the mappings are joined again.
		}
	}
}
