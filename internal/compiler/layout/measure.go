package layout

import "github.com/pithwasm/pith/internal/compiler/ir"

// doubt is the share of a guess that is added to a count.
const doubt = 1.0 / 256

// measure puts the profile's frequencies in place of the guesses. A block gets what flows into it, and
// divides that as its edges' flows say, so that what passes have changed still adds up. A little of each guess
// stays, for code that has not run may yet.
func (l *Layout) measure() {
	f := l.f
	for _, b := range l.Order {
		f.Meter.Poll()
		info, flow := &l.Blocks[b], l.flowInto(b)
		var counted, guessed float32
		for _, e := range f.Blocks[b].Succs {
			counted, guessed = counted+f.Edges[e].Flow, guessed+l.Edges[e].Freq
		}
		for _, e := range f.Blocks[b].Succs {
			edge := &l.Edges[e]
			if counted > 0 {
				edge.flow = flow * (f.Edges[e].Flow / counted)
			} else if guessed > 0 && !l.Blocks[f.Edges[e].To].Cold {
				edge.flow = flow * (edge.Freq / guessed)
			}
			edge.Freq = blend(edge.flow, edge.Freq)
		}
		info.Freq, info.Heat = blend(flow, info.Freq), flow*f.Calls
		info.Cold = b != ir.Entry && (flow == 0 || info.Cold && info.Heat < 1)
	}
}

// blend has conversions that keep the product from being fused with the sum, which only some hosts would do.
func blend(flow, guess float32) float32 {
	return float32(flow) + float32(min(guess, loopTrips)*doubt)
}

func (l *Layout) flowInto(b ir.Block) (flow float32) {
	if b == ir.Entry {
		return 1
	}
	for _, e := range l.f.Blocks[b].Preds {
		if l.Edges[e].Back {
			flow += l.f.Edges[e].Flow
		} else {
			flow += l.Edges[e].flow
		}
	}
	return flow
}
