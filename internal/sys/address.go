package sys

import "unsafe"

// Compiled code holds plain addresses, of regions and of Go's objects alike. The latter is sound because
// Go's heap does not move, as long as something keeps the object reachable.

// AddressOf returns the address of an object that is on the heap.
func AddressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// At is the inverse of AddressOf.
func At[T any](address uint64) *T {
	p := uintptr(address)
	return *(**T)(unsafe.Pointer(&p))
}

// Bytes returns size bytes from an address.
func Bytes(address, size uint64) []byte { return unsafe.Slice(At[byte](address), size) }

// AlignUp rounds n up to a multiple of unit, which is a power of two.
func AlignUp(n, unit uint64) uint64 { return (n + unit - 1) &^ (unit - 1) }

// A Range is the offsets from Start up to End.
type Range struct{ Start, End uint64 }
