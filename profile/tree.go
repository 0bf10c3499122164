package profile

import (
	"strconv"

	pprof "github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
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
	// threaded says that some stack is of a spawned thread.
	threaded bool
}

type nodeID int32

// rootOf stands for the caller of a thread's outermost frames. It is negative, and no node's.
func rootOf(thread exec.ID) nodeID { return ^nodeID(thread) }

type edge struct {
	caller nodeID
	frame  callstack.Frame
}

type node struct {
	edge
	weight uint64
}

func (t *stackTree) add(thread exec.ID, stack *callstack.Segment, weight uint64) {
	// With no frames, the guest was in the adapter through which it is entered.
	if at := t.intern(thread, stack); at >= 0 {
		t.nodes[at].weight += weight
	}
}

// intern returns the node of a stack's innermost frame, or the thread's root if it has none.
func (t *stackTree) intern(thread exec.ID, stack *callstack.Segment) nodeID {
	t.frames = t.frames[:0]
	for ; stack != nil && len(t.frames) < maxDepth; stack = stack.Outer {
		for i := range min(stack.Len(), maxDepth-len(t.frames)) {
			t.frames = append(t.frames, stack.Frame(i))
		}
	}
	if t.index == nil {
		t.index = make(map[edge]nodeID)
	}
	at := rootOf(thread)
	t.threaded = t.threaded || thread != 0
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

// addSample adds a sample with the stack of a node. In a profile with spawned threads, it is labelled with its own.
func (t *stackTree) addSample(b *builder, at nodeID, values ...int64) *pprof.Sample {
	t.frames = t.frames[:0]
	for ; at >= 0; at = t.nodes[at].caller {
		t.frames = append(t.frames, t.nodes[at].frame)
	}
	if len(t.frames) == 0 {
		t.frames = append(t.frames, callstack.Frame{}) // the host's
	}
	sample := b.addSample(t.frames, values...)
	sample.Label = map[string][]string{}
	if t.threaded {
		sample.Label["thread"] = []string{strconv.Itoa(int(^at))}
	}
	return sample
}
