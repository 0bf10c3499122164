package vm

import (
	"errors"
	"math"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/cxx"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// An exception is an object with these fields before its values. Most are caught and dropped, so a
// throw only copies return addresses to the heap, and leaves looking them up to whoever asks.
const (
	// exceptionOuter is a box with the *callstack.Segment below the calls, or null.
	exceptionOuter = heap.ExceptionNote
	// exceptionSerial numbers it within its store.
	exceptionSerial = heap.ExceptionValues
	// exceptionCalls is an array of the return addresses in the call that threw it, innermost first.
	// If the box has those frames too, it is a weight: zeros that make the heap count their bytes,
	// since nothing limits how much of Go's heap a guest keeps. What Go has dropped stays reachable
	// until Go collects, so only a guest's copy of such an exception has a weight, and Go's has null.
	exceptionCalls = heap.ExceptionValues + 1
	// exceptionSlots is how many its values take.
	exceptionSlots  = heap.ExceptionValues + 2
	exceptionValues = heap.ExceptionValues + len(exceptionFields)
)

var exceptionFields = [...]wasm.ValType{wasm.I64, wasm.ExternRef, wasm.I32}

// errThrown ends a host call that throws the thread's Thrown.
var errThrown = errors.New("an exception was thrown")

// Exception is an exception that Go holds. Its fields need no lock, and outlive the store.
type Exception struct {
	Object *Object
	Tag    *Tag
	Serial uint64
	Values []Value
	// Stack is where it was first thrown. It is never nil.
	Stack *callstack.Segment
	// Cxx is what its value points to, if C++ has thrown it.
	Cxx *cxx.Exception
}

// Throw returns the error with which a host function of the exception's store throws it.
func (e *Exception) Throw() error {
	s := e.Tag.store
	ref, err := e.Object.GuestRef()
	if err != nil {
		return err
	}
	s.thread.Thrown = abi.Ref(ref)
	if err := s.poll(); err != nil {
		s.thread.Thrown = 0
		return err
	}
	return errThrown
}

// GuestRef is Ref for a reference that a guest may keep.
func (o *Object) GuestRef() (uint64, error) {
	if o.typ.Form != heap.FormException || o.Get(exceptionCalls)[0] != 0 {
		return o.Ref(), nil
	}
	s := o.store
	ref, err := s.copyException(abi.Ref(o.Ref()))
	if err != nil {
		return 0, err
	}
	stack, _ := s.unbox(o.Get(exceptionOuter)[0]).(*callstack.Segment)
	return uint64(ref), s.addWeight(ref, stack)
}

// copyException returns the same exception, without its array.
func (s *Store) copyException(from abi.Ref) (abi.Ref, error) {
	t := s.heap.TypeOf(from)
	ref, err := s.make(t, 0)
	for i := 0; i < len(t.Fields) && err == nil; i++ {
		if i != exceptionCalls {
			s.heap.SetField(ref, i, s.heap.Field(from, i))
		}
	}
	return ref, err
}

// addWeight gives an exception an array of zeros as large as its stack is in Go's heap.
func (s *Store) addWeight(exception abi.Ref, stack *callstack.Segment) error {
	var size uint64
	for ; stack != nil; stack = stack.Outer {
		size += stack.Size()
	}
	zeros, err := s.makeAddresses(size / 8)
	s.heap.SetField(exception, exceptionCalls, Bits{uint64(zeros)})
	return err
}

// isWeight reports whether an exception's array, which may be null, holds no addresses.
func (s *Store) isWeight(calls abi.Ref) bool {
	return calls != 0 && (s.heap.Len(calls) == 0 || s.heap.Elem(calls, 0)[0] == 0)
}

// NewException returns an exception with the stack of the host call in progress, if there is one.
func (s *Store) NewException(tag *Tag, values []Bits) (*Exception, error) {
	var stack *callstack.Segment
	s.thread.WithStack(func(inHost bool) {
		if inHost {
			stack = s.thread.HostStack()
		}
	})
	ref, err := s.makeException(tag, stack)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		s.heap.SetField(ref, exceptionValues+i, value)
	}
	return s.objectOf(uint64(ref)).Exception(), nil
}

func (s *Store) makeException(tag *Tag, outer *callstack.Segment) (abi.Ref, error) {
	ref, err := s.make(tag.exception, 0)
	if err != nil {
		return 0, err
	}
	s.thread.Exceptions++
	s.heap.SetField(ref, heap.ExceptionTag, Bits{uint64(tag.id)})
	s.heap.SetField(ref, exceptionSerial, Bits{s.thread.Exceptions})
	s.heap.SetField(ref, exceptionSlots, Bits{tag.slots})
	if outer != nil {
		box, err := s.Box(outer)
		if err != nil {
			return 0, err
		}
		s.heap.SetField(ref, exceptionOuter, Bits{box})
	}
	return ref, nil
}

// Exception describes an object that is an exception.
func (o *Object) Exception() *Exception {
	s := o.store
	e := &Exception{Object: o, Tag: s.tags[o.Get(heap.ExceptionTag)[0]-1], Serial: o.Get(exceptionSerial)[0]}
	for i, t := range e.Tag.Params() {
		e.Values = append(e.Values, s.Hold(t, o.Get(exceptionValues+i)))
	}
	e.Cxx = s.cxxException(e.Tag.Params(), o)
	e.Stack, _ = s.unbox(o.Get(exceptionOuter)[0]).(*callstack.Segment)
	calls := abi.Ref(o.Get(exceptionCalls)[0])
	if s.isWeight(calls) {
		calls = 0
	}
	if calls != 0 {
		e.Stack = s.segmentOf(calls, e.Stack)
	} else if e.Stack == nil {
		e.Stack = new(callstack.Segment)
	}
	return e
}

// cxxException finds the object of C++ that an exception stands for. The tag may be the host's or another
// instance's, so the object is known by its own mark, in whichever memory has that.
func (s *Store) cxxException(params []wasm.ValType, o *Object) *cxx.Exception {
	if len(params) != 1 || params[0] != wasm.I32 && params[0] != wasm.I64 {
		return nil
	}
	for _, m := range s.memories {
		if e, ok := cxx.Read(m.bytes(), o.Get(exceptionValues)[0], params[0] == wasm.I64); ok {
			return &e
		}
	}
	return nil
}

// segmentOf returns the frames of an exception's array of return addresses.
func (s *Store) segmentOf(calls abi.Ref, outer *callstack.Segment) (stack *callstack.Segment) {
	count := s.heap.Len(calls)
	addresses := func(yield func(uint64) bool) {
		for i := range count {
			if !yield(s.heap.Elem(calls, i)[0]) {
				return
			}
		}
	}
	// Looking addresses up is a part of walking.
	s.thread.WithStack(func(bool) { stack = s.thread.Walker.Saved(addresses, int(count), outer) })
	return stack
}

func (inst *Instance) throw(v *exec.Slots) error {
	s, index := inst.store, uint64(uint32(v[0]))
	tag := inst.tags[index]
	if err := s.raise(&s.thread.Thrown, tag, v[1:]); err != nil {
		return err
	}
	if s.allocations.profiler == nil && !s.thread.Walker.Records() {
		head := exec.ExceptionHead{Type: tag.exception.ID, Tag: tag.id, Slots: tag.slots}
		s.thread.ExpectThrows(index, head, s.heap.Base(), heap.AddressArray().ID)
	}
	return errThrown
}

// raise puts a new exception, with the values in slots, in a root.
func (s *Store) raise(root *abi.Ref, tag *Tag, slots []uint64) error {
	ref, err := s.makeThrown(tag)
	if err != nil {
		return err
	}
	for i, t := range tag.Params() {
		s.heap.SetField(ref, exceptionValues+i, exec.ReadSlots(slots, t))
		slots = slots[exec.SlotCount(t):]
	}
	*root = ref
	if err = s.heap.Poll(); err != nil {
		*root = 0
	}
	return heapError(err)
}

// makeThrown returns an exception with the stack of the guest that is throwing it.
func (s *Store) makeThrown(tag *Tag) (abi.Ref, error) {
	if s.thread.Walker.Records() {
		return s.makeRecorded(tag)
	}
	ref, err := s.makeException(tag, s.thread.OuterStack())
	if err != nil {
		return 0, err
	}
	calls, err := s.saveCalls()
	s.heap.SetField(ref, exceptionCalls, Bits{uint64(calls)})
	return ref, err
}

// makeRecorded walks the stack now, since records are gone once their frames are.
func (s *Store) makeRecorded(tag *Tag) (abi.Ref, error) {
	stack := s.thread.HostStack()
	ref, err := s.makeException(tag, stack)
	if err != nil {
		return 0, err
	}
	return ref, s.addWeight(ref, stack)
}

// saveCalls returns an array of the return addresses of a call that is in a service.
func (s *Store) saveCalls() (abi.Ref, error) {
	addresses := s.thread.Walker.AppendAddresses(s.addresses[:0], s.thread.Frames())
	s.addresses = addresses
	array, err := s.makeAddresses(uint64(len(addresses)))
	if err == nil {
		s.heap.InitData(array, 0, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(addresses))), len(addresses)*8))
	}
	return array, err
}

func (s *Store) makeAddresses(count uint64) (abi.Ref, error) {
	return s.make(heap.AddressArray(), uint32(min(count, math.MaxUint32)))
}

func (inst *Instance) throwRef(v *exec.Slots) error {
	inst.store.thread.Thrown = abi.Ref(v[0])
	if inst.store.thread.Thrown == 0 {
		return exec.TrapError(abi.TrapNullReference)
	}
	return errThrown
}

// uncaught describes an exception that has ended a call from Go.
func (s *Store) uncaught(exception abi.Ref) *Exception {
	// Passing through nested calls, it keeps its weight, or weighing it again would take quadratic time.
	if !s.thread.Nested() && s.isWeight(abi.Ref(s.heap.Field(exception, exceptionCalls)[0])) {
		if light, err := s.copyException(exception); err == nil {
			exception = light
		}
	}
	return s.objectOf(uint64(exception)).Exception()
}

// passException fills the value area for a landing pad.
func (s *Store) passException(exception abi.Ref) {
	v, id := s.thread.Slots(), s.heap.Field(exception, heap.ExceptionTag)[0]
	v[abi.CaughtRef], v[abi.CaughtTag] = uint64(exception), id
	slots := v[abi.CaughtValues:]
	for i, t := range s.tags[id-1].Params() {
		slots = exec.WriteSlots(slots, t, s.heap.Field(exception, exceptionValues+i))
	}
}
