package size

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pithwasm/pith/internal/image"
)

// Run is bytes that the file holds for a memory or a data segment.
type Run struct {
	Owner *Owner
	// Address is in the memory, or counts from the start of a segment that is kept as a segment.
	Address uint64
	Bytes   []byte
}

// memoryRange is a segment's place in a memory, or just a range of addresses.
type memoryRange struct {
	start, end uint64
	owner      *Owner
}

// rangeBytes divides a memory whose segments are not known.
const rangeBytes = 256 << 10

func (img *Image) nameData() {
	p := img.File.Program
	for i := range p.Datas {
		img.segments = append(img.segments, img.segmentOwner(i))
	}
	for i := range p.Preloads {
		ranges := img.segmentRanges(&p.Preloads[i])
		if len(ranges) == 0 {
			ranges = addressRanges(&p.Preloads[i])
		}
		img.memories = append(img.memories, ranges)
	}
}

func (img *Image) segmentOwner(i int) *Owner {
	o := &Owner{Kind: Data, Name: "segment " + strconv.Itoa(i), Index: i}
	if img.outline != nil && i < len(img.outline.Segments) {
		o.Name = cmp.Or(img.outline.Segments[i].Name, o.Name)
	}
	return o
}

// segmentRanges returns the segments that a preload was made from, which do not overlap. A snapshot's has none.
func (img *Image) segmentRanges(l *image.Preload) []memoryRange {
	if img.outline == nil || img.File.Program.Snapshot != nil {
		return nil
	}
	var ranges []memoryRange
	for i, s := range img.outline.Segments {
		if s.Memory != l.Memory || s.Size == 0 {
			continue
		}
		r := memoryRange{s.Address, s.Address + uint64(s.Size), img.segmentOwner(i)}
		if i < len(img.segments) {
			r.owner = img.segments[i]
		}
		r.owner.Detail = fmt.Sprintf("%d bytes at %#x", s.Size, s.Address)
		ranges = append(ranges, r)
	}
	slices.SortFunc(ranges, func(a, b memoryRange) int { return cmp.Compare(a.start, b.start) })
	return ranges
}

// addressRanges returns the ranges in which a preload has any bytes.
func addressRanges(l *image.Preload) []memoryRange {
	var ranges []memoryRange
	var start uint64
	for at, b := range l.Runs() {
		for start = max(start, at/rangeBytes*rangeBytes); start < at+uint64(len(b)); start += rangeBytes {
			name := fmt.Sprintf("memory %d, %#x to %#x", l.Memory, start, start+rangeBytes)
			ranges = append(ranges, memoryRange{start, start + rangeBytes, &Owner{Kind: Data, Name: name, Index: NoIndex}})
		}
	}
	return ranges
}

// preloadedRuns yields the contents of the memories, cut where their owners change.
func (img *Image) preloadedRuns(yield func(Run) bool) {
	for i, ranges := range img.memories {
		for at, b := range img.File.Program.Preloads[i].Runs() {
			for len(b) > 0 {
				for len(ranges) > 1 && ranges[0].end <= at {
					ranges = ranges[1:]
				}
				n := uint64(len(b))
				if len(ranges) > 1 {
					n = min(n, ranges[0].end-at)
				}
				if !yield(Run{ranges[0].owner, at, b[:n]}) {
					return
				}
				at, b = at+n, b[n:]
			}
		}
	}
}

// DataRuns returns the data of the image, less the runs of zeros that a memory's contents leave out.
func (img *Image) DataRuns() []Run {
	runs := slices.Collect(img.preloadedRuns)
	for i, d := range img.File.Program.Datas {
		if len(d.Bytes) > 0 {
			runs = append(runs, Run{Owner: img.segments[i], Bytes: d.Bytes})
		}
	}
	return runs
}
