package facts

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/size/symbol"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Outline is what the module said that neither the image nor the frame table keeps. Its record has
// the fields in this order, with numbers in LEB128 but for a Shape, and lists after their length.
type Outline struct {
	// Types has the text of every type.
	Types []string
	Funcs []Func
	// Segments lists the data segments, unless there are more than maxSegments.
	Segments []Segment
}

// maxSegments tells segments that mean something from the many thousands into which Go's linker
// and wasm-opt cut memory to leave out its zeros.
const maxSegments = 256

// Func is a function of the module.
type Func struct {
	// Type is canonical.
	Type wasm.TypeIndex
	// Size is that of its body, and zero for an import.
	Size  uint32
	Shape Shape
	// Name is given only if the function has no code of its own. The source table names the others.
	Name string
}

// Segment is a data segment.
type Segment struct {
	Name string
	// Size bytes go to Address, if the segment is active at a constant address.
	Memory  wasm.MemoryIndex
	Address uint64
	Size    uint32
}

// NewOutline describes a valid module. name returns the Name of a Func.
func NewOutline(m *wasm.Module, name func(wasm.FuncIndex) string) *Outline {
	o := &Outline{Types: make([]string, len(m.Types)), Funcs: make([]Func, len(m.Funcs))}
	for i := range m.Types {
		o.Types[i] = TypeText(m.Types, wasm.TypeIndex(i), m.Names())
	}
	shaper := newShaper(m, o.Types)
	for f := range wasm.FuncIndex(len(m.Funcs)) {
		o.Funcs[f] = Func{Type: m.CanonicalType(m.Funcs[f]), Name: name(f)}
		if !m.IsImportedFunc(f) {
			o.Funcs[f].Size, o.Funcs[f].Shape = uint32(m.Body(f).End-m.Body(f).Start), shaper.shape(f)
		}
	}
	if len(m.Datas) > maxSegments {
		return o
	}
	for i, d := range m.Datas {
		s := Segment{Name: m.Names().Datas.Name(uint32(i))}
		var r wasm.Reader
		r.ResetExpr(d.Offset)
		if in, err := r.Next(); err == nil && (in.Op == wasm.OpI32Const || in.Op == wasm.OpI64Const) {
			s.Memory, s.Address, s.Size = d.Memory, in.Imm, uint32(len(d.Bytes))
		}
		o.Segments = append(o.Segments, s)
	}
	return o
}

// Encode returns the record of o.
func (o *Outline) Encode() []byte {
	b := wire.AppendList(nil, o.Types, wire.AppendBytes)
	b = wire.AppendList(b, o.Funcs, func(b []byte, f Func) []byte {
		b = binary.LittleEndian.AppendUint64(wire.Append(wire.Append(b, f.Type), f.Size), uint64(f.Shape))
		return wire.AppendBytes(b, f.Name)
	})
	return wire.AppendList(b, o.Segments, func(b []byte, s Segment) []byte {
		return wire.Append(wire.Append(wire.Append(wire.AppendBytes(b, s.Name), s.Memory), s.Address), s.Size)
	})
}

// ReadOutline decodes a record, and reports whether it is well formed.
func ReadOutline(b []byte) (*Outline, bool) {
	r := wire.NewReader(b)
	o := &Outline{Types: wire.ReadList(&r, r.Text)}
	o.Funcs = wire.ReadList(&r, func() Func {
		f := Func{Type: wasm.TypeIndex(r.Below(uint64(len(o.Types)))), Size: r.Uint32()}
		if shape := r.Take(8); shape != nil {
			f.Shape = Shape(binary.LittleEndian.Uint64(shape))
		}
		f.Name = symbol.WithoutHashes(r.Text()) // version 0.1 stored some
		return f
	})
	o.Segments = wire.ReadList(&r, func() Segment { return Segment{r.Text(), wasm.MemoryIndex(r.Uint32()), r.Uint64(), r.Uint32()} })
	return o, !r.Failed()
}
