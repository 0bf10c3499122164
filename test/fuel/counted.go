// Package fuel tests fuel and canonical NaNs through the API. It also has a way to count a guest's
// instructions that shares nothing with the compiler's.
package fuel

import (
	"encoding/binary"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// Spent names the i64 global that Counted exports.
const Spent = "fuel spent"

// Counted rewrites a module that has exports, so that each instruction first adds what docs/fuel.md says it costs to Spent.
func Counted(module []byte) ([]byte, error) {
	m, err := wasm.Decode(module)
	if err != nil {
		return nil, err
	}
	const headerSize, globalSection, exportSection, codeSection = 8, 6, 7, 10
	first := uint64(len(m.Globals))
	c, out, globals := counter{m, first, first + 1, first + 2}, slices.Clone(module[:headerSize]), []byte{0}
	put := func(id byte, contents []byte) { out = append(append(out, id), sized(contents)...) }
	for rest := module[headerSize:]; len(rest) > 0; {
		size, n := binary.Uvarint(rest[1:])
		id, contents := rest[0], rest[1+n:][:size]
		rest = rest[1+n+int(size):]
		switch id {
		case globalSection:
			globals = contents
		case exportSection:
			const i64, i32 = "\x7e\x01\x42\x00\x0b", "\x7f\x01\x41\x00\x0b" // mutable, and zero
			put(globalSection, extended(globals, i64, i64, i32))
			put(id, extended(contents, string(sized([]byte(Spent)))+"\x03"+leb(c.spent)))
		case codeSection:
			if contents, err = c.code(); err != nil {
				return nil, err
			}
			fallthrough
		default:
			put(id, contents)
		}
	}
	return out, nil
}

func leb(n uint64) string { return string(binary.AppendUvarint(nil, n)) }

func sized(contents []byte) []byte { return append([]byte(leb(uint64(len(contents)))), contents...) }

// extended adds items to the end of a vector.
func extended(vector []byte, items ...string) []byte {
	count, n := binary.Uvarint(vector)
	out := append([]byte(leb(count+uint64(len(items)))), vector[n:]...)
	for _, item := range items {
		out = append(out, item...)
	}
	return out
}

// counter has the indexes of the new globals. The last two hold a length for a moment.
type counter struct {
	module              *wasm.Module
	spent, wide, narrow uint64
}

func get(global uint64) string { return "\x23" + leb(global) }

func set(global uint64) string { return "\x24" + leb(global) }

func (c counter) add(amount string) string { return get(c.spent) + amount + "\x7c" + set(c.spent) }

func (c counter) code() ([]byte, error) {
	m, one := c.module, c.add("\x42\x01")
	first := int(m.Imported[wasm.ExternFunc])
	out := []byte(leb(uint64(len(m.Funcs) - first)))
	var r wasm.Reader
	for i := first; i < len(m.Funcs); i++ {
		if err := r.ResetBody(m, wasm.FuncIndex(i)); err != nil {
			return nil, err
		}
		var body []byte
		span := m.Body(wasm.FuncIndex(i))
		for entry := one; r.More(); entry = "" {
			in, err := r.Next()
			if err != nil {
				return nil, err
			}
			body, span.Start = append(append(body, m.Code[span.Start:in.Offset]...), entry...), in.Offset
			if !slices.Contains(free, in.Op) {
				body = append(body, one+c.addLength(in)...)
			}
		}
		out = append(out, sized(append(body, m.Code[span.Start:span.End]...))...)
	}
	return out, nil
}

var free = []wasm.Opcode{
	wasm.OpNop, wasm.OpDrop, wasm.OpBlock, wasm.OpLoop, wasm.OpElse, wasm.OpEnd, wasm.OpReturn, wasm.OpUnreachable,
	wasm.OpCatch, wasm.OpCatchAll, wasm.OpDelegate,
}

// addLength returns nothing unless in pays for its last operand.
func (c counter) addLength(in *wasm.Instr) string {
	m, is64 := c.module, false
	switch in.Op {
	case wasm.OpMemoryFill:
		is64 = m.Memories[in.Index].Is64
	case wasm.OpMemoryCopy:
		is64 = m.Memories[in.Index].Is64 && m.Memories[in.Index2].Is64
	case wasm.OpTableFill, wasm.OpTableGrow:
		is64 = m.Tables[in.Index].Is64
	case wasm.OpTableCopy:
		is64 = m.Tables[in.Index].Is64 && m.Tables[in.Index2].Is64
	case wasm.OpMemoryInit, wasm.OpTableInit, wasm.OpArrayNew, wasm.OpArrayNewDefault, wasm.OpArrayNewData, wasm.OpArrayNewElem,
		wasm.OpArrayCopy, wasm.OpArrayFill, wasm.OpArrayInitData, wasm.OpArrayInitElem:
	default:
		return ""
	}
	if is64 {
		return set(c.wide) + c.add(get(c.wide)) + get(c.wide)
	}
	const extendUnsigned = "\xad"
	return set(c.narrow) + c.add(get(c.narrow)+extendUnsigned) + get(c.narrow)
}
