package profile

import (
	"iter"

	"github.com/pithwasm/pith/internal/vm/callstack"
)

// maxDepth is how many of a stack's innermost native frames a sample keeps. pprof's format spells
// out every stack, so a runaway recursion would otherwise cost megabytes a sample.
const maxDepth = 1024

// A stackTree sums weights by stack. Stacks share the nodes of their outer frames, so its size
// depends on how many places are seen and not on how long a guest runs.
type stackTree struct {
	nodes  []node
	index  map[edge]nodeID
	frames []callstack.Frame // scratch
}

type nodeID int32

const noCaller nodeID = -1

type edge struct {
	caller nodeID
	frame  callstack.Frame
}

type node struct {
	edge
	weight uint64
}

func (t *stackTree) add(stack *callstack.Segment, weight uint64) {
	// With no frames, the guest was in the adapter through which it is entered.
	if at := t.intern(stack); at != noCaller {
		t.nodes[at].weight += weight
	}
}

// intern returns the node of a stack's innermost frame, or noCaller if it has none.
func (t *stackTree) intern(stack *callstack.Segment) nodeID {
	t.frames = t.frames[:0]
	for ; stack != nil && len(t.frames) < maxDepth; stack = stack.Outer {
		for i := range min(stack.Len(), maxDepth-len(t.frames)) {
			t.frames = append(t.frames, stack.Frame(i))
		}
	}
	if t.index == nil {
		t.index = make(map[edge]nodeID)
	}
	at := noCaller
	for i := len(t.frames) - 1; i >= 0; i-- {
		e := edge{at, t.frames[i].WithoutValues()}
		var known bool
		if at, known = t.index[e]; !known {
			at = nodeID(len(t.nodes))
			t.index[e], t.nodes = at, append(t.nodes, node{edge: e})
		}
	}
	return at
}

// stack returns the frames from a node outwards. It reuses the slice.
func (t *stackTree) stack(at nodeID) []callstack.Frame {
	t.frames = t.frames[:0]
	for ; at != noCaller; at = t.nodes[at].caller {
		t.frames = append(t.frames, t.nodes[at].frame)
	}
	return t.frames
}

// all yields each stack, innermost frame first, with its weight. It reuses the slice.
func (t *stackTree) all() iter.Seq2[[]callstack.Frame, uint64] {
	return func(yield func([]callstack.Frame, uint64) bool) {
		for i, n := range t.nodes {
			if n.weight != 0 && !yield(t.stack(nodeID(i)), n.weight) {
				return
			}
		}
	}
}
