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
)

// priceOf returns the outline.Step.Price for a block, or zero if nothing in it is to be outlined.
func priceOf(f *ir.Func, b *layout.Block) uint8 {
	// The conversions keep products from being fused with sums, which only some hosts would do.
	var price float32
	switch {
	case f.Profiled:
		price = leastPrice + float32(pricePerHeat*b.Heat)
	case b.Cold:
		price = leastPrice
	case b.Loop != ir.NoBlock:
		price = leastPrice + float32(pricePerRun*b.Freq) + priceInAnyLoop
	default:
		price = leastPrice + float32(pricePerRun*b.Freq)
	}
	if price > math.MaxUint8 {
		return 0
	}
	return uint8(price)
}
