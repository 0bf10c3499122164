package source

import (
	"cmp"
	"strconv"

	"github.com/pithwasm/pith/internal/wasm"
)

// Access describes the instruction that starts at an offset, if it can fail on a null or a cast
// and the module names its type or its field: "struct.get Point.x", "ref.cast Circle". An index
// stands for the one of the two that has no name.
func Access(m *wasm.Module, at wasm.CodeOffset) string {
	for _, p := range m.Parts {
		if p.Module != nil && int(at-p.Code) < len(p.Module.Code) {
			return Access(p.Module, at-p.Code)
		}
	}
	names := m.Names()
	if len(names.Types) == 0 && len(names.Fields) == 0 {
		return ""
	}
	// A function's entry has the offset of its locals, which are no instruction.
	f, ok := FuncAt(m, at)
	if !ok || at == m.Body(f).Start {
		return ""
	}
	var r wasm.Reader
	r.ResetExpr(wasm.ConstExpr(m.Code[at:]))
	in, err := r.Next()
	if err != nil {
		return ""
	}

	var name string
	switch in.Op {
	case wasm.OpStructGet, wasm.OpStructGetS, wasm.OpStructGetU, wasm.OpStructSet:
		name = pair(names.Types.Name(in.Index), ".", names.Fields[in.Index].Name(in.Index2), in)
	case wasm.OpArrayCopy:
		name = pair(names.Types.Name(in.Index), "<-", names.Types.Name(in.Index2), in)
	case wasm.OpArrayGet, wasm.OpArrayGetS, wasm.OpArrayGetU, wasm.OpArraySet, wasm.OpArrayFill,
		wasm.OpArrayInitData, wasm.OpArrayInitElem, wasm.OpCallRef, wasm.OpReturnCallRef:
		name = names.Types.Name(in.Index)
	case wasm.OpRefCast, wasm.OpRefCastNull:
		if in.Type.Heap >= 0 {
			name = names.Types.Name(uint32(in.Type.Heap))
		}
	}
	if name == "" {
		return ""
	}
	return in.Op.String() + " " + name
}

// pair joins the names of an instruction's two indexes, if either has one.
func pair(first, separator, second string, in *wasm.Instr) string {
	if first == "" && second == "" {
		return ""
	}
	return cmp.Or(first, strconv.Itoa(int(in.Index))) + separator + cmp.Or(second, strconv.Itoa(int(in.Index2)))
}
