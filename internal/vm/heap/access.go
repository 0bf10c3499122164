package heap

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
)

// Bits is a value as the value area holds it. A narrow one is zero-extended.
type Bits = [2]uint64

func (h *Heap) typeID(ref abi.Ref) abi.TypeID { return abi.TypeID(*h.base.word(uint32(ref))) }

// TypeOf returns the type of an object, or nil for null and for an i31.
func (h *Heap) TypeOf(ref abi.Ref) *Type {
	if !IsObject(ref) {
		return nil
	}
	return TypeAt(h.typeID(ref))
}

// Field returns a field of a struct or an exception.
func (h *Heap) Field(object abi.Ref, index int) Bits {
	f := &h.TypeOf(object).Fields[index]
	return h.load(uint32(object)+f.Offset, f.Size)
}

// SetField sets a field of a struct or an exception, mutable or not.
func (h *Heap) SetField(object abi.Ref, index int, value Bits) {
	f := &h.TypeOf(object).Fields[index]
	h.store(uint32(object)+f.Offset, f.Size, value)
	if f.Traced {
		h.noteWrite(uint32(object) + f.Offset)
	}
}

// Len returns the length of an array.
func (h *Heap) Len(array abi.Ref) uint32 { return *h.base.word(uint32(array) + abi.ArrayLength) }

const outOfBounds = "heap: array index out of bounds"

// Elem returns an element of an array, which must exist.
func (h *Heap) Elem(array abi.Ref, index uint32) Bits {
	offset, s, ok := h.elements(array, index, 1)
	if !ok {
		panic(outOfBounds)
	}
	return h.load(offset, s.size)
}

// SetElem sets an element of an array, which must exist.
func (h *Heap) SetElem(array abi.Ref, index uint32, value Bits) {
	if !h.Fill(array, index, 1, value) {
		panic(outOfBounds)
	}
}

// Fill sets count elements. Like the three below, it does nothing and returns false if any is out of bounds,
// and does only a part if it is stopped.
func (h *Heap) Fill(array abi.Ref, to, count uint32, value Bits) bool {
	offset, s, ok := h.elements(array, to, uint64(count))
	if ok && count != 0 {
		h.store(offset, s.size, value)
		h.repeat(offset, s.size, count*s.size)
		if s.class == refArray && isYoung(uint32(value[0])) {
			h.noteWrites(offset, offset+count*wordSize)
		}
	}
	return ok
}

// Copy copies count elements between arrays whose elements are stored alike. They may overlap.
func (h *Heap) Copy(target abi.Ref, to uint32, source abi.Ref, from, count uint32) bool {
	toOffset, s, ok := h.elements(target, to, uint64(count))
	fromOffset, _, fromOK := h.elements(source, from, uint64(count))
	if !ok || !fromOK {
		return false
	}
	h.move(toOffset, fromOffset, count*s.size)
	if s.class == refArray {
		h.noteWrites(toOffset, toOffset+count*wordSize)
	}
	return true
}

// InitData sets elements, which are not references, to the bytes of a data segment.
func (h *Heap) InitData(array abi.Ref, to uint32, data []byte) bool {
	size := h.types.shape(h.typeID(array)).size
	count := uint64(len(data)) / uint64(size)
	offset, _, ok := h.elements(array, to, count)
	if !ok {
		return false
	}
	for at, n := range h.steps(uint32(count)*size, stride) {
		copy(h.base.bytes(offset+at, n), data[at:])
	}
	return true
}

// Data returns the bytes of an array's elements, which are valid until the heap is next changed.
func (h *Heap) Data(array abi.Ref) []byte {
	offset, s, _ := h.elements(array, 0, 0)
	return h.base.bytes(offset, h.Len(array)*s.size)
}

// InitElems sets elements to the references of an element segment.
func (h *Heap) InitElems(array abi.Ref, to uint32, refs []uint64) bool {
	offset, s, ok := h.elements(array, to, uint64(len(refs)))
	if !ok {
		return false
	}
	for first, n := range h.steps(uint32(len(refs)), stride/s.size) {
		for i := first; i < first+n; i++ {
			h.store(offset+i*s.size, s.size, Bits{refs[i]})
		}
	}
	if s.class == refArray {
		h.noteWrites(offset, offset+uint32(len(refs))*wordSize)
	}
	return true
}

// elements returns the offset of the first of count elements, and whether the array has them all.
func (h *Heap) elements(array abi.Ref, first uint32, count uint64) (offset uint32, s *shape, ok bool) {
	s = h.types.shape(h.typeID(array))
	return uint32(array) + abi.ArrayElements + first*s.size, s, uint64(first)+count <= uint64(h.Len(array))
}

func (h *Heap) load(offset, size uint32) Bits {
	var b [16]byte
	copy(b[:], h.base.bytes(offset, size))
	return Bits{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

func (h *Heap) store(offset, size uint32, value Bits) {
	var b [16]byte
	binary.LittleEndian.PutUint64(b[:], value[0])
	binary.LittleEndian.PutUint64(b[8:], value[1])
	copy(h.base.bytes(offset, size), b[:])
}
