package vm

import (
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
)

// Copying a large module's data into a new memory would be mostly page faults. So the pages are asked for
// beforehand, in bulk: huge ones where the data has most of the small ones, which would take longer.
// Idle processors share the work, a stretch at a time.
const (
	// Outside these sizes, in bytes, it would not pay, or would hold up a guest's cancelling.
	minPrefaulted, maxPrefaulted = 1 << 20, 64 << 20
	minHugeFill                  = sys.HugePageSize / 2
)

// preload copies the first contents to a memory that is untouched.
func (r *reservation) preload(p *image.Preload) {
	stretches := p.Stretches(sys.HugePageSize, r.base%sys.HugePageSize)
	// Advice waits for every page fault, so it is given before any and taken back after all.
	for _, huge := range r.hugeRanges(stretches) {
		r.region.AdviseHuge(r.base+huge.Start, huge.End-huge.Start, true)
		defer r.region.AdviseHuge(r.base+huge.Start, huge.End-huge.Start, false) // The pages stay, and the mappings are joined again.
	}
	sys.Share(len(stretches), func(i int) {
		for _, pages := range stretches[i].Pages {
			r.region.Populate(r.base+pages.Start, pages.End-pages.Start)
		}
		stretches[i].CopyTo(r.bytes())
	})
}

// hugeRanges returns where huge pages are to be, if they can.
func (r *reservation) hugeRanges(stretches []image.Stretch) (ranges []sys.Range) {
	if !sys.UsesHugePages() || !r.pages.small {
		return nil
	}
	for _, s := range stretches {
		var filled uint64
		for _, pages := range s.Pages {
			filled += pages.End - pages.Start
		}
		switch last := len(ranges) - 1; {
		case filled < minHugeFill || s.End-s.Start < sys.HugePageSize || s.End > r.size:
		case last >= 0 && ranges[last].End == s.Start:
			ranges[last].End = s.End
		default:
			ranges = append(ranges, sys.Range{Start: s.Start, End: s.End})
		}
	}
	if r.region.Divide(r.mappings()+splitMappings*uint64(len(ranges))) != nil {
		return nil
	}
	return ranges
}
