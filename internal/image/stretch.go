package image

import "github.com/pithwasm/pith/internal/sys"

// A Stretch is the part of a Preload between two addresses. Those of one Preload can be copied at once.
type Stretch struct {
	Start, End uint64
	// Pages are the ranges of pages in it that are not all zeros.
	Pages []sys.Range

	// These start at the first run that reaches into it, and at is where that run's zeros do.
	runs, stored []byte
	at           uint64
}

// Stretches cuts the contents wherever an address plus skew is a multiple of size, a power of two. Both are whole
// pages. It leaves out the stretches that have only zeros.
func (s *sparse) Stretches(size, skew uint64) []Stretch {
	var list []Stretch
	var at, skip, length, stored uint64
	var end, paged uint64 // The last stretch ends at end, and its last range of pages at paged.
	for i, runs := 0, s.runs; i < len(runs); at, stored = at+skip+length, stored+length {
		first := i
		skip, i = number(runs, i)
		length, i = number(runs, i)
		for start := max(at+skip, paged); start < at+skip+length; start = paged {
			if start >= end {
				end = sys.AlignUp(start+skew+1, size) - skew
				list = append(list, Stretch{Start: end - min(end, size), End: end, runs: runs[first:], stored: s.stored[stored:], at: at})
			}
			paged = min(sys.AlignUp(at+skip+length, sys.PageSize), end)
			list[len(list)-1].addPages(start&^(sys.PageSize-1), paged)
		}
	}
	return list
}

func (s *Stretch) addPages(start, end uint64) {
	if last := len(s.Pages) - 1; last >= 0 && s.Pages[last].End == start {
		s.Pages[last].End = end
	} else {
		s.Pages = append(s.Pages, sys.Range{Start: start, End: end})
	}
}

// Choosing how to copy a few bytes takes longer than copying shortRun of them, and clearing those that were too many.
const shortRun = 32

// CopyTo writes the stretch to its place in a whole memory, where it must be zeroed.
func (s *Stretch) CopyTo(mem []byte) {
	at, runs, stored := s.at, s.runs, s.stored
	mem = mem[:min(s.End, uint64(len(mem)))]
	var skip, length uint64
	for i := 0; i < len(runs) && at < s.End; at, stored = at+length, stored[length:] {
		skip, i = number(runs, i)
		length, i = number(runs, i)
		at += skip
		if length <= shortRun && at >= s.Start && at+2*shortRun <= uint64(len(mem)) && len(stored) >= shortRun {
			*(*[shortRun]byte)(mem[at:]) = [shortRun]byte(stored)
			*(*[shortRun]byte)(mem[at+length:]) = [shortRun]byte{}
		} else if start, end := max(at, s.Start), min(at+length, s.End); start < end {
			copy(mem[start:end], stored[start-at:])
		}
	}
}
