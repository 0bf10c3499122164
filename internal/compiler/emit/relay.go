package emit

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

// A long jump becomes a short one if it can go by way of another to the same place, which is then sure to be taken. That
// costs time only when it is taken itself, so it is for jumps whose ir.Func.Price is below this.
const maxRelayedPrice = 0.25

// A relay is a jump that others may go by.
type relay struct {
	jump   int32
	target Label
	// inline must be the same, or a guest that is stopped at the second jump would seem to be in another function.
	inline frametable.InlineID
	isRare bool
}

// jump adds one that is taken so often for each call.
func (e *Emitter) jump(cc Cond, target Label, freq float32) {
	price := e.Source.Price(freq)
	if cc == Always {
		if t := e.tailHere(target); t.starts != 0 {
			t.price, t.relay = price, int32(len(e.b.relays))
			e.tails.list = append(e.tails.list, t)
		}
	}
	e.b.Jump(cc, target)
	e.b.relays = append(e.b.relays, relay{int32(len(e.b.jumps) - 1), target, e.spans[len(e.spans)-1].origin.Inline, price < maxRelayedPrice})
}

// useRelays redirects jumps that have been sized, and reports whether it has. Each gets nearer to its place, so there is no cycle.
func (b *Buffer) useRelays(sizes *[4]JumpSize) (changed bool) {
	if !slices.ContainsFunc(b.relays, func(r relay) bool {
		return r.isRare && b.jumps[r.jump].Size > sizes[b.jumps[r.jump].Cond/JumpClass].Short
	}) {
		return false
	}
	b.sortRelays()
	for i, r := range b.relays {
		j := &b.jumps[r.jump]
		if size := &sizes[j.Cond/JumpClass]; r.isRare && j.Size > size.Short {
			if by, ok := b.farthestRelay(i, size); ok {
				j.target, changed = b.NewLabel(), true
				b.labels[j.target] = by
			}
		}
	}
	return changed
}

// sortRelays groups them by target, noLabel first, and keeps their order otherwise.
func (b *Buffer) sortRelays() {
	places, sorted := scratch.Zeroed(b.places, len(b.labels)+2), scratch.Resized(b.spareRelays, len(b.relays))
	for _, r := range b.relays {
		places[r.target-noLabel+1]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	for _, r := range b.relays {
		sorted[places[r.target-noLabel]] = r
		places[r.target-noLabel]++
	}
	b.places, b.relays, b.spareRelays = places, sorted, b.relays
}

// farthestRelay finds one for the i'th, within the reach of a short jump.
func (b *Buffer) farthestRelay(i int, size *JumpSize) (by Mark, found bool) {
	const mostTried = 32
	r := b.relays[i]
	j, step := &b.jumps[r.jump], cmp.Compare(b.jumps[r.jump].Distance, 0)
	end := b.endOf(int(r.jump))
	for k := i + step; k >= 0 && k < len(b.relays) && b.relays[k].target == r.target && (k-i)*step <= mostTried; k += step {
		other := &b.jumps[b.relays[k].jump]
		start := Mark{other.At, uint32(b.relays[k].jump)}
		if distance := int32(b.Offset(start) - end); distance < size.Min || distance > size.Max {
			break
		}
		if b.relays[k].inline == r.inline && cmp.Compare(other.Distance, 0) == step && (other.Cond == Always || other.Cond == j.Cond) {
			by, found = start, true
		}
	}
	return by, found
}
