package fuse

import (
	"strings"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// Both ends of a call agree on where a value is. So it is either passed, from flat values to flat values, or
// copied, from memory to memory. Each compound type gets a function for either, which keeps the glue in
// proportion to the types' definitions. The compiler inlines the small ones.

// A route is the way that a value takes.
type route struct{ from, to side }

type transferKey struct {
	t *wit.Type
	route
	inMemory bool
}

// transfer calls the function that passes or copies a value of type t, which write gives the first time.
func (f *fuser) transfer(w *code, t *wit.Type, r route, inMemory bool, write func(*code)) {
	w.call(cached(&f.transfers, transferKey{t, r, inMemory}, func() wasm.FuncIndex {
		f.work(len(t.Fields))
		name := strings.TrimSpace(t.Kind.String() + " " + t.Name)
		if inMemory {
			return f.write("copy "+name, wasm.FuncType{Params: words(2)}, write)
		}
		return f.write("pass "+name, wasm.FuncType{Params: t.Flat, Results: t.Flat}, write)
	}))
}

// pass replaces the flat values on the stack by those that the other side gets.
func (f *fuser) pass(w *code, t *wit.Type, r route) {
	mask := func(bits int) {
		w.constants(1<<bits - 1)
		w.op(wasm.OpI32And)
	}
	switch t.Kind {
	case wit.Bool:
		w.ops(wasm.OpI32Eqz, wasm.OpI32Eqz)
	case wit.S8:
		w.op(wasm.OpI32Extend8S)
	case wit.S16:
		w.op(wasm.OpI32Extend16S)
	case wit.U8, wit.U16:
		mask(8 * int(t.Size))
	case wit.Flags:
		mask(len(t.Fields))
	case wit.Char:
		f.transfer(w, t, route{}, false, checkChar)
	case wit.String:
		w.constants(f.sideIndex(r.from), f.sideIndex(r.to))
		w.intrinsic(manifest.PassString)
	case wit.Own:
		w.constants(r.from.instance.number, r.to.instance.number, t.Elem.Identity.Index)
		w.intrinsic(manifest.PassOwn)
	case wit.Borrow:
		w.constants(r.from.instance.number, r.to.instance.number, t.Elem.Identity.Index)
		w.intrinsic(manifest.PassBorrow)
	case wit.List, wit.Map:
		f.transfer(w, t, r, false, func(w *code) { f.passList(w, t.Elem, r) })
	case wit.Record, wit.Tuple:
		f.transfer(w, t, r, false, func(w *code) { f.passFields(w, t, r) })
	case wit.Variant, wit.Enum, wit.Option, wit.Result:
		f.transfer(w, t, r, false, func(w *code) { f.passCases(w, t, r) })
	}
}

func checkChar(w *code) {
	// This moves the surrogates to the start, and then past the end.
	const surrogates, firstSurrogate, end = 0x800, 0xd800, 0x110000
	w.get(0)
	w.constants(firstSurrogate)
	w.op(wasm.OpI32Xor)
	w.constants(surrogates)
	w.op(wasm.OpI32Sub)
	w.constants(end - surrogates)
	w.op(wasm.OpI32GeU)
	w.failIf(manifest.BadChar)
	w.get(0)
}

// passFields pushes the fields that are the function's first parameters.
func (f *fuser) passFields(w *code, t *wit.Type, r route) {
	for _, field := range t.Fields {
		w.getRange(field.Slot, len(field.Type.Flat))
		f.pass(w, field.Type, r)
	}
}

func (f *fuser) passCases(w *code, t *wit.Type, r route) {
	joined := t.Flat[1:]
	first := w.params
	w.locals = append(w.locals, joined...)
	eachCase(w, t, 0, func(payload *wit.Type) {
		for i, flat := range payload.Flat {
			w.get(1 + local(i))
			w.ops(conversions[[2]wasm.Kind{joined[i].Kind, flat.Kind}]...)
		}
		f.pass(w, payload, r)
		for i := len(payload.Flat) - 1; i >= 0; i-- {
			w.ops(conversions[[2]wasm.Kind{payload.Flat[i].Kind, joined[i].Kind}]...)
			w.op(wasm.OpLocalSet, first+local(i))
		}
	})
	w.get(0)
	w.getRange(first, len(joined))
}

// conversions move bits between a payload's flat types and those that all its variant's cases share.
var conversions = map[[2]wasm.Kind][]wasm.Opcode{
	{wasm.KindI32, wasm.KindF32}: {wasm.OpF32ReinterpretI32},
	{wasm.KindI64, wasm.KindI32}: {wasm.OpI32WrapI64},
	{wasm.KindI64, wasm.KindF32}: {wasm.OpI32WrapI64, wasm.OpF32ReinterpretI32},
	{wasm.KindI64, wasm.KindF64}: {wasm.OpF64ReinterpretI64},
	{wasm.KindF32, wasm.KindI32}: {wasm.OpI32ReinterpretF32},
	{wasm.KindI32, wasm.KindI64}: {wasm.OpI64ExtendI32U},
	{wasm.KindF32, wasm.KindI64}: {wasm.OpI32ReinterpretF32, wasm.OpI64ExtendI32U},
	{wasm.KindF64, wasm.KindI64}: {wasm.OpI64ReinterpretF64},
}

// eachCase checks a tag, and runs the code for its payload. Cases with one type of payload share that.
func eachCase(w *code, t *wit.Type, tag local, write func(payload *wit.Type)) {
	w.get(tag)
	w.constants(uint32(len(t.Fields)))
	w.op(wasm.OpI32GeU)
	w.failIf(manifest.BadCase)
	var payloads []*wit.Type
	var labels map[*wit.Type]uint32
	for payload := range t.Parts {
		cached(&labels, payload, func() uint32 {
			payloads = append(payloads, payload)
			return uint32(len(labels))
		})
	}
	if len(payloads) == 0 {
		return
	}
	done := uint32(len(payloads))
	labels[nil] = done
	targets := []uint32{uint32(len(t.Fields))}
	for _, c := range t.Fields {
		targets = append(targets, labels[c.Type])
	}
	for range done + 1 {
		w.op(wasm.OpBlock, emptyBlock)
	}
	w.get(tag)
	w.op(wasm.OpBrTable, append(targets, done)...)
	for _, payload := range payloads {
		done--
		w.op(wasm.OpEnd)
		write(payload)
		w.op(wasm.OpBr, done)
	}
	w.op(wasm.OpEnd)
}

func (f *fuser) passList(w *code, elem *wit.Type, r route) {
	const from, length = 0, 1
	w.get(length)
	w.constants(wit.MaxBytes / elem.Size)
	w.op(wasm.OpI32GtU)
	w.failIf(manifest.TooLong)
	w.get(length)
	w.constants(elem.Size)
	w.op(wasm.OpI32Mul)
	left := w.keep(wasm.I32)
	size := func() { w.get(left) }
	f.checkRange(w, r.from, from, size, elem.Align, manifest.Unaligned)
	to := f.allocate(w, r.to, size, elem.Align)
	w.get(to, length)
	if elem.Traits&wit.HasSlack == 0 {
		w.get(to, from, left)
		w.op(wasm.OpMemoryCopy, f.memories[r.to.memory], f.memories[r.from.memory])
		return
	}
	w.op(wasm.OpLoop, emptyBlock)
	w.get(left)
	w.ifThen(func() {
		f.copy(w, elem, r, from, to, 0)
		w.increase(from, elem.Size)
		w.increase(to, elem.Size)
		w.increase(left, -elem.Size)
		w.op(wasm.OpBr, 1)
	})
	w.op(wasm.OpEnd)
}

// accesses has the load and the store for each size.
var accesses = [...][2]wasm.Opcode{
	1: {wasm.OpI32Load8U, wasm.OpI32Store8}, 2: {wasm.OpI32Load16U, wasm.OpI32Store16},
	4: {wasm.OpI32Load, wasm.OpI32Store}, 8: {wasm.OpI64Load, wasm.OpI64Store},
}

// copy copies the value at an offset from two addresses, which have been checked.
func (f *fuser) copy(w *code, t *wit.Type, r route, from, to local, offset uint32) {
	source, target := f.memories[r.from.memory], f.memories[r.to.memory]
	var write func(*code)
	switch t.Kind {
	case wit.Record, wit.Tuple:
		write = func(w *code) { f.copyFields(w, t, r, 0, 1) }
	case wit.Variant, wit.Option, wit.Result:
		write = func(w *code) {
			w.get(0)
			w.access(accesses[t.TagSize()][0], source, 0)
			tag := w.keep(wasm.I32)
			w.get(1, tag)
			w.access(accesses[t.TagSize()][1], target, 0)
			eachCase(w, t, tag, func(payload *wit.Type) { f.copy(w, payload, r, 0, 1, t.Fields[0].Offset) })
		}
	case wit.String, wit.List, wit.Map:
		write = func(w *code) {
			w.get(1, 0)
			w.access(wasm.OpI32Load, source, 0)
			w.get(0)
			w.access(wasm.OpI32Load, source, 4)
			f.pass(w, t, r)
			length := w.keep(wasm.I32)
			w.access(wasm.OpI32Store, target, 0)
			w.get(1, length)
			w.access(wasm.OpI32Store, target, 4)
		}
	default:
		w.get(to, from)
		w.access(accesses[t.Size][0], source, offset)
		if t.Traits&wit.HasSlack != 0 {
			f.pass(w, t, r)
		}
		w.access(accesses[t.Size][1], target, offset)
		return
	}
	w.getPlus(from, offset)
	w.getPlus(to, offset)
	f.transfer(w, t, r, true, write)
}

func (f *fuser) copyFields(w *code, t *wit.Type, r route, from, to local) {
	for _, field := range t.Fields {
		f.copy(w, field.Type, r, from, to, field.Offset)
	}
}

// allocate calls a side's realloc for as many bytes as size pushes, and checks the answer.
func (f *fuser) allocate(w *code, s side, size func(), align uint32) local {
	w.constants(0, 0, align)
	size()
	w.call(f.realloc(s))
	address := w.keep(wasm.I32)
	f.checkRange(w, s, address, size, align, manifest.ReallocUnaligned)
	return address
}

// checkRange fails with the given fault if an address is not aligned, and with the next if it is out of bounds.
func (f *fuser) checkRange(w *code, s side, address local, size func(), align uint32, unaligned manifest.Fault) {
	w.get(address)
	size()
	w.constants(align-1, uint32(unaligned))
	memory := f.memories[s.memory]
	w.call(cached(&f.checkers, memory, func() wasm.FuncIndex {
		return f.write("check range", wasm.FuncType{Params: words(4)}, func(w *code) { writeRangeCheck(w, memory) })
	}))
}

func writeRangeCheck(w *code, memory uint32) {
	const address, size, mask, fault = 0, 1, 2, 3
	fail := func(next uint32) {
		w.ifThen(func() {
			w.getPlus(fault, next)
			w.intrinsic(manifest.Fail)
			w.op(wasm.OpUnreachable)
		})
	}
	w.get(address, mask)
	w.op(wasm.OpI32And)
	fail(0)
	w.get(address)
	w.op(wasm.OpI64ExtendI32U)
	w.get(size)
	w.ops(wasm.OpI64ExtendI32U, wasm.OpI64Add)
	w.op(wasm.OpMemorySize, memory)
	w.op(wasm.OpI64ExtendI32U)
	w.constants(wasm.PageSize)
	w.ops(wasm.OpI64ExtendI32U, wasm.OpI64Mul, wasm.OpI64GtU)
	fail(1)
}
