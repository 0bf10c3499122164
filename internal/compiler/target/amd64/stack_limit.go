package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

// This file has the checks of the stack that a prologue may make.
//
// Between two checks, code that switches stacks goes at most 80 bytes into x86.FiberSlack. There are two ways: 24 of an exit,
// 16 of the adapter that those share, and 40 for growing from there; or 16 of an entry, 16 of a frame
// record, 16 of a recorded frame's header, and 32 for growing.

// Descend implements emit.Stack.
func (e *emitter) Descend(bytes int32) { e.arithmeticImm(opAdd|wide, direct(rsp), -int64(bytes)) }

func (e *emitter) loadLimit() {
	e.op(opLoad|wide, referenceReg, at(contextReg, int32(abi.ContextStore)))
	e.op(opLoad|wide, referenceReg, at(referenceReg, abi.FibersLimit))
}

// CompareWithLimit implements emit.Stack.
func (e *emitter) CompareWithLimit(need int32) condition {
	e.loadLimit()
	if need > 0 {
		e.arithmeticImm(opAdd|wide, direct(referenceReg), int64(need))
	}
	e.op(opCmp|wide, rsp, direct(referenceReg))
	return ccGE
}

// CompareRoom implements emit.Stack.
func (e *emitter) CompareRoom(need int32) condition {
	e.loadLimit()
	e.op(opAdd|wide, referenceReg, direct(rsp))
	e.arithmeticImm(opCmp|wide, direct(referenceReg), int64(need))
	return ccGE
}

// MarkPrologue implements emit.Stack.
func (e *emitter) MarkPrologue() { e.Code = append(e.Code, x86.PrologueMark...) }

// CalleeRecordsSize implements emit.Stack.
func (e *emitter) CalleeRecordsSize() (size int32) {
	for i := range e.insts {
		if in := &e.insts[i]; in.space == onStack {
			size = max(size, -in.disp)
		}
	}
	return size
}
