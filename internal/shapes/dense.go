package shapes

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// denseFunctions have one function that grows, in which a byte or two stand for much machine code.
var denseFunctions = []Shape{
	{"unsigned conversions", 500_000, func(m *module, n int) int {
		const extend, convert, truncate, wrap = 0xad, 0xba, 0xb1, 0xa7
		return m.function(0, get(0), code{extend}, slices.Repeat(code{convert, truncate}, n), code{wrap}, set(0))
	}},
	{"allocations", 50_000, func(m *module, n int) int {
		box, array := m.addBox(), m.addArray()
		unit := seq(object(opStructNew, box), object(opStructGet, box), number(0), object(opArrayNewDefault, array), code{opObject, opArrayLen})
		return m.function(0, lowBits, slices.Repeat(unit, n), set(0))
	}},
}

// addArray adds the type of an array of i32.
func (m *module) addArray() int { return m.addTypes(1, code{arrayForm, i32, 0}) }

// Instructions returns a shape for each kind of instruction, which repeats it with as few other bytes as
// it can. Unlike the others, these are not to be run.
func Instructions() []Shape {
	var all []Shape
	for op := range wasm.NumOpcodes {
		if s, ok := repeated(op); ok {
			all = append(all, s)
		}
	}
	for _, e := range expanding {
		all = append(all, Shape{e.name, 100_000, func(m *module, n int) int {
			start, unit := e.parts(m)
			return m.addFunc(unary, 1, anyref, block, start, slices.Repeat(unit, n), br(0), end, get(0))
		}})
	}
	return all
}

func instruction(op wasm.Opcode, immediates ...int) code {
	return seq(op.Append(nil), times(len(immediates), func(i int) code { return signed(immediates[i]) }))
}

// repeated makes the shape of an instruction that has one signature and no immediate. Each takes the result of
// the one before, so that none can be dropped.
func repeated(op wasm.Opcode) (Shape, bool) {
	params, result, ok := op.Signature()
	if !ok || len(params) == 0 || result.Kind == 0 || !isPlain(op) {
		return Shape{}, false
	}
	// The function's locals are one of each kind, from i32 up.
	local := func(t wasm.ValType) int { return int(t.Kind - wasm.KindI32) }
	unit := seq(times(len(params)-1, func(i int) code { return get(local(params[i+1])) }), instruction(op), conversion(result, params[0]))
	return Shape{op.String(), 5000, func(m *module, n int) int {
		kinds := code{i32, i32 - 1, i32 - 2, i32 - 3, i32 - 4}
		signature := m.addTypes(1, seq(code{funcForm}, sized(kinds), sized(code{kinds[local(params[0])]})))
		m.export(op.String(), 0, m.addFunc(signature, 0, i32, get(local(params[0])), slices.Repeat(unit, n)))
		return callee
	}}, true
}

// isPlain reports whether op has no immediate, and is not atomic.
func isPlain(op wasm.Opcode) bool {
	var r wasm.Reader
	r.ResetExpr(op.Append(nil))
	_, err := r.Next()
	return err == nil
}

// conversion returns instructions that make a value of one type from one of another.
func conversion(from, to wasm.ValType) code {
	if from == to {
		return nil
	}
	for op := range wasm.NumOpcodes {
		if params, result, _ := op.Signature(); slices.Equal(params, []wasm.ValType{from}) && result == to && isPlain(op) {
			return instruction(op)
		}
	}
	return seq(instruction(wasm.OpV128AnyTrue), conversion(wasm.I32, to))
}

// expanding has the other instructions that become calls, checks or blocks. Local 1 is an anyref.
var expanding = []struct {
	name  string
	parts func(*module) (start, unit code)
}{
	{"suspend", func(m *module) (start, unit code) { return nil, instruction(wasm.OpSuspend, m.addTag()) }},
	{"cont.new and resume", func(m *module) (start, unit code) {
		cont, f := m.addContinuation()
		return nil, seq(instruction(wasm.OpRefFunc, f), instruction(wasm.OpContNew, cont), instruction(wasm.OpResume, cont, 0))
	}},
	{"cont.bind", func(m *module) (start, unit code) {
		cont, _ := m.addContinuation()
		return instruction(wasm.OpRefNull, cont), instruction(wasm.OpContBind, cont, cont)
	}},
	{"call in a try", func(*module) (start, unit code) {
		return nil, seq(catchAll, get(0), slices.Repeat(call(callee), 8), drop, end)
	}},
	{"catch", func(m *module) (start, unit code) {
		const clauses = 8
		return nil, seq(code{opTryTable, 0x40, clauses}, slices.Repeat(seq(code{0}, number(m.addTag()), code{0}), clauses), through(callee), end)
	}},
	{"call_indirect with subtypes", func(m *module) (start, unit code) {
		typ := m.addTypes(1, seq(code{sub, 0, funcForm}, i32s(0), i32s(1)))
		return get(0), instruction(wasm.OpCallIndirect, typ, m.tables.add(code{funcref, 0, 1}))
	}},
	{"table.get", func(m *module) (start, unit code) {
		return get(0), seq(instruction(wasm.OpTableGet, m.tables.add(code{funcref, 0, 1})), instruction(wasm.OpRefIsNull))
	}},
	{"memory.grow", func(*module) (start, unit code) { return get(0), instruction(wasm.OpMemoryGrow, 0) }},
	{"memory.copy", func(*module) (start, unit code) {
		return nil, seq(get(0), get(0), i32Const(63), instruction(wasm.OpMemoryCopy, 0, 0))
	}},
	{"division by a constant", func(*module) (start, unit code) {
		return get(0), seq(i32Const(7), instruction(wasm.OpI32RemS), instruction(wasm.OpI32Const, 7), instruction(wasm.OpI32DivU), get(0), i32Xor, instruction(wasm.OpLocalTee, 0))
	}},
	{"struct.new_default", func(m *module) (start, unit code) { return nil, object(opStructNewDefault, m.addBox()) }},
	{"array.new_default", func(m *module) (start, unit code) {
		return get(0), seq(object(opArrayNewDefault, m.addArray()), code{opObject, opArrayLen})
	}},
	{"struct.set", func(m *module) (start, unit code) {
		typ := m.addTypes(1, code{structForm, 1, anyref, 1})
		holder := m.globals.add(code{0x63}, signed(typ), code{1}, instruction(wasm.OpRefNull, typ), end)
		return seq(get(0), instruction(wasm.OpRefI31), set(1)), seq(indexed(opGlobalGet, holder), get(1), instruction(wasm.OpStructSet, typ, 0))
	}},
	{"ref.cast", func(m *module) (start, unit code) { return m.anything(), object(opCast, m.addOpenBox()) }},
	{"ref.test", func(m *module) (start, unit code) {
		return m.anything(), seq(object(opTest, m.addOpenBox()), instruction(wasm.OpRefI31))
	}},
	{"br_if", func(*module) (start, unit code) { return nil, seq(get(0), i32Load, brIf(0)) }},
	{"loop", func(*module) (start, unit code) { return nil, seq(loop, end) }},
}

func (m *module) addTag() int { return m.tags.add(code{0}, number(m.addSignature(0, 0))) }

// addContinuation adds the type of one that takes and gives nothing, and a function for it.
func (m *module) addContinuation() (typ, f int) {
	signature := m.addSignature(0, 0)
	f = m.addFunc(signature, 0, i32)
	m.elems.add(code{3, 0, 1}, number(f))
	return m.addTypes(1, seq(code{contForm}, signed(signature))), f
}

// addOpenBox is like addBox, for a type that may have subtypes.
func (m *module) addOpenBox() int { return m.addTypes(1, code{sub, 0, structForm, 1, i32, 0}) }

// anything returns an anyref of which nothing is known.
func (m *module) anything() code {
	return indexed(opGlobalGet, m.globals.add(code{anyref, 1, byte(wasm.OpRefNull), anyref}, end))
}
