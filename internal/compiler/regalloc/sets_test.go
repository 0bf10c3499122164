package regalloc

import (
	"math/rand/v2"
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
