package image

import "github.com/pithwasm/pith/internal/sys"

// A Stretch is the part of a Preload between two addresses. Those of one Preload can be copied at once.
type Stretch struct {
	Start, End uint64
	// Pages are the ranges of pages in it that are not all zeros.
	Pages []sys.Range

	// first is at the first group that reaches into it.
	first sys.Scattering
}

// Stretches cuts the contents wherever an address plus skew is a multiple of size, a power of two. Both are whole
// pages. It leaves out the stretches that have only zeros.
func (s *sparse) Stretches(size, skew uint64) []Stretch {
	var list []Stretch
	var end, paged uint64 // The last stretch ends at end, and its last range of pages at paged.
	for _, g := range s.groups {
		for start := max(g.start, paged); start < g.end; start = paged {
			if start >= end {
				end = sys.AlignUp(start+skew+1, size) - skew
				first := sys.Scattering{Runs: s.runs[g.first.run:], Packed: s.stored[g.first.stored:], At: g.first.at}
				list = append(list, Stretch{Start: end - min(end, size), End: end, first: first})
			}
			paged = min(sys.AlignUp(g.end, sys.PageSize), end)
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
	mem = mem[:min(s.End, uint64(len(mem)))]
	at, runs, stored, scatters := s.first.At, s.first.Runs, s.first.Packed, sys.CanScatter()
	var skip, length uint64
	for i := 0; i < len(runs) && at < s.End; at, stored = at+length, stored[length:] {
		if scatters && at >= s.Start {
			next := sys.Scattering{Runs: runs[i:], Packed: stored, At: at}
			next.ShortRuns(mem)
			at, i, stored = next.At, len(runs)-len(next.Runs), next.Packed
		}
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
