package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/pithwasm/pith"
)

// withMemory is the body of an export that works on an instance's memory.
func withMemory(h handle, use func(*pith.Memory) error) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		m := inst.guest.Load().Memory()
		if m == nil {
			return errorf(C.PITH_ERROR_NO_EXPORT, "the module has no memory")
		}
		return use(m)
	})
}

func outOfBounds(m *pith.Memory, offset C.uint64_t, size C.size_t) error {
	return errorf(C.PITH_ERROR_ARGUMENT, "%d bytes at offset %d are out of bounds in a memory of %d bytes", size, offset, m.Size())
}

//export goMemorySize
func goMemorySize(h handle, out *C.uint64_t) *C.pith_error {
	return withMemory(h, func(m *pith.Memory) error {
		*out = C.uint64_t(m.Size())
		return nil
	})
}

//export goMemoryCopy
func goMemoryCopy(h handle, offset C.uint64_t, start unsafe.Pointer, size C.size_t, toGuest C.bool) *C.pith_error {
	return withMemory(h, func(m *pith.Memory) (err error) {
		if end := m.Size(); uint64(offset) > end || uint64(size) > end-uint64(offset) {
			return outOfBounds(m, offset, size)
		}
		if bytes := unsafe.Slice((*byte)(start), size); toGuest {
			_, err = m.WriteAt(bytes, int64(offset))
		} else {
			_, err = m.ReadAt(bytes, int64(offset))
		}
		if err != nil {
			return errClosed // Nothing else makes a memory smaller.
		}
		return nil
	})
}

//export goMemoryView
func goMemoryView(h handle, offset C.uint64_t, size C.size_t, out *C.uintptr_t) *C.pith_error {
	return withMemory(h, func(m *pith.Memory) error {
		bytes, ok := m.View(uint64(offset), uint64(size))
		if !ok {
			return outOfBounds(m, offset, size)
		}
		// If they are on Go's heap, the instance keeps them there for as long as pith.h promises.
		*out = C.uintptr_t(uintptr(unsafe.Pointer(unsafe.SliceData(bytes))))
		return nil
	})
}

//export goMemoryGrow
func goMemoryGrow(h handle, pages C.uint64_t, out *C.uint64_t) *C.pith_error {
	return withMemory(h, func(m *pith.Memory) error {
		previous, err := m.Grow(uint64(pages))
		*out = C.uint64_t(previous)
		return err
	})
}
