package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/pgo"
	"github.com/pithwasm/pith/internal/wasm"
)

// With a profile, each edge gets its flow as it is made. The flow of a block is that of the edges which lead
// to it so far, until a counted instruction gives the true figure. A body that is inlined is taken to behave as it does on
// average. Passes keep the flows roughly, and package layout makes frequencies of them.

// profiled is an activation's part in a profile.
type profiled struct {
	// place is that of the current instruction, and next that of the one after it.
	place, next pgo.Place
	// counts is nil unless the body has run, and scale turns them into flows.
	counts *pgo.Counts
	scale  float32
}

// A fork is what is known of an instruction that may branch: the share of its flow that goes on, or the producer's hint.
type fork struct {
	onward                  float32
	counted, hinted, likely bool
}

func (t *Translator) beginProfile() {
	f, counts := t.f, t.plan.Funcs[t.f.Index].Counts
	f.Profiled, f.Calls, t.flow = counts != nil, 0, 0
	if counts != nil && counts.Calls() > 0 {
		f.Calls, t.flow = float32(counts.Calls())/t.plan.Hot, 1
	}
}

// enterProfile reports whether the instructions of a body need their places.
func (t *Translator) enterProfile(a *activation) bool {
	a.profiled = profiled{next: pgo.Start()}
	if counts := t.plan.Funcs[a.index].Counts; counts != nil && counts.Calls() > 0 && t.flow > 0 {
		a.counts, a.scale = counts, t.flow/float32(counts.Calls())
	}
	if t.plan.Counting != nil {
		t.count(t.block, 0)
	}
	return a.counts != nil || t.plan.Counting != nil || len(t.plan.Hints) > 0
}

func (a *activation) flowOf(counter uint32) float32 {
	return float32(a.counts.Counters[counter]) * a.scale
}

func (t *Translator) beforeInstruction(a *activation, in *wasm.Instr) {
	switch {
	case t.plan.Counting != nil && in.Op == wasm.OpCallIndirect:
		t.countCallee(t.top(1)[0])
	case !pgo.Forks(in.Op):
	case t.plan.Counting != nil:
		t.count(t.block, a.place.Counter)
	case a.counts != nil:
		runs, onward := a.counts.Counters[a.place.Counter], a.counts.Counters[a.place.Counter+1]
		t.flow, t.fork = a.flowOf(a.place.Counter), fork{counted: true, onward: float32(min(onward, runs)) / float32(max(runs, 1))}
	default:
		t.fork.likely, t.fork.hinted = t.plan.Hints[in.Offset]
	}
}

func (t *Translator) afterInstruction(a *activation, in *wasm.Instr) {
	t.fork = fork{}
	switch {
	case t.block == ir.NoBlock:
	case t.plan.Counting != nil && pgo.Forks(in.Op):
		t.count(t.block, a.place.Counter+1)
	case a.counts == nil:
	case pgo.Forks(in.Op):
		t.flow = a.flowOf(a.place.Counter + 1)
	case in.Op == wasm.OpLoop && int(a.next.Counter) < len(a.counts.Counters):
		// Its edges back are yet to come, but most lead to the first instruction that is counted.
		t.flow = max(t.flow, a.flowOf(a.next.Counter))
	}
}

// terminateFork ends the block with a branch, of whose two successors one is where the instruction goes on.
func (t *Translator) terminateFork(cond ir.Value, ifTrue, ifFalse ir.Block, onward int) {
	from := t.block
	t.terminate(ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{cond}}, ifTrue, ifFalse)
	succs, edges := t.f.Blocks[from].Succs, t.f.Edges
	switch {
	case t.fork.counted:
		edges[succs[onward]].Flow = t.flow * t.fork.onward
		edges[succs[1-onward]].Flow = t.flow * (1 - t.fork.onward)
	case t.fork.hinted:
		edges[succs[0]].Unlikely, edges[succs[1]].Unlikely = !t.fork.likely, t.fork.likely
	}
}

// connectCase adds the edge for the i'th label of a br_table, and for any equal ones after it.
func (t *Translator) connectCase(i uint32, to ir.Block) {
	a := &t.calls[t.depth]
	if t.plan.Counting != nil {
		via := t.f.NewBlock()
		t.count(via, a.place.Counter+i)
		t.f.Append(via, ir.Inst{Op: ir.OpJump, Origin: t.origin})
		t.f.Connect(via, to)
		t.lateTolls, to = append(t.lateTolls, via), via
	}
	if e := t.f.Connect(t.block, to); a.counts != nil {
		t.f.Edges[e].Flow = a.flowOf(a.place.Counter + i)
	}
}

// divideFlow shares it evenly among the block's successors that are not cold.
func (t *Translator) divideFlow() {
	f, succs := t.f, t.f.Blocks[t.block].Succs
	var warm float32
	for _, e := range succs {
		if !f.Blocks[f.Edges[e].To].Cold {
			warm++
		}
	}
	for _, e := range succs {
		if !f.Blocks[f.Edges[e].To].Cold {
			f.Edges[e].Flow = t.flow / warm
		}
	}
}

func (t *Translator) flowInto(b ir.Block) (flow float32) {
	for _, e := range t.f.Blocks[b].Preds {
		edge := &t.f.Edges[e]
		if from := &t.f.Blocks[edge.From]; t.plan.Fuel && edge.Flow == 0 && len(from.Succs) == 1 && len(from.Preds) == 1 {
			edge.Flow = t.f.Edges[from.Preds[0]].Flow // A toll is made before the edge to it.
		}
		flow += edge.Flow
	}
	return flow
}

// heat returns how often the current block runs, as a multiple of what is hot.
func (t *Translator) heat() float32 { return t.flow * t.f.Calls }
