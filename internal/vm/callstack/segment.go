package callstack

import (
	"iter"
	"unsafe"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Frame is one native frame of a function, or a call to a host function.
type Frame struct {
	place
	// Import is what a host function was imported as, if it was.
	Import *wasm.Import

	record record
}

// A place is the part of a Frame that every frame has. It is no larger than the least that a call
// takes of the guest's stack.
type place struct {
	// Code holds the function. It is nil for a host function.
	Code *Code
	// Offset and Kind are the place in the code's code, as a frametable.Table takes them.
	Offset uint32
	Kind   frametable.SpanKind
	// Boundary marks no call, but the place between a fiber and the function that resumed it.
	Boundary bool
	// Skipped marks no call either, but Offset native frames that were left out.
	Skipped bool
}

// Segment is the frames of one call from Go, innermost first. It never changes, so the stacks of
// nested calls share their outer segments, and no frame is walked twice while it waits.
type Segment struct {
	places []place
	// records is parallel to places, up to the last frame that has one.
	records []record
	// imported is the Import of the first frame, since no other can be a host function's.
	imported *wasm.Import
	// Outer holds the host function that made the call, and all below it.
	Outer *Segment
}

// Len returns the number of frames, without those of Outer.
func (s *Segment) Len() int { return len(s.places) }

// Frame returns one of them.
func (s *Segment) Frame(i int) Frame {
	f := Frame{place: s.places[i]}
	if i == 0 {
		f.Import = s.imported
	}
	if i < len(s.records) {
		f.record = s.records[i]
	}
	return f
}

// add appends a frame.
func (s *Segment) add(p place, rec record) {
	if rec != (record{}) {
		if len(s.records) == cap(s.records) {
			s.records = append(make([]record, 0, max(cap(s.places), 2*len(s.places))), s.records...)
		}
		s.records = append(append(s.records, make([]record, len(s.places)-len(s.records))...), rec)
	}
	s.places = append(s.places, p)
}

// Size returns the bytes that the frames take in Go's heap.
func (s *Segment) Size() uint64 {
	size := uint64(cap(s.places))*uint64(unsafe.Sizeof(place{})) + uint64(cap(s.records))*uint64(unsafe.Sizeof(record{}))
	for i := range s.records {
		size += uint64(len(s.records[i].values))
	}
	return size + uint64(unsafe.Sizeof(*s))
}

// Segments is a stack, innermost first. The Outer of each means nothing here, so they may be of
// several stores.
type Segments []*Segment

// AppendTo appends the segment, which may be nil, and those below it.
func (s *Segment) AppendTo(list Segments) Segments {
	for ; s != nil; s = s.Outer {
		list = append(list, s)
	}
	return list
}

func (list Segments) len() (frames int) {
	for _, s := range list {
		frames += s.Len()
	}
	return frames
}

// All yields the frames in order.
func (list Segments) All() iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		c := cursor{list: list}
		for i := range list.len() {
			if !yield(c.frame(i)) {
				return
			}
		}
	}
}

// A cursor finds a stack's frames by their numbers, quickly if each is near the last.
type cursor struct {
	list Segments
	// The segment at index starts with the frame numbered start.
	index, start int
}

func (c *cursor) frame(number int) Frame {
	for number < c.start {
		c.index--
		c.start -= c.list[c.index].Len()
	}
	for number >= c.start+c.list[c.index].Len() {
		c.start += c.list[c.index].Len()
		c.index++
	}
	return c.list[c.index].Frame(number - c.start)
}
