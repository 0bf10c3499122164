package emit

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

// controlFlow is the state of encoding the ends of blocks. A block's label has its number.
type controlFlow struct {
	// targets has, by block, where a jump to it goes: past blocks that need no code.
	targets []Label
	// order is the blocks that need code, and next the label of the one after the current one.
	order []regalloc.BlockID
	block regalloc.BlockID
	next  Label
	loops hotLoops
	// ways counts, by block, the edges that lead there. falls is set if the code so far goes on into what comes next, and freq is
	// how often it runs.
	ways  []int32
	falls bool
	freq  float32

	// epilogue is the label of the shared epilogue, and hasEpilogue set once it is placed.
	epilogue    Label
	hasEpilogue bool
	firstReturn tail

	// detours wait for the next place that no code falls into.
	detours []detour
	placed  int
	// detoursTo has, by block, the indexes of the detours that end there.
	detoursTo scratch.Lists[regalloc.BlockID, int32]

	tables     []pendingTable
	caseLabels []Label
	edgeLabels []Label
}

// detour is code off the main path: the moves of an edge and a jump, or else a trap or a poll.
type detour struct {
	label  Label
	origin frametable.Origin
	edge   *regalloc.Edge
	to     link.Symbol
	// back is where a poll goes on, kind that of its site, and advance that of its ir.Poll.
	advance int64
	back    Label
	kind    frametable.SpanKind
}

const noLabel Label = -1

func (e *Emitter) resetFlow() {
	c := &e.flow
	for range e.Func.Blocks {
		e.b.NewLabel()
	}
	c.epilogue, c.hasEpilogue = e.b.NewLabel(), false
	c.detours, c.placed, c.tables, c.caseLabels = c.detours[:0], 0, c.tables[:0], c.caseLabels[:0]
	c.detoursTo.Reset(len(e.Func.Blocks))
}

func (e *Emitter) blocks() {
	c := &e.flow
	e.skipEmptyBlocks()
	e.findHotLoops()
	c.falls = true
	for i, b := range c.order {
		c.next = noLabel
		if i+1 < len(c.order) {
			c.next = Label(c.order[i+1])
		}
		c.loops.begin(e.b, b)
		isSequel := c.falls && c.ways[b] == 1
		if e.enter(Label(b), e.Func.Blocks[b].Freq); isSequel {
			e.b.joins--
		}
		e.block(b)
		c.loops.end(e.b, b)
	}
}

// enter binds the label of a block or a detour.
func (e *Emitter) enter(l Label, freq float32) {
	e.b.Bind(l)
	e.flow.freq, e.tails.entry, e.tails.entryAt = freq, l, e.b.Here()
	if e.flow.falls {
		e.tails.entry = noLabel
	}
}

// skipEmptyBlocks leaves out the blocks that only jump forwards.
func (e *Emitter) skipEmptyBlocks() {
	f, c := e.Func, &e.flow
	c.targets = scratch.Resized(c.targets, len(f.Blocks))
	for b := regalloc.BlockID(len(f.Blocks) - 1); b >= 0; b-- {
		c.targets[b] = Label(b)
		if first := f.Blocks[b].First; f.Code[first].Kind == lower.Jump && f.Insts[first].Moves.Len() == 0 {
			if edge := &f.SuccsOf(b)[0]; edge.Moves.Len() == 0 && edge.To > b {
				c.targets[b] = c.targets[edge.To]
			}
		}
	}
	c.order = append(c.order[:0], f.CodeOrder...)
	c.order = slices.DeleteFunc(c.order, func(b regalloc.BlockID) bool { return c.targets[b] != Label(b) })
	c.ways = scratch.Zeroed(c.ways, len(f.Blocks))
	for _, b := range c.order {
		for _, edge := range f.SuccsOf(b) {
			c.ways[c.targets[edge.To]]++
			if f.Code[f.Blocks[b].End-1].Kind == lower.Switch { // Many cases may take it.
				c.ways[c.targets[edge.To]]++
			}
		}
	}
}

func (e *Emitter) block(b regalloc.BlockID) {
	block := &e.Func.Blocks[b]
	e.flow.block = b
	if len(e.Func.Prices) > 0 {
		e.outliner.price = e.Func.Prices[b]
	}
	e.machine.Block(block.First, block.End-1)
	succs, falls := e.Func.SuccsOf(b), false
	switch e.Inst.Kind {
	case lower.Jump:
		falls = e.follow(&succs[0])
	case lower.Branch:
		falls = e.branch(e.machine.Condition(), &succs[0], &succs[1])
	case lower.Switch:
		falls = e.switchOn(succs)
	case lower.Catch:
		e.safepoints[len(e.safepoints)-1].pad = e.edgeLabel(&succs[1])
		falls = e.follow(&succs[0])
	case lower.TailCall:
		e.tailCall(e.Inst.Callee())
	case lower.Return:
		e.leave(block.Freq)
	case lower.Trap:
		e.trap(e.Inst.Origin, trapSymbol(abi.Trap(e.Inst.Imm)))
	}
	if e.flow.falls = falls; !falls {
		e.placeDetours()
	}
}

// HoistMoves returns the moves before the next instruction, if that is a branch and they can go before the
// current one, its comparison, so that the processor can fuse the two. The branch then has none.
func (e *Emitter) HoistMoves() (moves regalloc.Span) {
	if e.Func.Code[e.id+1].Kind != lower.Branch {
		return regalloc.Span{}
	}
	branch := &e.Func.Insts[e.id+1]
	for _, m := range e.Func.MovesIn(branch.Moves) {
		for _, op := range e.Operands {
			if op.Loc == m.To || !op.Role.IsUse() {
				return regalloc.Span{}
			}
		}
	}
	moves, branch.Moves = branch.Moves, regalloc.Span{}
	return moves
}

// follow takes an edge unconditionally, and reports whether that falls into the next block.
func (e *Emitter) follow(edge *regalloc.Edge) bool {
	e.flow.freq = edge.Freq
	e.machine.Moves(edge.Moves)
	target := e.flow.targets[edge.To]
	if target == e.flow.next {
		e.fallInto(target)
		return true
	}
	e.jump(Always, target, edge.Freq)
	return false
}

func (e *Emitter) branch(cc Cond, taken, other *regalloc.Edge) bool {
	c := &e.flow
	// The other edge is the one whose moves can be made on the spot.
	takenFalls, otherFalls := c.targets[taken.To] == c.next, c.targets[other.To] == c.next
	// Other things being equal, the likelier one gets the first jump.
	order := cmp.Or(cmp.Compare(taken.Moves.Len(), other.Moves.Len()), cmp.Compare(other.Freq, taken.Freq))
	if takenFalls && !otherFalls || takenFalls == otherFalls && order > 0 {
		cc, taken, other = cc.Negated(), other, taken
	}
	if taken.Moves.Len() > 0 && taken.Freq > other.Freq {
		// A detour would add a jump to the likelier path.
		skip := e.b.JumpAhead(cc.Negated())
		e.machine.Moves(taken.Moves)
		e.jump(Always, c.targets[taken.To], taken.Freq)
		e.b.Bind(skip)
	} else {
		e.jump(cc, e.edgeLabel(taken), taken.Freq)
	}
	return e.follow(other)
}

// maxSharedDetours is how many earlier detours to a block are compared with a new one.
const maxSharedDetours = 8

// edgeLabel returns where a jump goes to take an edge. Edges with the same moves share a detour.
func (e *Emitter) edgeLabel(edge *regalloc.Edge) Label {
	c := &e.flow
	if edge.Moves.Len() == 0 && !edge.Unwinds {
		return c.targets[edge.To]
	}
	tried := 0
	for i := range c.detoursTo.All(edge.To) {
		if other := c.detours[i].edge; other.Unwinds == edge.Unwinds && slices.EqualFunc(e.Func.MovesIn(other.Moves), e.Func.MovesIn(edge.Moves), sameMove) {
			return c.detours[i].label
		}
		tried++
		if tried == maxSharedDetours {
			break
		}
	}
	c.detoursTo.Push(edge.To, int32(len(c.detours)))
	c.detours = append(c.detours, detour{label: e.b.NewLabel(), origin: e.Inst.Origin, edge: edge})
	return c.detours[len(c.detours)-1].label
}

func sameMove(x, y regalloc.Move) bool {
	if x.From != regalloc.Constant {
		x.V = y.V
	}
	return x == y
}

// TrapLabel returns where the current instruction jumps to raise a trap. Each wasm instruction has its
// own, as the place of the trap is all that tells which one it was.
func (e *Emitter) TrapLabel(t abi.Trap) Label { return e.raiseLabel(trapSymbol(t)) }

// FaultLabel is TrapLabel for the current instruction, whose Imm is that of an ir.OpCheckBounds.
func (e *Emitter) FaultLabel(address regalloc.Reg) Label {
	in := ir.Inst{Imm: e.Inst.Imm}
	memory, _ := in.Region().Memory()
	return e.raiseLabel(link.Access{Memory: memory, Register: uint8(address), Offset: uint16(in.Offset())}.Symbol())
}

func (e *Emitter) raiseLabel(to link.Symbol) Label {
	c, origin := &e.flow, e.Inst.Origin
	if n := len(c.detours) - 1; n < 0 || c.detours[n] != (detour{label: c.detours[n].label, origin: origin, to: to}) {
		c.detours = append(c.detours, detour{label: e.b.NewLabel(), origin: origin, to: to})
	}
	return c.detours[len(c.detours)-1].label
}

func (e *Emitter) placeDetours() {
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
		c.falls = true
	}
}

func (e *Emitter) placeDetour(d detour, falls bool) {
	e.enter(d.label, 0)
	switch {
	case d.edge != nil:
	case d.to.Kind() == link.Poll:
		e.callPoll(d)
		return
	default:
		e.trap(d.origin, d.to)
		return
	}
	if d.edge.Unwinds {
		e.land(d.origin)
	}
	e.Span(d.origin, frametable.Plain)
	e.flow.freq = d.edge.Freq
	e.machine.Moves(d.edge.Moves)
	if falls {
		e.fallInto(e.flow.next)
	} else {
		e.jump(Always, e.flow.targets[d.edge.To], d.edge.Freq)
	}
}

func (e *Emitter) callPoll(d detour) {
	if d.advance != 0 {
		e.Span(d.origin, frametable.Plain)
		e.machine.Subtract(-d.advance, regalloc.NoReg)
	}
	e.Span(d.origin, d.kind)
	e.machine.Call(d.to)
	e.Span(d.origin, frametable.Plain)
	if d.advance != 0 {
		e.machine.Subtract(d.advance, regalloc.NoReg)
	}
	e.b.Jump(Always, d.back)
}

// minSharedReturn is the most bytes by which a jump is longer than an epilogue.
const minSharedReturn = 3

func (e *Emitter) leave(freq float32) {
	c := &e.flow
	here := e.tailHere(c.epilogue)
	switch {
	case !c.hasEpilogue:
		e.fallInto(c.epilogue)
		e.b.Bind(c.epilogue)
		c.hasEpilogue, c.firstReturn = true, here
	case !e.machine.RepeatsEpilogue(), float32(e.b.common(&here, &c.firstReturn)) > minSharedReturn+float32(instsPerJump*e.Price()):
		e.jump(Always, c.epilogue, freq)
		return
	}
	e.epilogue(e.machine.Return)
}

func (e *Emitter) tailCall(callee ir.Callee) {
	to := link.CalleeSymbol(callee)
	if callee.Kind() == ir.CallFunc {
		to = link.EntranceSymbol(callee.Func())
	}
	e.epilogue(func() { e.machine.TailCall(to) })
}

// epilogue tears the frame down, and has exit encode the instruction that leaves the function.
func (e *Emitter) epilogue(exit func()) {
	e.machine.Epilogue()
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameLeft})
	exit()
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameResumed})
}
