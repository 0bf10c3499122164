// Package emit is the part of encoding that every target shares. A [Buffer] owns labels, jumps and
// relocations. An [Emitter] takes a function whose registers are allocated: it lays out the frame, orders
// the blocks and the code on their edges, makes jump tables, outlines, and records what traces, the
// collector and debuggers need. A target's emitter embeds one, and encodes the instructions.
package emit

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// Machine is the target's side of emission. It is called for a block or an edge, never for each instruction.
type Machine interface {
	// Prologue makes the Emitter's Frame, and Epilogue tears it down. RepeatsEpilogue reports whether that
	// and a return are no longer than a jump to them may be.
	Prologue()
	Epilogue()
	RepeatsEpilogue() bool
	// Land starts a landing pad: given only the frame pointer, it restores the stack pointer and the context.
	Land()

	// Block encodes the instructions from first up to last, and the moves before last, which ends the block.
	// It calls Emitter.Begin for each, Emitter.Step as that says, and Emitter.NoteCall after a call.
	Block(first, last regalloc.InstID)
	Moves(moves regalloc.Span)

	// Condition returns when the current instruction, a lower.Branch, takes its first edge.
	Condition() Cond
	// JumpIfBelow jumps if the index of the current instruction, a lower.Switch, is less than n.
	// JumpThroughTable goes to outside unless it is, and otherwise where that entry of a table says.
	JumpIfBelow(n int, to Label)
	JumpThroughTable(n int, outside Label)
	// CompleteTable finishes the instructions that read the function's i'th table.
	CompleteTable(code []byte, i int, table Table)

	// SwitchStacks encodes the current instruction, which is of that kind.
	SwitchStacks()
	// Subtract takes an amount from the meter, and a register unless that is regalloc.NoReg. It returns the
	// condition that the meter is then negative.
	Subtract(amount int64, r regalloc.Reg) Cond
	Stack

	Call(to link.Symbol)
	TailCall(to link.Symbol)
	Return()
	// Trap encodes an instruction that faults.
	Trap(t abi.Trap)
}

// Emitter encodes one function at a time, reusing its memory.
type Emitter struct {
	Func   *lower.Func
	Source *ir.Func
	Frame  Frame
	// Inst is the instruction being encoded, and Operands its operands.
	Inst     *lower.Inst
	Operands []regalloc.Operand

	machine    Machine
	convention *lower.Convention
	encoding   *Encoding
	b          *Buffer

	id         regalloc.InstID
	flow       controlFlow
	outliner   outliner
	tails      tails
	safepoints []pendingSafepoint
	spans      []pendingSpan
	unwind     []pendingUnwind
	frames     frametable.Function
	charged    int
}

// Output is an encoded function. All but its Code is valid only until the next is encoded.
type Output struct {
	link.Code
	Frames *frametable.Function
	// Listing has what could be outlined, if the function is to be small.
	Listing *outline.Listing
}

type pendingSpan struct {
	at     Mark
	origin frametable.Origin
	kind   frametable.SpanKind
}

type pendingUnwind struct {
	at   Mark
	step frametable.UnwindStep
}

// Init prepares an Emitter for a target, which encodes into b.
func (e *Emitter) Init(m Machine, c *lower.Convention, encoding *Encoding, b *Buffer) {
	e.machine, e.convention, e.encoding, e.b = m, c, encoding, b
}

// Run encodes f, with calls to fragments as uses say.
func (e *Emitter) Run(f *lower.Func, uses []outline.Use) Output {
	source := f.Source
	e.Source, e.Func, e.spans, e.unwind, e.charged = source, f, e.spans[:0], e.unwind[:0], 0
	e.outliner.reset(uses)
	e.tails = tails{list: e.tails.list[:0], entry: noLabel}
	e.b.Reset()
	e.resetFlow()
	e.Frame.layOut(f, e.convention)
	e.Span(frametable.Origin{Offset: source.Body}, frametable.Plain)
	e.machine.Prologue()
	e.blocks()
	e.charge()
	e.mergeTails()
	code := e.b.Finish(e.encoding)
	e.writeTables(&code)
	e.writeSafepoints(&code)

	e.frames = frametable.Function{
		Index: source.Index, Body: source.Body, Size: uint32(len(code.Bytes)),
		Inlines: source.Inlines, Spans: e.frames.Spans[:0], Unwind: e.frames.Unwind[:0],
	}
	for _, s := range e.spans {
		span := frametable.Span{Start: e.b.Offset(s.at), Origin: s.origin, Kind: s.kind}
		if n := len(e.frames.Spans) - 1; n >= 0 && e.frames.Spans[n].Start == span.Start { // Its code has been dropped.
			e.frames.Spans = e.frames.Spans[:n]
		}
		if span.Start < e.frames.Size {
			e.frames.Spans = append(e.frames.Spans, span)
		}
	}
	for _, u := range e.unwind {
		u.step.At = e.b.Offset(u.at)
		e.frames.Unwind = append(e.frames.Unwind, u.step)
	}
	return Output{code, &e.frames, &e.outliner.listing}
}

// Begin makes i the current instruction, and returns the moves that come before it.
func (e *Emitter) Begin(i regalloc.InstID) regalloc.Span {
	if i%chargeEvery == chargeEvery-1 {
		e.charge()
	}
	e.id, e.Inst, e.Operands = i, &e.Func.Code[i], e.Func.OperandsOf(i)
	e.Span(e.Inst.Origin, frametable.Plain)
	return e.Func.Insts[i].Moves
}

// ID returns that of the current instruction.
func (e *Emitter) ID() regalloc.InstID { return e.id }

// Overwritten returns the registers that the current instruction may change.
func (e *Emitter) Overwritten() regalloc.RegSet {
	set := e.Func.Insts[e.id].Clobbers
	for i := range e.Operands {
		if op := &e.Operands[i]; !op.Role.IsUse() {
			set |= op.Loc.Set()
		}
	}
	return set
}

// Price returns how many bytes one more instruction must save in the code that is being encoded.
func (e *Emitter) Price() float32 { return e.Source.Price(e.flow.freq) }

// Following returns the instruction after the current one and its operands, unless moves come between them.
func (e *Emitter) Following() (*lower.Inst, []regalloc.Operand) {
	if e.Func.Insts[e.id+1].Moves.Len() > 0 {
		return nil, nil
	}
	return &e.Func.Code[e.id+1], e.Func.OperandsOf(e.id + 1)
}

// Span starts a run of code. Every call and every instruction that can fault must have one of its kind.
func (e *Emitter) Span(origin frametable.Origin, kind frametable.SpanKind) {
	s := pendingSpan{e.b.Here(), origin, kind}
	if kind != frametable.Plain {
		e.tails.barrier = s.at.bytes + 1
	}
	if n := len(e.spans); n > 0 {
		if e.spans[n-1].origin.Inline != origin.Inline {
			e.tails.barrier = max(e.tails.barrier, s.at.bytes)
		}
		switch last := &e.spans[n-1]; {
		case e.Func.NoFrames || last.at == s.at:
			*last = s
			return
		case kind == frametable.Plain && last.kind == kind && last.origin == origin:
			return
		}
	}
	e.spans = append(e.spans, s)
}

// Unwind notes a step that holds from the end of the code so far.
func (e *Emitter) Unwind(step frametable.UnwindStep) {
	e.unwind, e.tails.barrier = append(e.unwind, pendingUnwind{e.b.Here(), step}), uint32(len(e.b.Code))+1
}

// Shared encodes the current instruction, which package lower has made and which ends no block.
func (e *Emitter) Shared() {
	switch in := e.Inst; in.Kind {
	case lower.Call:
		e.Span(in.Origin, frametable.Call)
		e.machine.Call(link.CalleeSymbol(in.Callee()))
	case lower.SwitchStacks:
		e.machine.SwitchStacks()
	case lower.Charge:
		r := regalloc.NoReg
		if len(e.Operands) > 0 {
			r = e.Operands[0].Loc.Reg()
		}
		e.machine.Subtract(in.Imm, r)
	case lower.EntryPoll:
		e.poll(in.Imm+int64(e.Frame.Depth+abi.FrameLinkSize), 0, frametable.Plain)
	case lower.Poll:
		e.poll(in.Imm, 0, frametable.Plain)
	case lower.FuelPoll:
		e.poll(ir.Poll(in.Imm).Amount(), ir.Poll(in.Imm).Advance(), frametable.Trap)
	}
}

func (e *Emitter) poll(amount, advance int64, kind frametable.SpanKind) {
	d := detour{label: e.b.NewLabel(), origin: e.Inst.Origin, to: link.Poll.Symbol(0), kind: kind, advance: advance}
	e.b.Jump(e.machine.Subtract(amount, regalloc.NoReg), d.label)
	d.back = e.b.LabelHere()
	e.flow.detours = append(e.flow.detours, d)
}

// trap encodes the raising of a link.Trap or a link.Fault.
func (e *Emitter) trap(origin frametable.Origin, to link.Symbol) {
	e.Span(origin, frametable.Trap)
	if e.convention.Explicit {
		e.machine.Call(to)
	} else {
		e.machine.Trap(abi.Raised(to.Index()).Trap())
	}
}

func trapSymbol(t abi.Trap) link.Symbol { return link.Trap.Symbol(uint32(t)) }
