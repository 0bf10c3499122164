//go:build amd64 || arm64

// Package singlestep parks a guest before every instruction, by giving the handler of SIGPROF a signal there.
// It does so to explicit code too, as any signal does in a process that has had guarded code.
package singlestep

import (
	"syscall"
	"unsafe"
)

// next is the handler of SIGPROF.
var next uintptr //nolint:unused // Assembly code reads it.

func handlerAddress() uintptr

type sigaction struct{ handler, flags, restorer, mask uintptr }

func swapAction(sig syscall.Signal, action *sigaction) (old sigaction) {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(&old)), 8, 0, 0)
	if errno != 0 {
		panic(errno)
	}
	return old
}

// handle installs this package's handler for a signal.
func handle(sig syscall.Signal) (undo func()) {
	action := swapAction(syscall.SIGPROF, nil)
	next, action.handler = action.handler, handlerAddress()
	old := swapAction(sig, &action)
	return func() { swapAction(sig, &old) }
}
