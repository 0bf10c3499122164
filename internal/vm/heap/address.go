package heap

import (
	"runtime"
	"unsafe"
)

// An address is the start of a mapping outside Go's heap. Its methods check no bounds: they are the
// collector's inner loops, and an offset is valid if compiled code follows package abi.
type address uintptr

func (a address) at(offset uint32) unsafe.Pointer {
	return unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(&a)), offset)
}

func (a address) word(offset uint32) *uint32 { return (*uint32)(a.at(offset)) }

func (a address) bytes(offset, size uint32) []byte {
	return unsafe.Slice((*byte)(a.at(offset)), size)
}

// stride is the most bytes that one step of a long operation handles. Go cannot preempt a copy or a
// clear, nor any loop under GODEBUG=asyncpreemptoff=1, so the goroutine yields between steps.
const stride = 2 << 20

// move copies size bytes, which may overlap.
func (a address) move(to, from, size uint32) {
	for ; size > stride; size -= stride {
		if to < from {
			copy(a.bytes(to, stride), a.bytes(from, stride))
			to, from = to+stride, from+stride
		} else {
			copy(a.bytes(to+size-stride, stride), a.bytes(from+size-stride, stride))
		}
		runtime.Gosched()
	}
	copy(a.bytes(to, size), a.bytes(from, size))
}

func (a address) clear(from, size uint32) {
	for ; size > stride; from, size = from+stride, size-stride {
		clear(a.bytes(from, stride))
		runtime.Gosched()
	}
	clear(a.bytes(from, size))
}

// repeat fills size bytes with copies of the first unit bytes among them.
func (a address) repeat(from, unit, size uint32) {
	for done := unit; done < size; {
		n := min(done, size-done, stride)
		copy(a.bytes(from+done, n), a.bytes(from, n))
		if done += n; n == stride {
			runtime.Gosched()
		}
	}
}

func alignUp(n, unit uint32) uint32 { return (n + unit - 1) &^ (unit - 1) }
