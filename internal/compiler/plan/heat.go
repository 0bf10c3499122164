package plan

import (
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// The counts that are not hot make up one part in coolShare of the total. But one that alone is
// a part in alwaysHotShare is hot, which matters where a few loops are all that runs.
const coolShare, alwaysHotShare = 200, 1 << 14

// weigh gives each function its counts, and finds what count is hot.
func (b *builder) weigh() {
	for i := range b.Tables {
		b.Tables[i].index()
	}
	// The counts are summed by their logarithms.
	var sums [64 + 1]float64
	var total float64
	for f, counts := range b.Profile.Funcs {
		b.meter.Poll()
		if b.Funcs[f].Counts = counts; counts == nil || counts.Calls() == 0 {
			continue
		}
		b.Funcs[f].Heat = slices.Max(counts.Counters)
		for _, n := range counts.Counters {
			sums[bits.Len64(n)] += float64(n)
			total += float64(n)
		}
	}
	b.Hot = 1
	for i, cool := 1, sums[1]; i < len(sums)-1 && cool*coolShare < total && float64(b.Hot*alwaysHotShare) < total; cool += sums[i] {
		i, b.Hot = i+1, 2*b.Hot
	}
}

// IsHot reports whether some of a function is.
func (p *Plan) IsHot(f wasm.FuncIndex) bool {
	return p.Funcs[f].Counts != nil && float32(p.Funcs[f].Heat) >= p.Hot
}

// IsSmall reports whether bytes count for more than time in a function.
func (p *Plan) IsSmall(f wasm.FuncIndex) bool {
	if p.Funcs[f].Counts == nil {
		return p.Small
	}
	return !p.IsHot(f)
}

// Outlines reports whether any function may have its repeats moved out.
func (p *Plan) Outlines() bool { return p.Small || p.Profile != nil }

// layOutHotCallees gives a slot to each function with which code may compare an element of a table that can change.
func (b *builder) layOutHotCallees() {
	for i := range b.Funcs {
		if counts := b.Funcs[i].Counts; counts != nil {
			for _, c := range counts.Callees {
				if f := &b.Funcs[c.Func]; float32(c.Count) >= b.Hot && f.Escapes && f.Slot == image.NoSlot {
					f.Slot = b.NewSlot(8)
				}
			}
		}
	}
}
