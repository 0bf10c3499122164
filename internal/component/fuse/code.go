package fuse

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// code is the body of a function of the glue, as it is written. Its indexes are the joined module's.
type code struct {
	b      []byte
	params uint32
	locals []wasm.ValType
}

// local is the index of a parameter or a local.
type local = uint32

const emptyBlock = 0x40

func (w *code) op(op wasm.Opcode, immediates ...uint32) {
	w.b = op.Append(w.b)
	for _, n := range immediates {
		w.b = binary.AppendUvarint(w.b, uint64(n))
	}
}

func (w *code) ops(ops ...wasm.Opcode) {
	for _, op := range ops {
		w.op(op)
	}
}

func (w *code) constants(values ...uint32) {
	for _, v := range values {
		w.b = wasm.AppendSigned(wasm.OpI32Const.Append(w.b), int64(int32(v)))
	}
}

func (w *code) call(f wasm.FuncIndex)          { w.op(wasm.OpCall, uint32(f)) }
func (w *code) intrinsic(i manifest.Intrinsic) { w.op(wasm.OpCall, uint32(i)) }

func (w *code) newLocal(t wasm.ValType) local {
	w.locals = append(w.locals, t)
	return w.params + uint32(len(w.locals)) - 1
}

// keep pops a value into a new local.
func (w *code) keep(t wasm.ValType) local {
	l := w.newLocal(t)
	w.op(wasm.OpLocalSet, l)
	return l
}

func (w *code) get(locals ...local) {
	for _, l := range locals {
		w.op(wasm.OpLocalGet, l)
	}
}

func (w *code) getRange(first local, n int) {
	for i := range local(n) {
		w.get(first + i)
	}
}

func (w *code) getParams() { w.getRange(0, int(w.params)) }

// getPlus pushes the sum of a local and a constant.
func (w *code) getPlus(l local, n uint32) {
	w.get(l)
	if n != 0 {
		w.constants(n)
		w.op(wasm.OpI32Add)
	}
}

// increase adds a constant to a local.
func (w *code) increase(l local, n uint32) {
	w.getPlus(l, n)
	w.op(wasm.OpLocalSet, l)
}

func (w *code) setGlobal(g, value uint32) {
	w.constants(value)
	w.op(wasm.OpGlobalSet, g)
}

// access writes a load or a store, and promises no alignment.
func (w *code) access(op wasm.Opcode, memory, offset uint32) {
	const hasMemoryIndex = 0x40
	w.op(op, hasMemoryIndex, memory, offset)
}

// ifThen pops a condition.
func (w *code) ifThen(then func()) {
	w.op(wasm.OpIf, emptyBlock)
	then()
	w.op(wasm.OpEnd)
}

// failIf pops a condition.
func (w *code) failIf(fault manifest.Fault) { w.ifThen(func() { w.fail(fault) }) }

func (w *code) fail(fault manifest.Fault) {
	w.constants(uint32(fault))
	w.intrinsic(manifest.Fail)
	w.op(wasm.OpUnreachable)
}

// body returns the whole of it, with its locals, which are numbers.
func (w *code) body() []byte {
	const codeI32 = 0x7f
	b := wire.AppendCount(nil, len(w.locals))
	for _, t := range w.locals {
		b = append(b, 1, codeI32-byte(t.Kind-wasm.KindI32))
	}
	return wasm.OpEnd.Append(append(b, w.b...))
}

func (f *fuser) beginGlue() {
	f.out.Parts = append(f.out.Parts, wasm.Part{Name: glueLabel, FirstFunc: wasm.FuncIndex(len(f.out.Funcs)), Code: wasm.CodeOffset(len(f.out.Code))})
	f.glueStart = len(f.out.Code)
}

// write adds a function to the glue. Writing it may add others, which come before it.
func (f *fuser) write(name string, t wasm.FuncType, write func(*code)) wasm.FuncIndex {
	return f.writeOfType(name, f.file.CoreTypes.Signature(t), write)
}

func (f *fuser) writeOfType(name string, t wasm.TypeIndex, write func(*code)) wasm.FuncIndex {
	const maxName = 200
	w := code{params: uint32(len(f.file.CoreTypes.Type(t).Func.Params))}
	write(&w)
	out, body := f.out, w.body()
	f.meter.Keep(entryBytes + 2*len(body))
	f.meter.Poll()
	bound("bytes in one function of glue", len(body), wasm.MaxBodySize)
	bound("bytes of glue", len(out.Code)-f.glueStart+len(body), maxGlueBytes)
	bound("functions", len(out.Funcs)+1, wasm.MaxFuncs)

	index := wasm.FuncIndex(len(out.Funcs))
	out.Code = wire.AppendBytes(out.Code, body)
	out.Funcs = append(out.Funcs, t)
	out.Bodies = append(out.Bodies, wasm.Body{Start: wasm.CodeOffset(len(out.Code) - len(body)), End: wasm.CodeOffset(len(out.Code))})
	f.names = append(f.names, wasm.Naming{Index: uint32(index), Name: name[:min(len(name), maxName)]})
	return index
}

// finishGlue gives the module a name section, which has only the glue's functions, and the glue's globals.
func (f *fuser) finishGlue() {
	const funcNames = 1
	names := wire.AppendList(nil, f.names, func(b []byte, n wasm.Naming) []byte { return wire.AppendBytes(wire.Append(b, n.Index), n.Name) })
	f.out.Sections = append(f.out.Sections, wasm.Section{Name: "name", Contents: wire.AppendBytes([]byte{funcNames}, names)})
	for range f.flags {
		f.out.Globals = append(f.out.Globals, wasm.Global{
			GlobalType: wasm.GlobalType{Type: wasm.I32, Mutable: true}, Init: wasm.ConstExpr{byte(wasm.OpI32Const), 0, byte(wasm.OpEnd)},
		})
	}
}
