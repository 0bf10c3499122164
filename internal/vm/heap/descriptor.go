package heap

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
)

// A shape is what the collector needs of a type. It lies just before the descriptor:
//
//	... mask 2 | mask 1 | shape | kind | depth | display ...
//	                            ^ abi.TypeID
//
// A mask has a bit for each of 64 words of a struct, set if the word is a reference.
type shape struct {
	mask  uint64 // the first
	size  uint32 // of a struct, or of an array's element
	class class
	index uint32 // in registry.all
	_     uint32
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

// typeArea holds the descriptors. It never moves, because compiled code has its address.
type typeArea struct {
	base address
	used uint32
}

func (a *typeArea) display(id abi.TypeID) []abi.TypeID {
	depth := *a.base.word(uint32(id) + abi.TypeDepth)
	return unsafe.Slice((*abi.TypeID)(a.base.at(uint32(id)+abi.TypeDisplay)), depth+1)
}

// add writes a descriptor and sets t.ID.
func (a *typeArea) add(t *Type, size uint32, supers []abi.TypeID, index uint32) error {
	if a.base == 0 {
		base, err := mapTypeArea()
		if err != nil {
			return fmt.Errorf("cannot reserve address space for types: %w", err)
		}
		a.base = base
	}
	id := a.used + (size-1)/maskSpan*maskSize + shapeSize
	end := alignUp(id+abi.TypeDisplay+wordSize*uint32(max(len(supers)+1, abi.MinDisplay)), maskSize)
	if end > typeAreaSize {
		return errors.New("the process has loaded too many different types")
	}
	a.used, t.ID = end, abi.TypeID(id)

	s := a.base.shape(t.ID)
	s.size, s.index = size, index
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
			*a.base.mask(t.ID, f.Offset) |= 1 << (f.Offset % maskSpan / wordSize)
		}
	}
	kinds := [FormBox + 1]abi.ObjectKind{FormStruct: abi.KindStruct, FormArray: abi.KindArray}
	*a.base.word(id + abi.TypeKind) = uint32(kinds[t.Form])
	*a.base.word(id + abi.TypeDepth) = uint32(len(supers))
	display := a.display(t.ID)
	display[copy(display, supers)] = t.ID
	return nil
}
