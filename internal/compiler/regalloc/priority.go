package regalloc

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// descending packs a priority and an index into a key that sorts higher priorities first.
func descending(priority float32, index int32) uint64 {
	return uint64(^math.Float32bits(priority))<<32 | uint64(index)
}

// minRadixSort is how many keys make a radix sort faster than one that compares, and mispredicts half the time.
const minRadixSort = 48

// sortKeys sorts keys that have a priority above an index, and are in the order of the indexes.
func (a *Allocator) sortKeys() {
	if len(a.keys) < minRadixSort {
		slices.Sort(a.keys)
		return
	}
	var counts [4][256]int32 // by byte of the priority, lowest first
	for _, key := range a.keys {
		counts[0][byte(key>>32)]++
		counts[1][byte(key>>40)]++
		counts[2][byte(key>>48)]++
		counts[3][byte(key>>56)]++
	}
	from, to := a.keys, scratch.Resized(a.spareKeys, len(a.keys))
	for digit := range counts {
		places, shift, total := &counts[digit], 32+8*digit, int32(0)
		for i, n := range places {
			places[i], total = total, total+n
		}
		for _, key := range from {
			place := &places[byte(key>>shift)]
			to[*place] = key
			*place++
		}
		from, to = to, from
	}
	a.keys, a.spareKeys = from, to
}
