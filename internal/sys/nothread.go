//go:build !linux && (amd64 || arm64)

package sys

// CurrentThreadRoutine returns the address of CurrentThread for assembly code. It leaves zero in the
// register of a first result, and changes no other.
func CurrentThreadRoutine() uintptr
