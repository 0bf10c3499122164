package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// position is a point in the list of instructions. Instruction i reads at 2i and writes at 2i+1.
type position int32

func readAt(i InstID) position  { return position(2 * i) }
func writeAt(i InstID) position { return position(2*i + 1) }

// interval is the positions from start up to end.
type interval struct{ start, end position }

type ranger struct {
	// pieces has the ranges that a gap has closed, in order for each value. Its last one is in its trail.
	pieces []piece
	// places has, by VReg, the number of its pieces, and then where the next goes in rangeArena.
	places     []int32
	rangeArena []interval
	// grownArena has the ranges of webs that have outgrown their place in that.
	grownArena []interval
}

type piece struct {
	v VReg
	interval
}

// findRanges gives each value the range in its own block, which comes first, and those in the blocks that it is live into.
func (a *Allocator) findRanges() {
	f, trails := a.f, a.trails
	pieces, places := a.pieces[:0], scratch.Zeroed(a.places, len(f.VRegs))
	for b := range BlockID(len(f.Blocks)) {
		f.Meter.Poll()
		start, end, before := readAt(f.Blocks[b].First), readAt(f.Blocks[b].End), len(pieces)
		for _, l := range a.liveIn(b) {
			t := &trails[l.v]
			if t.end != start {
				pieces, t.start = append(pieces, piece{l.v, t.interval}), start
				places[l.v]++
			}
			t.end = end
		}
		f.Meter.Charge(pieceBytes * (len(pieces) - before))
		for _, m := range a.importsOf(b) {
			last := m.end
			if a.nextUses[m.operand] != never {
				last = end
			}
			trails[m.v].end = last
		}
	}
	a.pieces, a.places = pieces, places
	a.startWebs()
}

// startWebs makes a web of each value that has a definition.
func (a *Allocator) startWebs() {
	arena, places, next := scratch.Resized(a.rangeArena, len(a.pieces)+len(a.places)), a.places, int32(0)
	for v, n := range places {
		if t, w := &a.trails[v], &a.table[v]; t.isDefined() {
			places[v], arena[next+n] = next, t.interval
			a.values[v].defCost = t.def
			w.ranges, w.uses = slices.Clip(arena[next:next+n+1]), t.uses
			if !w.joined {
				w.defs = t.def
			}
			next += n + 1
		}
	}
	for _, p := range a.pieces {
		arena[places[p.v]] = p.interval
		places[p.v]++
	}
	a.rangeArena, a.grownArena = arena, a.grownArena[:0]
}

// withRoom returns ranges in storage that has room for so many more.
func (r *ranger) withRoom(ranges []interval, more int) []interval {
	if len(ranges)+more <= cap(ranges) {
		return ranges
	}
	n, start := 2*(len(ranges)+more), len(r.grownArena)
	if n > cap(r.grownArena)-start {
		r.grownArena, start = make([]interval, 0, max(n, min(2*cap(r.grownArena), maxArena))), 0
	}
	r.grownArena = r.grownArena[:start+n]
	return append(r.grownArena[start:start:start+n], ranges...)
}

// firstAfter returns the index of the first range that ends after p.
func firstAfter(ranges []interval, p position) int {
	low, high := 0, len(ranges)
	for low < high {
		if mid := (low + high) / 2; ranges[mid].end > p {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low
}

// insert adds a range that overlaps none of the others.
func insert(ranges []interval, r interval) []interval {
	i := firstAfter(ranges, r.start)
	before, after := i > 0 && ranges[i-1].end == r.start, i < len(ranges) && ranges[i].start == r.end
	switch {
	case before && after:
		ranges[i-1].end = ranges[i].end
		return slices.Delete(ranges, i, i+1)
	case before:
		ranges[i-1].end = r.end
	case after:
		ranges[i].start = r.start
	default:
		return slices.Insert(ranges, i, r)
	}
	return ranges
}
