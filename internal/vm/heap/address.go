package heap

import (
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

func alignUp(n, unit uint32) uint32 { return (n + unit - 1) &^ (unit - 1) }
