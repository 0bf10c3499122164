package amd64

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

// controlFlow is the state of encoding the ends of blocks. A block's label has its number.
type controlFlow struct {
	// targets has, by block, where a jump to it goes: past blocks that need no code.
	targets []label
	// order is the blocks that need code, and next the label of the one after the current one.
	order []regalloc.BlockID
	next  label

	// epilogue is the label of the shared epilogue, and hasEpilogue set once it is placed.
	epilogue    label
	hasEpilogue bool

	// detours wait for the next place that no code falls into.
	detours []detour
	placed  int
	// detoursTo has, by block, the indexes of the detours that end there.
	detoursTo scratch.Lists[regalloc.BlockID, int32]

	tables     []jumpTable
	caseLabels []label
	edgeLabels []label
}

// detour is code off the main path: the moves of an edge and a jump, or else a trap.
type detour struct {
	label  label
	origin frametable.Origin
	edge   *regalloc.Edge
	trap   abi.Trap
}

const noLabel label = -1

// maxRepeatedEpilogue is the size up to which an epilogue is no longer than a jump to one may be.
const maxRepeatedEpilogue = 4

func (e *emitter) blocks() {
	c := &e.flow
	for range e.f.Blocks {
		e.newLabel()
	}
	c.epilogue, c.hasEpilogue = e.newLabel(), false
	c.detours, c.placed, c.tables, c.caseLabels = c.detours[:0], 0, c.tables[:0], c.caseLabels[:0]
	c.detoursTo.Reset(len(e.f.Blocks))
	e.skipEmptyBlocks()
	for i, b := range c.order {
		if c.next = noLabel; i+1 < len(c.order) {
			c.next = label(c.order[i+1])
		}
		e.bind(label(b))
		e.block(b)
	}
}

// skipEmptyBlocks leaves out the blocks that only jump forwards.
func (e *emitter) skipEmptyBlocks() {
	f, c := e.f, &e.flow
	c.targets = scratch.Resized(c.targets, len(f.Blocks))
	for b := regalloc.BlockID(len(f.Blocks) - 1); b >= 0; b-- {
		c.targets[b] = label(b)
		if first := f.Blocks[b].First; f.insts[first].form == formJump && f.Insts[first].Moves.Len() == 0 {
			if edge := &f.SuccsOf(b)[0]; edge.Moves.Len() == 0 && edge.To > b {
				c.targets[b] = c.targets[edge.To]
			}
		}
	}
	c.order = append(c.order[:0], f.codeOrder...)
	c.order = slices.DeleteFunc(c.order, func(b regalloc.BlockID) bool { return c.targets[b] != label(b) })
}

func (e *emitter) block(b regalloc.BlockID) {
	block := &e.f.Blocks[b]
	e.zeroFlag = zeroFlag{}
	if len(e.f.prices) > 0 {
		e.outliner.price = e.f.prices[b]
	}
	last := block.End - 1
	for i := block.First; i < last; i++ {
		if e.begin(i); i == last-1 && e.movesFitBefore(last) {
			e.moves(e.f.Insts[last].Moves)
			e.f.Insts[last].Moves = regalloc.Span{}
		}
		start := e.cursor()
		if e.encodeInst(); e.outliner.price != 0 && e.in.space != onStack {
			e.step(start, e.in.form == formCall)
		}
		if e.in.form == formCall {
			e.noteCall()
		}
	}
	e.begin(last)
	e.flagsLive = false
	succs, falls := e.f.SuccsOf(b), false
	switch e.in.form {
	case formJump:
		falls = e.follow(&succs[0])
	case formBranch:
		falls = e.branch(e.in.cc, &succs[0], &succs[1])
	case formSwitch:
		falls = e.switchOn(succs)
	case formCatch:
		e.safepoints[len(e.safepoints)-1].pad = e.edgeLabel(&succs[1])
		falls = e.follow(&succs[0])
	case formTailCall:
		to := link.CalleeSymbol(ir.Callee(e.in.imm))
		if c := to.Callee(); c.Kind() == ir.CallFunc {
			to = link.EntranceSymbol(c.Func())
		}
		e.epilogue(func() { e.tailJump(to) })
	case formReturn:
		e.leave()
	case formTrap:
		e.trap(e.in.origin, abi.Trap(e.in.imm))
	}
	if !falls {
		e.placeDetours()
	}
}

// movesFitBefore reports whether the moves before a branch can go before the current instruction, its
// comparison, so that the processor can fuse the two.
func (e *emitter) movesFitBefore(branch regalloc.InstID) bool {
	if e.f.insts[branch].form != formBranch {
		return false
	}
	for _, m := range e.f.MovesIn(e.f.Insts[branch].Moves) {
		for _, op := range e.ops {
			if op.Loc == m.To || !op.Role.IsUse() {
				return false
			}
		}
	}
	return true
}

// follow takes an edge unconditionally, and reports whether that falls into the next block.
func (e *emitter) follow(edge *regalloc.Edge) bool {
	e.moves(edge.Moves)
	target := e.flow.targets[edge.To]
	if target != e.flow.next {
		e.jump(always, target)
	}
	return target == e.flow.next
}

func (e *emitter) branch(cc condition, taken, other *regalloc.Edge) bool {
	c := &e.flow
	// The other edge is the one whose moves can be made on the spot.
	takenFalls, otherFalls := c.targets[taken.To] == c.next, c.targets[other.To] == c.next
	if takenFalls && !otherFalls || takenFalls == otherFalls && taken.Moves.Len() > other.Moves.Len() {
		cc, taken, other = cc.negated(), other, taken
	}
	if taken.Moves.Len() > 0 && taken.Freq > other.Freq {
		// A detour would add a jump to the likelier path.
		skip := e.jumpAhead(cc.negated())
		e.moves(taken.Moves)
		e.jump(always, c.targets[taken.To])
		e.bind(skip)
	} else {
		e.jump(cc, e.edgeLabel(taken))
	}
	return e.follow(other)
}

// maxSharedDetours is how many earlier detours to a block are compared with a new one.
const maxSharedDetours = 8

// edgeLabel returns where a jump goes to take an edge. Edges with the same moves share a detour.
func (e *emitter) edgeLabel(edge *regalloc.Edge) label {
	c := &e.flow
	if edge.Moves.Len() == 0 && !edge.Unwinds {
		return c.targets[edge.To]
	}
	tried := 0
	for i := range c.detoursTo.All(edge.To) {
		if other := c.detours[i].edge; other.Unwinds == edge.Unwinds && slices.EqualFunc(e.f.MovesIn(other.Moves), e.f.MovesIn(edge.Moves), sameMove) {
			return c.detours[i].label
		}
		if tried++; tried == maxSharedDetours {
			break
		}
	}
	c.detoursTo.Push(edge.To, int32(len(c.detours)))
	c.detours = append(c.detours, detour{label: e.newLabel(), origin: e.in.origin, edge: edge})
	return c.detours[len(c.detours)-1].label
}

func sameMove(x, y regalloc.Move) bool {
	if x.From != regalloc.Constant {
		x.V = y.V
	}
	return x == y
}

// trapLabel returns where a jump goes to raise a trap. Each wasm instruction has its own, as the
// place of the trap is all that tells which one it was.
func (e *emitter) trapLabel(origin frametable.Origin, t abi.Trap) label {
	c := &e.flow
	if n := len(c.detours) - 1; n < 0 || c.detours[n] != (detour{label: c.detours[n].label, origin: origin, trap: t}) {
		c.detours = append(c.detours, detour{label: e.newLabel(), origin: origin, trap: t})
	}
	return c.detours[len(c.detours)-1].label
}

func (e *emitter) placeDetours() {
	c := &e.flow
	waiting := c.detours[c.placed:]
	c.placed = len(c.detours)
	// One that ends at the next block goes last, and falls into it.
	last := slices.IndexFunc(waiting, func(d detour) bool { return d.edge != nil && c.targets[d.edge.To] == c.next })
	for i, d := range waiting {
		if i != last {
			e.placeDetour(d, false)
		}
	}
	if last >= 0 {
		e.placeDetour(waiting[last], true)
	}
}

func (e *emitter) placeDetour(d detour, falls bool) {
	e.bind(d.label)
	if d.edge == nil {
		e.trap(d.origin, d.trap)
		return
	}
	if d.edge.Unwinds {
		e.land(d.origin)
	}
	e.span(d.origin, frametable.Plain)
	e.moves(d.edge.Moves)
	if !falls {
		e.jump(always, e.flow.targets[d.edge.To])
	}
}

func (e *emitter) leave() {
	c := &e.flow
	if c.hasEpilogue && e.frame.epilogueSize() > maxRepeatedEpilogue {
		e.jump(always, c.epilogue)
		return
	}
	if !c.hasEpilogue {
		e.bind(c.epilogue)
	}
	c.hasEpilogue = true
	e.epilogue(e.ret)
}
