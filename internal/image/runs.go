package image

import (
	"encoding/binary"
	"math/bits"

	"github.com/pithwasm/pith/internal/sys"
)

// A cursor is the place of a run: where its zeros start, and its indexes in runs and in stored.
type cursor struct {
	at          uint64
	run, stored int
}

// A group is runs that have no page of zeros between them, from the first's bytes to the end of the last's. A file can have
// tens of thousands of runs, and its groups say where they go without another reading.
type group struct {
	first      cursor
	start, end uint64
}

// groupSpan is how long a group gets before a run starts another, and so bounds the search for an address in it.
const groupSpan = 64 << 10

// measure checks the runs, and sets Size and groups.
func (s *sparse) measure(maxSkip uint64) bool {
	runs := s.runs
	if len(runs) > 0 && runs[len(runs)-1] >= 0x80 {
		return false
	}
	s.groups = make([]group, 0, len(s.stored)/groupSpan*3/2)
	var c cursor
	var full uint64 // where the last group is long enough
	for c.run < len(runs) {
		skip, i := number(runs, c.run)
		if skip > maxSkip || i == len(runs) {
			return false
		}
		length, i := number(runs, i)
		if length > uint64(len(s.stored)) {
			return false
		}
		if skip >= sys.MinPageSize || c.at >= full {
			s.groups, full = append(s.groups, group{first: c, start: c.at + skip}), c.at+skip+groupSpan
		}
		c = passShortRuns(runs, cursor{c.at + skip + length, i, c.stored + int(length)}, full)
		if c.stored > len(s.stored) {
			return false
		}
		s.groups[len(s.groups)-1].end = c.at
	}
	s.Size = c.at
	return c.stored == len(s.stored)
}

// passShortRuns passes runs whose numbers have one byte each, four at a time, until about the given address.
func passShortRuns(runs []byte, c cursor, until uint64) cursor {
	const continued, evenBytes, sumOfFour = 0x8080808080808080, 0x00ff00ff00ff00ff, 0x0001000100010001
	pass := func(word uint64, count int) {
		skips, lengths := word&evenBytes*sumOfFour>>48, word>>8&evenBytes*sumOfFour>>48
		c = cursor{c.at + skips + lengths, c.run + 2*count, c.stored + int(lengths)}
	}
	for c.run+8 <= len(runs) && c.at < until {
		word := binary.LittleEndian.Uint64(runs[c.run:])
		if word&continued != 0 {
			short := bits.TrailingZeros64(word&continued) / 16
			pass(word&(1<<(16*short)-1), short)
			break
		}
		pass(word, 4)
	}
	return c
}

// number reads the one at an index of runs, and returns the index after it. A wire.Reader would take three times as long.
func number(runs []byte, i int) (n uint64, next int) {
	for shift := 0; ; shift += 7 {
		b := runs[i]
		n, i = n|uint64(b&0x7f)<<(shift&63), i+1
		if b < 0x80 {
			return n, i
		}
	}
}
