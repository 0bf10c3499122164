package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// occupancy has a set of up to 64 registers, or slots, at each position. The union of each run of
// positions is kept too, and of each run of runs, so that a long range is quick to ask about.
type occupancy struct {
	at, runs, stretches []RegSet
}

const (
	runBits, stretchBits     = 4, 11
	runLength, stretchLength = 1 << runBits, 1 << stretchBits
)

func (o *occupancy) reset(insts int) {
	o.at, o.runs = scratch.Zeroed(o.at, 2*insts), scratch.Zeroed(o.runs, 2*insts/runLength+1)
	o.stretches = scratch.Zeroed(o.stretches, 2*insts/stretchLength+1)
}

func (o *occupancy) addAt(p position, set RegSet) {
	o.at[p] |= set
	o.runs[p>>runBits] |= set
	o.stretches[p>>stretchBits] |= set
}

func (o *occupancy) add(ranges []interval, set RegSet) {
	for _, r := range ranges {
		at := o.at[r.start:r.end]
		for i := range at {
			at[i] |= set
		}
		for run := r.start >> runBits; run <= (r.end-1)>>runBits; run++ {
			o.runs[run] |= set
			o.stretches[run>>(stretchBits-runBits)] |= set
		}
	}
}

// free returns the members of set that are nowhere in the ranges.
func (o *occupancy) free(set RegSet, ranges ...interval) RegSet {
	for _, r := range ranges {
		if r.end-r.start < 2*runLength {
			set &^= union(o.at[r.start:r.end])
		} else {
			set &^= o.inLongRange(r)
		}
		if set == 0 {
			break
		}
	}
	return set
}

// inLongRange takes the whole runs in a range as such, and the whole stretches among those.
func (o *occupancy) inLongRange(r interval) RegSet {
	first, end := (r.start+runLength-1)>>runBits, r.end>>runBits
	set := union(o.at[r.start:first<<runBits]) | union(o.at[end<<runBits:r.end])
	const perStretch = stretchLength / runLength
	if from, to := (first+perStretch-1)/perStretch, end/perStretch; from < to {
		return set | union(o.runs[first:from*perStretch]) | union(o.stretches[from:to]) | union(o.runs[to*perStretch:end])
	}
	return set | union(o.runs[first:end])
}

func union(sets []RegSet) (all RegSet) {
	for _, set := range sets {
		all |= set
	}
	return all
}
