package heap

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// A shape is what the collector needs of a type. It lies just before the descriptor:
//
//	... mask 2 | mask 1 | shape | kind | depth | display ...
//	                            ^ abi.TypeID
//
// A mask has a bit for each of 64 words of a struct, set if the word is a reference.
type shape struct {
	mask      uint64 // the first
	size      uint32 // of a struct, or of an array's element
	class     class
	canonical wasm.CanonicalID
	_         uint32
}

type class uint32

const (
	smallStruct class = iota // one mask covers it
	wideStruct
	continuation
	dataArray
	refArray
)

const (
	wordSize  = 4
	maskSize  = 8
	maskSpan  = 64 * wordSize
	shapeSize = uint32(unsafe.Sizeof(shape{}))
)

func (a address) shape(id abi.TypeID) *shape {
	return (*shape)(a.at(uint32(id) - shapeSize))
}

// mask returns the mask for the words of a struct from offset, which is a multiple of maskSpan.
func (a address) mask(id abi.TypeID, offset uint32) *uint64 {
	return (*uint64)(a.at(uint32(id) - shapeSize - offset/maskSpan*maskSize))
}

// bytes returns the size of an object with the given length, which only an array has.
func (s *shape) bytes(length uint32) uint64 {
	if s.class < dataArray {
		return uint64(s.size)
	}
	return (abi.ArrayElements + uint64(length)*uint64(s.size) + abi.ObjectAlign - 1) &^ (abi.ObjectAlign - 1)
}

// layOut sets the offsets and sizes of the fields, and returns the size that the shape is to have.
func (t *Type) layOut() uint32 {
	// Layout asks of a reference only whether it is to a function, which these say without indices.
	plain := make([]wasm.FieldType, len(t.Fields))
	for i, f := range t.Fields {
		switch {
		case f.Traced:
			plain[i].Type = wasm.ExternRef
		case f.Type.Kind == wasm.KindRef:
			plain[i].Type = wasm.FuncRef
		default:
			plain[i].Type = f.Type
		}
	}
	offsets, size := abi.StructLayout(plain, nil)
	for i := range t.Fields {
		t.Fields[i].Offset, t.Fields[i].Size = offsets[i], abi.FieldSize(plain[i].Type, nil)
	}
	switch t.Form {
	case FormArray:
		t.Fields[0].Offset, size = abi.ArrayElements, t.Fields[0].Size
	case FormException:
		size = t.Fields[ExceptionNote].Offset + wordSize
		for i := ExceptionValues; i < len(t.Fields); i++ {
			t.Fields[i].Offset, size = size, size+max(t.Fields[i].Size, abi.SlotSize)
		}
	}
	return size
}

// descriptorExtent returns how many bytes a type takes before its ID and from there on.
func descriptorExtent(t *Type, size uint32) (before, after uint32) {
	display := wordSize * max(uint32(t.depth)+1, abi.MinDisplay)
	return (size-1)/maskSpan*maskSize + shapeSize, alignUp(abi.TypeDisplay+display, maskSize)
}

// describe writes the descriptor of t, over zeros.
func (a address) describe(t *Type, size uint32) {
	s := a.shape(t.ID)
	s.size, s.canonical = size, t.Canonical
	switch {
	case t.Form == FormArray && t.Fields[0].Traced:
		s.class = refArray
	case t.Form == FormArray:
		s.class = dataArray
	case t.Form == FormCont:
		s.class = continuation
	case size > maskSpan:
		s.class = wideStruct
	}
	for _, f := range t.Fields {
		if f.Traced && t.Form != FormArray {
			*a.mask(t.ID, f.Offset) |= 1 << (f.Offset % maskSpan / wordSize)
		}
	}
	id, kinds := uint32(t.ID), [FormBox + 1]abi.ObjectKind{FormStruct: abi.KindStruct, FormArray: abi.KindArray}
	*a.word(id + abi.TypeKind) = uint32(kinds[t.Form])
	*a.word(id + abi.TypeDepth) = uint32(t.depth)
	for super := t; super != nil; super = super.super {
		*a.word(id + abi.TypeDisplay + wordSize*uint32(super.depth)) = uint32(super.ID)
	}
}
