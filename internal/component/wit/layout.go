package wit

import "github.com/pithwasm/pith/internal/wasm"

// The constants of the canonical ABI.
const (
	// MaxFlatParams and MaxFlatResults are the most core values that are passed outside memory.
	MaxFlatParams  = 16
	MaxFlatResults = 1
	// MaxBytes bounds one string or list.
	MaxBytes = 1<<28 - 1
	// UTF16Tag is set in the length of a string of the Compact encoding that is not in Latin-1.
	UTF16Tag = 1 << 31
)

// Encoding is how a component keeps its strings, numbered as in the binary format.
type Encoding uint8

// The encodings.
const (
	UTF8 Encoding = iota
	UTF16
	Compact // Latin-1 or UTF-16, string by string
)

// Layout says how the canonical ABI passes a value, with 32-bit addresses.
type Layout struct {
	Size, Align uint32
	// Flat has the value as core values. It stops at one more than MaxFlatParams.
	Flat []wasm.ValType
}

func (t *Type) layOut() {
	scalar := func(size uint32, flat wasm.ValType) { t.Layout = Layout{size, size, []wasm.ValType{flat}} }
	switch t.Kind {
	case Bool, S8, U8:
		scalar(1, wasm.I32)
	case S16, U16:
		scalar(2, wasm.I32)
	case S32, U32, Char, Own, Borrow:
		scalar(4, wasm.I32)
	case S64, U64:
		scalar(8, wasm.I64)
	case F32:
		scalar(4, wasm.F32)
	case F64:
		scalar(8, wasm.F64)
	case Flags:
		scalar(bytesFor(1<<len(t.Fields)), wasm.I32)
	case String, List, Map:
		t.Layout = Layout{8, 4, []wasm.ValType{wasm.I32, wasm.I32}}
	case Record, Tuple, Func:
		t.layOutFields()
	case Variant, Enum, Option, Result:
		t.layOutCases()
	}
}

// bytesFor returns the size of a number that has so many values.
func bytesFor(values uint64) uint32 {
	switch {
	case values <= 1<<8:
		return 1
	case values <= 1<<16:
		return 2
	}
	return 4
}

// TagSize returns the size of the number that says which case a value has.
func (t *Type) TagSize() uint32 { return bytesFor(uint64(len(t.Fields))) }

func alignUp(n, align uint32) uint32 { return (n + align - 1) &^ (align - 1) }

func (t *Type) layOutFields() {
	var l Layout
	var used uint32
	l.Align = 1
	for i := range t.Fields {
		f := &t.Fields[i]
		f.Offset, f.Slot = alignUp(l.Size, f.Type.Align), uint32(len(l.Flat))
		l.Size, l.Align, used = f.Offset+f.Type.Size, max(l.Align, f.Type.Align), used+f.Type.Size
		l.Flat = append(l.Flat, f.Type.Flat[:min(len(f.Type.Flat), MaxFlatParams+1-len(l.Flat))]...)
	}
	l.Size = alignUp(l.Size, l.Align)
	if used != l.Size {
		t.Traits |= HasSlack
	}
	t.Layout = l
}

func (t *Type) layOutCases() {
	l := Layout{Align: t.TagSize(), Flat: []wasm.ValType{wasm.I32}}
	for payload := range t.Parts {
		l.Size, l.Align = max(l.Size, payload.Size), max(l.Align, payload.Align)
		for i, flat := range payload.Flat[:min(len(payload.Flat), MaxFlatParams)] {
			if i+1 == len(l.Flat) {
				l.Flat = append(l.Flat, flat)
			}
			l.Flat[i+1] = join(l.Flat[i+1], flat)
		}
	}
	for i := range t.Fields {
		t.Fields[i].Offset, t.Fields[i].Slot = l.Align, 1
	}
	l.Size = alignUp(l.Align+l.Size, l.Align)
	t.Layout = l
}

// join returns a core type that holds the bits of both.
func join(a, b wasm.ValType) wasm.ValType {
	switch {
	case a == b:
		return a
	case a == wasm.I32 && b == wasm.F32, a == wasm.F32 && b == wasm.I32:
		return wasm.I32
	}
	return wasm.I64
}

// ParamsInMemory reports whether a function's arguments are passed by their address.
func (t *Type) ParamsInMemory() bool { return len(t.Flat) > MaxFlatParams }

// ResultInMemory reports whether its result is.
func (t *Type) ResultInMemory() bool { return t.Elem != nil && len(t.Elem.Flat) > MaxFlatResults }

// Lifted returns the type of a core function that implements function t.
func (t *Type) Lifted() (core wasm.FuncType) {
	core.Params = t.Flat
	if t.ParamsInMemory() {
		core.Params = []wasm.ValType{wasm.I32}
	}
	if t.ResultInMemory() {
		core.Results = []wasm.ValType{wasm.I32}
	} else if t.Elem != nil {
		core.Results = t.Elem.Flat
	}
	return core
}

// Lowered returns the type of a core function through which function t is called.
func (t *Type) Lowered() wasm.FuncType {
	core := t.Lifted()
	if t.ResultInMemory() {
		n := len(core.Params)
		return wasm.FuncType{Params: append(core.Params[:n:n], wasm.I32)}
	}
	return core
}
