package amd64

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

const (
	wordSize = 8
	// leave is the instruction of that name.
	leave = 0xc9
)

// frame is the layout of a function's part of the stack.
type frame struct {
	offsets []int32 // by slot, from rbp
	size    int32   // of all the slots
	saved   regalloc.RegSet
	unwind  []pendingUnwind
	order   []int32
}

type pendingUnwind struct {
	at   mark
	step frametable.UnwindStep
}

func (fr *frame) plan(f *machineFunc, source *ir.Func) {
	fr.saved, fr.size, fr.unwind, fr.order = 0, source.Record.Size+source.Cells.Size, fr.unwind[:0], fr.order[:0]
	for i := range f.Operands {
		fr.saved |= f.Operands[i].Loc.Set()
	}
	for _, m := range f.Moves {
		fr.saved |= m.To.Set()
	}
	fr.saved &= calleeSaved
	if source.ChecksStack && slices.ContainsFunc(f.insts, func(in inst) bool { return in.form == formSwitchStacks }) {
		fr.saved = calleeSaved
	}
	// An exception skips the epilogues of the frames that it leaves, which may have changed them all.
	if slices.ContainsFunc(f.Edges, func(e regalloc.Edge) bool { return e.Unwinds }) {
		fr.saved = calleeSaved | contextReg.Set()
	}

	for i, slot := range f.Slots {
		if slot.Uses > 0 {
			fr.order = append(fr.order, int32(i))
		}
	}
	slices.SortStableFunc(fr.order, func(i, j int32) int {
		x, y := f.Slots[i], f.Slots[j]
		return cmp.Compare(int64(y.Uses)*int64(x.Size), int64(x.Uses)*int64(y.Size))
	})
	fr.offsets = scratch.Resized(fr.offsets, len(f.Slots))
	for _, i := range fr.order {
		size := int32(f.Slots[i].Size)
		fr.size = roundUpTo(fr.size+size, min(size, wordSize))
		fr.offsets[i] = -fr.size
	}
	fr.size = roundUpTo(fr.size, wordSize)
}

func roundUpTo(n, unit int32) int32 { return (n + unit - 1) / unit * unit }

func (e *emitter) unwindStep(step frametable.UnwindStep) {
	e.frame.unwind = append(e.frame.unwind, pendingUnwind{e.here(), step})
}

func (e *emitter) prologue() {
	e.code = append(e.code, x86.FrameSetup...)
	pushed := e.pushRecord()
	if e.source.ChecksStack {
		pushed = e.checkStack(pushed)
	}
	left := e.frame.size - pushed
	for ; left > abi.StackProbeStep; left -= abi.StackProbeStep {
		e.arithmeticImm(opSub|wide, direct(rsp), abi.StackProbeStep)
		e.op(opTest, rax, at(rsp, 0))
	}
	if filledByCaller := pushed == 0 && e.source.Record.Size > 0; left > 2*wordSize || filledByCaller {
		e.arithmeticImm(opAdd|wide, direct(rsp), -int64(left))
	} else {
		for range left / wordSize {
			e.push(rax)
		}
	}
	offset := -e.frame.size
	for r := range e.frame.saved.All {
		e.push(r)
		offset -= wordSize
		e.unwindStep(frametable.UnwindStep{Op: frametable.Saved, Register: uint8(r), Offset: offset})
	}
}

func (fr *frame) epilogueSize() int {
	const extended = 1<<r15<<1 - 1<<r8
	return bits.OnesCount64(uint64(fr.saved)) + bits.OnesCount64(uint64(fr.saved&extended)) + 2
}

// epilogue tears the frame down, and has exit encode the instruction that leaves the function.
func (e *emitter) epilogue(exit func()) {
	e.popAll(e.frame.saved)
	if e.frame.size > 0 {
		e.bytes(leave)
	} else {
		e.pop(rbp)
	}
	e.unwindStep(frametable.UnwindStep{Op: frametable.FrameLeft})
	exit()
	e.unwindStep(frametable.UnwindStep{Op: frametable.FrameResumed})
}

// popAll restores registers that were pushed in rising order.
func (b *buffer) popAll(set regalloc.RegSet) {
	for r := r15; set != 0; r-- {
		if set.Has(r) {
			b.pop(r)
			set &^= r.Set()
		}
	}
}

func (b *buffer) ret() { b.code = append(b.code, x86.Return...) }
