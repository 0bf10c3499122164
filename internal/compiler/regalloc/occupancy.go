package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// occupancy has a set of up to 64 registers, or slots, at each position. The union of each run of
// positions is kept too, and of each run of runs, so that a long range is quick to ask about.
type occupancy struct {
	at, runs, stretches []RegSet
}

const (
	runLength     = 32
	stretchLength = 128 * runLength
)

func (o *occupancy) reset(insts int) {
	o.at, o.runs = scratch.Zeroed(o.at, 2*insts), scratch.Zeroed(o.runs, 2*insts/runLength+1)
	o.stretches = scratch.Zeroed(o.stretches, 2*insts/stretchLength+1)
}

func (o *occupancy) addAt(p position, set RegSet) {
	o.at[p] |= set
	o.runs[p/runLength] |= set
	o.stretches[p/stretchLength] |= set
}

func (o *occupancy) add(ranges []interval, set RegSet) {
	for _, r := range ranges {
		at := o.at[r.start:r.end]
		for i := range at {
			at[i] |= set
		}
		for run := r.start / runLength; run <= (r.end-1)/runLength; run++ {
			o.runs[run] |= set
			o.stretches[run/(stretchLength/runLength)] |= set
		}
	}
}

// free returns the members of set that are nowhere in the ranges.
func (o *occupancy) free(set RegSet, ranges ...interval) RegSet {
	for _, r := range ranges {
		for p := r.start; p < r.end && set != 0; {
			run := o.runs[p/runLength]
			switch end := (p/runLength + 1) * runLength; {
			case p%stretchLength == 0 && p+stretchLength <= r.end:
				set, p = set&^o.stretches[p/stretchLength], p+stretchLength
			case run&set == 0 || p%runLength == 0 && end <= r.end:
				set, p = set&^run, end
			default:
				set, p = set&^o.at[p], p+1
			}
		}
	}
	return set
}
