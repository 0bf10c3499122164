package size

import (
	"slices"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/frametable"
)

// Chain is a way to a function. It has only direct calls, with a table as a root like any other:
// through calls that may reach any element of their type, everything is a few steps from everything.
type Chain struct {
	Root *Root
	// Funcs starts with the one that Root leads to.
	Funcs []*Func
}

// funcAt returns the function whose code n is, or the import that it calls.
func (img *Image) funcAt(n node) *Func {
	if i := n.piece(); i >= 0 && i < len(img.pieces) {
		if p := img.links.Pieces[i]; p.Role == facts.Function || p.Role == facts.ImportCall {
			return &img.Funcs[p.Index]
		}
	}
	return nil
}

// Roots returns the ways in which f is reached other than by a direct call.
func (img *Image) Roots(f *Func) []*Root {
	return img.graph.roots[f.node]
}

// Callers returns, for each function by index, those that call it directly or have it inlined.
func (img *Image) Callers() [][]*Func {
	callers := make([][]*Func, len(img.Funcs))
	for i := range img.Funcs {
		callers[i] = slices.Clone(img.Funcs[i].InlinedInto)
	}
	for i := range img.Funcs {
		f := &img.Funcs[i]
		for _, n := range img.graph.calls[f.node] {
			if callee := img.funcAt(n); callee != nil && !slices.Contains(callee.InlinedInto, f) {
				callers[callee.Index] = append(callers[callee.Index], f)
			}
		}
	}
	return callers
}

// Chains returns the shortest chains to f, shortest first, one for each way in. There are at most
// limit, and then the shortest from each kind of root that is not among them.
func (img *Image) Chains(f *Func, limit int) []Chain {
	callers := img.Callers()
	next := map[*Func]*Func{f: nil}
	kinds := map[RootKind]bool{}
	var chains []Chain
	for queue := []*Func{f}; len(queue) > 0; queue = queue[1:] {
		for _, root := range img.Roots(queue[0]) {
			if len(chains) < limit || !kinds[root.Kind] {
				chain := Chain{Root: root}
				for step := queue[0]; step != nil; step = next[step] {
					chain.Funcs = append(chain.Funcs, step)
				}
				chains, kinds[root.Kind] = append(chains, chain), true
			}
		}
		for _, caller := range callers[queue[0].Index] {
			if _, seen := next[caller]; !seen {
				next[caller], queue = queue[0], append(queue, caller)
			}
		}
	}
	return chains
}

// Call is where one function calls another.
type Call struct {
	// Inlined is set if there is only a copy of the callee, and no call.
	Inlined bool
	// Through lists the functions that were inlined in between, outermost first.
	Through  []string
	Position debuginfo.Position
}

// FirstCall describes the first call of callee in the code of caller.
func (img *Image) FirstCall(caller, callee *Func) Call {
	piece := img.links.Pieces[caller.node.piece()]
	for _, s := range piece.Sites {
		if n, ok := img.calleeAt(s); ok && n == callee.node {
			return img.describeCall(img.Debug.Frames.AppendFrames(nil, piece.Start+s.At, frametable.Plain))
		}
	}
	var f frametable.Function
	img.Debug.Frames.Func(caller.frames).Frames.Unpack(&f)
	var frames []frametable.Frame
	for id := frametable.InlineID(1 + slices.IndexFunc(f.Inlines, func(in frametable.Inline) bool { return int(in.Callee) == callee.Index })); id != 0; {
		in := f.Inlines[id-1]
		frame := frametable.Frame{Func: f.Index, Offset: in.Site}
		id = in.Parent
		if id != 0 {
			frame.Func = f.Inlines[id-1].Callee
		}
		frames = append(frames, frame)
	}
	call := img.describeCall(frames)
	call.Inlined = true
	return call
}

// describeCall takes the frames of a call, innermost first.
func (img *Image) describeCall(frames []frametable.Frame) (call Call) {
	for i, frame := range slices.Backward(frames) {
		if i < len(frames)-1 && int(frame.Func) < len(img.Funcs) {
			call.Through = append(call.Through, img.Funcs[frame.Func].Name)
		}
		positions := img.Debug.Source.AppendPositions(nil, frame.Offset)
		for k, p := range slices.Backward(positions) {
			if k < len(positions)-1 {
				call.Through = append(call.Through, p.Function)
			} else if i == len(frames)-1 {
				call.Position = p
			}
		}
	}
	return call
}
