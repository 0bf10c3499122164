package facts

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// TypeText returns a function type's signature, or how an object of a type lies in the heap:
//
//	struct of 12 bytes (4: x i32, 8: next mut (ref null Node))
//	array of 8+2n bytes (mut i16)
func TypeText(types []wasm.SubType, i wasm.TypeIndex, names wasm.Names) string {
	t := &types[i]
	switch t.Form {
	case wasm.FormFunc:
		return t.Func.String()
	case wasm.FormCont:
		return "continuation of " + types[t.Fields[0].Type.Heap].Func.String()
	case wasm.FormArray:
		element := t.Fields[0]
		return fmt.Sprintf("array of %d+%dn bytes (%s)", abi.ArrayElements, abi.FieldSize(element.Type, types), fieldText(element, "", names.Types))
	}
	offsets, size := abi.StructLayout(t.Fields, types)
	fields := make([]string, len(t.Fields))
	for n, f := range t.Fields {
		fields[n] = fmt.Sprintf("%d: %s", offsets[n], fieldText(f, names.Fields[uint32(i)].Name(uint32(n)), names.Types))
	}
	return fmt.Sprintf("struct of %d bytes (%s)", size, strings.Join(fields, ", "))
}

func fieldText(f wasm.FieldType, name string, typeNames wasm.NameMap) string {
	text := f.Type.String()
	if heap := f.Type.Heap; f.Type.Kind == wasm.KindRef && heap >= 0 {
		text = strings.Replace(text, heap.String(), cmp.Or(typeNames.Name(uint32(heap)), heap.String()), 1)
	}
	if f.Mutable {
		text = "mut " + text
	}
	if name != "" {
		text = name + " " + text
	}
	return text
}
