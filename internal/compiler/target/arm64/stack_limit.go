package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// This file has the checks of the stack that a prologue may make.

// Descend implements emit.Stack.
func (e *emitter) Descend(bytes int32) { e.descend(int64(bytes)) }

func (e *emitter) loadLimit() {
	load := loadOf(false, wordSize)
	e.access(load, referenceReg, contextReg, int64(abi.ContextStore))
	e.access(load, referenceReg, referenceReg, abi.FibersLimit)
}

// CompareWithLimit implements emit.Stack.
func (e *emitter) CompareWithLimit(need int32) condition {
	e.loadLimit()
	if need > 0 {
		e.addNumber(wordSize, referenceReg, referenceReg, int64(need))
	}
	e.op3(opSubs|wide|uxtx.by(0), zr, sp, referenceReg)
	return ccGE
}

// CompareRoom implements emit.Stack.
func (e *emitter) CompareRoom(need int32) condition {
	e.loadLimit()
	e.op3(opAdd|wide|uxtx.by(0), referenceReg, sp, referenceReg)
	e.compareNumber(wordSize, referenceReg, int64(need))
	return ccGE
}

// MarkPrologue implements emit.Stack.
func (e *emitter) MarkPrologue() { e.Append(aarch64.PrologueMark) }

// CalleeRecordsSize implements emit.Stack.
func (e *emitter) CalleeRecordsSize() (size int32) {
	for i := range e.Func.Code {
		if in := &e.Func.Code[i]; e.insts[in.Detail].space == onStack {
			size = max(size, int32(-in.Imm))
		}
	}
	return size
}
