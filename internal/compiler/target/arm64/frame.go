package arm64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// savedSize returns the room that saving some registers takes.
func savedSize(set regalloc.RegSet) int64 {
	return int64(emit.SavedSize(set, stackAlign))
}

// maxStep returns how far the first store or the last load of some saved registers can move the stack pointer.
func maxStep(set regalloc.RegSet) int64 {
	if set&(set-1) == 0 {
		return maxUnscaled
	}
	return 63 * wordSize
}

// push takes size bytes of the stack, at most maxStep, and saves some registers from the bottom up.
func (b *buffer) push(set regalloc.RegSet, size int64) {
	for offset := int64(0); set != 0; offset += stackAlign {
		set = b.saveOrRestore(storeOf(false, wordSize), set, offset, -size)
	}
}

// pop undoes push. With a size of zero it leaves the stack pointer alone.
func (b *buffer) pop(set regalloc.RegSet, size int64) {
	rest := set & (set - 1)
	rest &= rest - 1
	for offset := int64(stackAlign); rest != 0; offset += stackAlign {
		rest = b.saveOrRestore(loadOf(false, wordSize), rest, offset, 0)
	}
	if set != 0 {
		b.saveOrRestore(loadOf(false, wordSize), set, 0, size)
	}
}

// saveOrRestore moves the first one or two registers of a set, and returns the others. At the bottom it adds step
// to the stack pointer too.
func (b *buffer) saveOrRestore(a access, set regalloc.RegSet, offset, step int64) regalloc.RegSet {
	single, paired := a.at(offset), pairAtOffset
	switch {
	case offset == 0 && step < 0:
		single, paired, offset = a.stepping(preIndexed, step), pairPreIndexed, step
	case offset == 0 && step > 0:
		single, paired, offset = a.stepping(postIndexed, step), pairPostIndexed, step
	}
	rest := set & (set - 1)
	if rest == 0 {
		b.op2(single, set.First(), sp)
		return 0
	}
	b.pair(a, paired, set.First(), rest.First(), sp, offset)
	return rest & (rest - 1)
}

// Prologue implements emit.Machine.
func (e *emitter) Prologue() {
	saved := e.Frame.Saved
	e.depth = int64(e.Frame.Depth)
	e.Append(aarch64.FrameSetup)
	left := e.depth - int64(e.CheckStack(e.pushRecord()))
	if saved == 0 || left > maxStep(saved) {
		e.descend(left - savedSize(saved))
		left = savedSize(saved)
	}
	e.push(saved, left)
	offset := -int32(e.depth)
	for r := range saved.All {
		e.Unwind(frametable.UnwindStep{Op: frametable.Saved, Register: uint8(r), Offset: offset})
		offset += wordSize
	}
}

// descend lowers the stack pointer, and touches the stack often enough not to pass its guard.
func (e *emitter) descend(size int64) {
	for ; size > abi.StackProbeStep; size -= abi.StackProbeStep {
		e.addNumber(wordSize, sp, sp, -abi.StackProbeStep)
		e.access(loadOf(false, wordSize), zr, sp, 0)
	}
	if size > 0 {
		e.addNumber(wordSize, sp, sp, -size)
	}
}

// pushRecord pushes the record's first words, and returns the room that they take.
func (e *emitter) pushRecord() (size int32) {
	pushed := e.Source.Record.Pushed
	if len(pushed) == 0 {
		return 0
	}
	words := [2]reg{zr, zr}
	for i, word := range pushed {
		if word != 0 {
			words[i] = x16 + reg(i)
			e.loadNumber(words[i], uint64(word))
		}
	}
	e.pair(storeOf(false, wordSize), pairPreIndexed, words[1], words[0], sp, -stackAlign)
	return stackAlign
}

// inFrame returns a base for the place at an offset from the frame pointer.
func (e *emitter) inFrame(size uint8, offset int64) (base reg, _ int64) {
	if !reaches(size, e.depth+offset) && reaches(size, offset) {
		return fp, offset
	}
	return sp, e.depth + offset
}

// RepeatsEpilogue implements emit.Machine.
func (e *emitter) RepeatsEpilogue() bool { return e.depth == 0 && !e.Source.Small }

// Epilogue implements emit.Machine.
func (e *emitter) Epilogue() {
	if saved := e.Frame.Saved; saved != 0 && e.depth <= maxStep(saved) {
		e.pop(saved, e.depth)
	} else if e.depth > 0 {
		e.pop(saved, 0)
		e.addNumber(wordSize, sp, fp, 0)
	}
	e.Append(aarch64.PopFrame)
}

// Land implements emit.Machine. The context is the last of the saved registers.
func (e *emitter) Land() {
	e.addNumber(wordSize, sp, fp, -e.depth)
	e.access(loadOf(false, wordSize), contextReg, sp, wordSize*int64(bits.OnesCount64(uint64(e.Frame.Saved))-1))
}
