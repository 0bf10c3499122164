package image

import (
	"math"

	"github.com/pithwasm/pith/internal/wire"
)

// The index of memory contents saves measuring them. For each Preload it has a list of groups, which is empty if that is to be
// measured. A group has four numbers: the bytes of runs and of stored since the group before, the zeros before it, and its span.
const (
	// Fewer bytes of runs than minIndexed take only microseconds to measure.
	minIndexed = 4 << 10
	// indexShare is the largest fraction of the stored bytes that their index may add.
	indexShare = 2048
)

func appendDataIndex(b []byte, p *Program) []byte {
	var hasGroups bool
	index := wire.AppendList(b, p.Preloads, func(b []byte, l Preload) []byte {
		if len(l.runs) >= minIndexed && l.measure(math.MaxUint32) {
			if list := appendGroups(nil, l.groups); len(list) <= len(l.stored)/indexShare {
				hasGroups = true
				return append(b, list...)
			}
		}
		return appendGroups(b, nil)
	})
	if !hasGroups {
		return b
	}
	return index
}

func appendGroups(b []byte, groups []group) []byte {
	var last cursor
	return wire.AppendList(b, groups, func(b []byte, g group) []byte {
		b = wire.AppendCount(wire.AppendCount(b, g.first.run-last.run), g.first.stored-last.stored)
		last = g.first
		return wire.Append(wire.Append(b, g.start-g.first.at), g.end-g.start)
	})
}

// dataIndex ignores the record unless the file is intact, since nothing else shows that it is true to the runs.
func (d *decoder) dataIndex() {
	if record := d.Take(uint64(len(d.Rest()))); d.intact {
		d.indexed = wire.NewReader(record)
		d.indexed.Count() // of Preloads
	}
}

// nextGroups returns what the index has for the next Preload, if anything.
func (d *decoder) nextGroups() []group {
	r := &d.indexed
	groups := make([]group, r.Count())
	var last group
	for i := range groups {
		first := cursor{last.end, last.first.run + int(r.Uint32()), last.first.stored + int(r.Uint32())}
		start := first.at + uint64(r.Uint32())
		last = group{first, start, start + r.Uint64()}
		groups[i] = last
	}
	if r.Failed() {
		return nil
	}
	return groups
}

// useGroups takes the place of measure, if there are groups and they start within the runs.
func (s *sparse) useGroups(groups []group) bool {
	if len(groups) == 0 {
		return false
	}
	last := groups[len(groups)-1]
	s.groups, s.Size = groups, last.end
	return last.first.run < len(s.runs) && last.first.stored <= len(s.stored)
}
