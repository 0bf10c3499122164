package regalloc

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOccupancyOfLongRanges(t *testing.T) {
	const insts = 2*stretchLength + 7
	r := rand.New(rand.NewPCG(1, 2))
	var o occupancy
	o.reset(insts)
	for reg := range Reg(maxRegs) {
		p := position(r.IntN(2*insts - 100))
		if reg%2 == 0 {
			o.addAt(p, reg.Set())
		} else {
			o.add([]interval{{p, p + 1 + position(r.IntN(99))}}, reg.Set())
		}
	}
	for range 1000 {
		start := position(r.IntN(2 * insts))
		end, want := start+position(r.IntN(2*insts+1-int(start))), ^RegSet(0)
		for _, set := range o.at[start:end] {
			want &^= set
		}
		if got := o.free(^RegSet(0), interval{start, end}); got != want {
			t.Fatalf("from %d to %d: got %#x, want %#x", start, end, got, want)
		}
	}
}

func TestKeysAreSortedByPriorityAndThenByIndex(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var a Allocator
	for _, n := range []int32{0, 1, minRadixSort - 1, minRadixSort, 5000} {
		a.keys = a.keys[:0]
		for i := range n {
			a.keys = append(a.keys, descending(float32(r.IntN(300))/7, i))
		}
		want := slices.Sorted(slices.Values(a.keys))
		a.sortKeys()
		if !slices.Equal(a.keys, want) {
			t.Errorf("%d keys are out of order", n)
		}
	}
}
