package vm

import (
	"fmt"
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Object keeps a struct, an array or an exception alive for as long as Go can reach it.
type Object struct {
	store  *Store
	handle heap.Handle
	typ    *heap.Type
	length int
}

// Value is a value that Go holds. Unlike Bits, it stays valid through collections and once the store is freed.
type Value struct {
	// Type is that of a reference's family, since its own may be gone before it is.
	Type wasm.ValType
	// Bits has a number, a vector or an i31.
	Bits Bits
	// Target is the *Func, the *Object or the host's value that any other reference but null refers to.
	Target any
}

// Hold returns the Value that bits of type t stand for. Unlike them, it stays right when objects move.
func (s *Store) Hold(t wasm.ValType, bits Bits) Value {
	if t.Kind != wasm.KindRef {
		return Value{Type: t, Bits: bits}
	}
	family, target := s.Target(t, bits[0])
	if target == nil {
		return Value{Type: family, Bits: Bits{bits[0]}}
	}
	return Value{Type: family, Target: target}
}

// Target returns the Type and the Target that Hold gives a reference.
func (s *Store) Target(t wasm.ValType, ref uint64) (family wasm.ValType, target any) {
	family = Top(t)
	switch {
	case ref == 0 || ref&1 != 0:
		return family, nil
	case family.Heap == wasm.HeapFunc:
		return family, sys.At[Func](ref)
	}
	s.heap.Settle()
	if boxed := s.unbox(ref); boxed != nil {
		return family, boxed
	}
	return family, s.objectOf(ref)
}

// objectOf returns an Object for a reference that is no null, i31 or box.
func (s *Store) objectOf(ref uint64) *Object {
	h := s.heap
	o := &Object{store: s, handle: h.Hold(abi.Ref(ref)), typ: h.TypeOf(abi.Ref(ref))}
	switch o.typ.Form {
	case heap.FormArray:
		o.length = int(h.Len(abi.Ref(ref)))
	case heap.FormCont: // Its field is an address.
	default:
		o.length = len(o.typ.Fields)
	}
	runtime.AddCleanup(o, h.Release, o.handle)
	return o
}

// NewObject returns a struct or an array of type t that holds values.
func (s *Store) NewObject(t *heap.Type, values []Bits) (*Object, error) {
	if err := s.keepType(refTo(t)); err != nil {
		return nil, err
	}
	ref, err := s.makeWith(t, values)
	if err != nil {
		return nil, err
	}
	return s.objectOf(uint64(ref)), nil
}

func (s *Store) makeWith(t *heap.Type, values []Bits) (abi.Ref, error) {
	var length uint32
	if t.Form == heap.FormArray {
		length = uint32(len(values))
	}
	ref, err := s.make(t, length)
	for i := 0; i < len(values) && err == nil; i++ {
		s.setMember(ref, t, i, values[i])
	}
	return ref, err
}

func (s *Store) setMember(ref abi.Ref, t *heap.Type, i int, value Bits) {
	if t.Form == heap.FormArray {
		s.heap.SetElem(ref, uint32(i), value)
	} else {
		s.heap.SetField(ref, i, value)
	}
}

// Store returns the store that holds the object. It needs no lock.
func (o *Object) Store() *Store { return o.store }

// Type returns the type of a reference to a struct or an array. It needs no lock.
func (o *Object) Type() wasm.ValType { return refTo(o.typ) }

// Len returns the number of fields or elements. It needs no lock.
func (o *Object) Len() int { return o.length }

// Field describes field or element i. It needs no lock.
func (o *Object) Field(i int) (wasm.FieldType, error) {
	if i < 0 || i >= o.length {
		return wasm.FieldType{}, fmt.Errorf("index %d is out of bounds in an object of length %d", i, o.length)
	}
	f := &o.typ.Fields[min(i, len(o.typ.Fields)-1)]
	return wasm.FieldType{Type: Unpacked(f.Type), Mutable: f.Mutable}, nil
}

// Ref returns the reference to the object, which is valid until the next collection.
func (o *Object) Ref() uint64 {
	defer runtime.KeepAlive(o)
	o.store.heap.Settle()
	return uint64(o.store.heap.Deref(o.handle))
}

// Get returns a field or an element that exists.
func (o *Object) Get(i int) Bits {
	if o.typ.Form == heap.FormArray {
		return o.store.heap.Elem(abi.Ref(o.Ref()), uint32(i))
	}
	return o.store.heap.Field(abi.Ref(o.Ref()), i)
}

// Set changes a field or an element that exists.
func (o *Object) Set(i int, value Bits) {
	o.store.setMember(abi.Ref(o.Ref()), o.typ, i, value)
}

// I31Ref returns the reference that holds the low bits of n.
func I31Ref(n int32) uint64 {
	return uint64(uint32(n)<<1 | 1)
}

// Box returns a new reference to a Go value, which is valid until the next collection.
func (s *Store) Box(v any) (uint64, error) {
	if err := s.needHeap(); err != nil {
		return 0, err
	}
	ref, err := s.heap.Box(v)
	return uint64(ref), heapError(err)
}

// unbox returns the Go value in an object, or nil if it is no box.
func (s *Store) unbox(ref uint64) any {
	v, _ := s.heap.Unbox(abi.Ref(ref))
	return v
}

// TypeOf returns the least type of a reference that is not null, in the family that top heads.
func (s *Store) TypeOf(ref uint64, top wasm.ValType) wasm.ValType {
	switch {
	case top.Heap == wasm.HeapFunc:
		return refTo(heap.TypeAt(sys.At[Func](ref).fn.Ref.Type))
	case top.Heap != wasm.HeapAny:
	case !heap.IsObject(abi.Ref(ref)):
		top.Heap = wasm.HeapI31
	default:
		if t := s.heap.TypeOf(abi.Ref(ref)); t.Form != heap.FormBox {
			return refTo(t)
		}
	}
	top.Nullable = false
	return top
}
