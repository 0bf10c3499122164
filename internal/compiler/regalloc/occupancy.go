package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// occupancy has a set of up to 64 registers, or slots, at each position. The union of each run of
// positions is kept too, so that a long range is quick to ask about.
type occupancy struct {
	at, runs []RegSet
}

const runLength = 32

func (o *occupancy) reset(insts int) {
	o.at, o.runs = scratch.Zeroed(o.at, 2*insts), scratch.Zeroed(o.runs, 2*insts/runLength+1)
}

func (o *occupancy) addAt(p position, set RegSet) {
	o.at[p] |= set
	o.runs[p/runLength] |= set
}

func (o *occupancy) add(ranges []interval, set RegSet) {
	for _, r := range ranges {
		at := o.at[r.start:r.end]
		for i := range at {
			at[i] |= set
		}
		for run := r.start / runLength; run <= (r.end-1)/runLength; run++ {
			o.runs[run] |= set
		}
	}
}

// free returns the members of set that are nowhere in the ranges.
func (o *occupancy) free(set RegSet, ranges ...interval) RegSet {
	for _, r := range ranges {
		for p := r.start; p < r.end && set != 0; {
			run := o.runs[p/runLength]
			if end := (p/runLength + 1) * runLength; run&set == 0 || p%runLength == 0 && end <= r.end {
				set, p = set&^run, end
			} else {
				set, p = set&^o.at[p], p+1
			}
		}
	}
	return set
}
