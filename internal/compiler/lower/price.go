package lower

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
)

// What outlining must save at a place, in bytes. A call to a fragment takes several cycles and another
// cache line: with no price at all, interpreters run half as fast. A block in a loop pays even if it
// seems rare, since every case of a large switch does.
const (
	leastPrice     = 1
	pricePerRun    = 12
	pricePerHeat   = 16 // with a profile
	priceInAnyLoop = 24
	// doubt is the share of the guess that is kept beside a profile. Users' inputs run code that the recorded one did not.
	doubt = 0.5
)

// priceOf returns the outline.Step.Price for a block, or zero if nothing in it is to be outlined.
func priceOf(f *ir.Func, b *layout.Block) uint8 {
	// The conversions keep products from being fused with sums, which only some hosts would do.
	price := float32(leastPrice)
	if f.Profiled {
		price += float32(pricePerHeat*b.Heat) + float32(doubt*guessedPrice(b, min(b.Freq, 1)))
	} else {
		price += guessedPrice(b, b.Freq)
	}
	if price > math.MaxUint8 {
		return 0
	}
	return uint8(price)
}

func guessedPrice(b *layout.Block, freq float32) float32 {
	switch {
	case b.Cold:
		return 0
	case b.Loop != ir.NoBlock:
		return float32(pricePerRun*freq) + priceInAnyLoop
	}
	return float32(pricePerRun * freq)
}
