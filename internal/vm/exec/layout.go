package exec

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/pithwasm/pith/internal/wasm"
)

// A Layout says where the numbers of a Go value are, in order. Calls copy them by offset, which
// takes unsafe.
type Layout struct {
	Fields []Field
	// Word says that the value is one number of 4 bytes, which saves the loop for the commonest kind.
	Word bool
}

// A Field is one number of a Layout.
type Field struct {
	Offset uintptr
	Wide   bool // 8 bytes, not 4
}

var numberTypes = map[reflect.Kind]wasm.ValType{
	reflect.Int32: wasm.I32, reflect.Uint32: wasm.I32,
	reflect.Int64: wasm.I64, reflect.Uint64: wasm.I64,
	reflect.Float32: wasm.F32, reflect.Float64: wasm.F64,
}

// LayoutOf returns the layout of a number, or of a struct of numbers, and the types that they have.
func LayoutOf(t reflect.Type) (Layout, []wasm.ValType, error) {
	count := 1
	if t.Kind() == reflect.Struct {
		count = t.NumField()
	}
	l, types := Layout{Fields: make([]Field, count), Word: t.Size() == 4}, make([]wasm.ValType, count)
	for i := range count {
		member := reflect.StructField{Type: t}
		if t.Kind() == reflect.Struct {
			member = t.Field(i)
		}
		l.Fields[i], types[i] = Field{Offset: member.Offset, Wide: member.Type.Size() == 8}, numberTypes[member.Type.Kind()]
		if types[i] == (wasm.ValType{}) {
			return Layout{}, nil, fmt.Errorf("%v is no WebAssembly number: use int32, uint32, int64, uint64, float32 or float64", member.Type)
		}
	}
	return l, types, nil
}

// Load fills the value that starts at v from the value area. It is generic so that it is inlined
// wherever a host function is made.
func Load[T any](slots *Slots, l *Layout, v *T) {
	if l.Word {
		*(*uint32)(unsafe.Pointer(v)) = *(*uint32)(unsafe.Pointer(slots))
		return
	}
	for i, f := range l.Fields {
		if p := unsafe.Add(unsafe.Pointer(v), f.Offset); f.Wide {
			*(*uint64)(p) = slots[i]
		} else {
			// The guest has just written 4 bytes, and reading 8 would wait for them to reach the cache.
			*(*uint32)(p) = *(*uint32)(unsafe.Pointer(&slots[i]))
		}
	}
}

// Save writes the value that starts at v to the value area.
func Save[T any](slots *Slots, l *Layout, v *T) {
	if l.Word {
		slots[0] = uint64(*(*uint32)(unsafe.Pointer(v)))
		return
	}
	for i, f := range l.Fields {
		if p := unsafe.Add(unsafe.Pointer(v), f.Offset); f.Wide {
			slots[i] = *(*uint64)(p)
		} else {
			slots[i] = uint64(*(*uint32)(p))
		}
	}
}

// LoadWords is Load for a layout that has a word for each field. It zero-extends, and clears the words that are left.
func LoadWords(slots *Slots, l *Layout, words []uint64) {
	for i := range words {
		switch {
		case i >= len(l.Fields):
			words[i] = 0
		case l.Fields[i].Wide:
			words[i] = slots[i]
		default:
			words[i] = uint64(*(*uint32)(unsafe.Pointer(&slots[i])))
		}
	}
}
