package foreign

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// body is what a function's instructions tell about the frames that it can have.
type body struct {
	instrs    []instruction
	tailCalls bool
	// accessesUntil is the offset after which no load or store can run any more.
	accessesUntil wasm.CodeOffset
}

type instruction struct {
	offset           wasm.CodeOffset
	callee           wasm.FuncIndex // if isDirect
	isCall, isDirect bool
	cannotTrap       bool
}

// search returns the index of the first instruction that starts at offset or later.
func (b *body) search(offset wasm.CodeOffset) (i int, isStart bool) {
	return slices.BinarySearchFunc(b.instrs, offset, func(in instruction, at wasm.CodeOffset) int { return cmp.Compare(in.offset, at) })
}

// body reads a function's instructions, up to the first that is malformed.
func (d *Decoder) body(f wasm.FuncIndex) *body {
	d.mu.Lock()
	defer d.mu.Unlock()
	if b := d.bodies[f]; b != nil {
		return b
	}
	b := &body{}
	d.bodies[f] = b
	var r wasm.Reader
	if d.module.IsImportedFunc(f) || r.ResetBody(d.module, f) != nil {
		return b
	}
	loops := false
	for r.More() {
		instr, err := r.Next()
		if err != nil {
			break
		}
		in := instruction{offset: instr.Offset, cannotTrap: cannotTrap(instr.Op)}
		switch instr.Op {
		case wasm.OpCall:
			// The module has not been validated.
			in.isCall, in.isDirect, in.callee = true, int64(instr.Index) < int64(len(d.module.Funcs)), wasm.FuncIndex(instr.Index)
		case wasm.OpCallIndirect, wasm.OpCallRef, wasm.OpResume, wasm.OpResumeThrow, wasm.OpResumeThrowRef:
			in.isCall = true
		case wasm.OpReturnCall, wasm.OpReturnCallIndirect, wasm.OpReturnCallRef:
			// An engine may keep the frame of a tail call to the host.
			in.isCall, b.tailCalls = true, true
		case wasm.OpLoop:
			loops = true
		}
		b.instrs = append(b.instrs, in)
		if accessesMemory(instr.Op) {
			b.accessesUntil = instr.Offset
			if loops {
				b.accessesUntil = d.module.Body(f).End
			}
		}
	}
	return b
}

func accessesMemory(op wasm.Opcode) bool {
	return op.AccessSize() > 0 || op == wasm.OpMemoryCopy || op == wasm.OpMemoryFill || op == wasm.OpMemoryInit
}

// cannotTrap is false when in doubt. WAMR checks the stack in linear memory at global.set.
func cannotTrap(op wasm.Opcode) bool {
	switch op {
	case wasm.OpNop, wasm.OpBlock, wasm.OpLoop, wasm.OpIf, wasm.OpElse, wasm.OpEnd, wasm.OpBr, wasm.OpBrIf, wasm.OpBrTable,
		wasm.OpReturn, wasm.OpDrop, wasm.OpSelect, wasm.OpLocalGet, wasm.OpLocalSet, wasm.OpLocalTee, wasm.OpGlobalGet,
		wasm.OpI32Const, wasm.OpI64Const, wasm.OpF32Const, wasm.OpF64Const:
		return true
	case wasm.OpI32DivS, wasm.OpI32DivU, wasm.OpI32RemS, wasm.OpI32RemU, wasm.OpI64DivS, wasm.OpI64DivU, wasm.OpI64RemS, wasm.OpI64RemU,
		wasm.OpI32TruncF32S, wasm.OpI32TruncF32U, wasm.OpI32TruncF64S, wasm.OpI32TruncF64U,
		wasm.OpI64TruncF32S, wasm.OpI64TruncF32U, wasm.OpI64TruncF64S, wasm.OpI64TruncF64U:
		return false
	}
	_, _, numeric := op.Signature()
	return numeric && !accessesMemory(op)
}

// callee returns the function whose frame a call must have made, if that is certain.
func (d *Decoder) callee(call instruction) (wasm.FuncIndex, bool) {
	return call.callee, call.isDirect && !d.body(call.callee).tailCalls
}
