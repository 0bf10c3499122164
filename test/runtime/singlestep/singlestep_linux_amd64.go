// Package singlestep raises a signal after every instruction, with the processor's trap flag.
package singlestep

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// The handler's variables.
var (
	stepping atomic.Bool
	next     uintptr //nolint:unused // Assembly code reads it.
)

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

// Run calls f, and gives the present handler of SIGPROF a signal after each instruction. When that
// handler sends the thread elsewhere, as it does to park a guest, stepping pauses until the flags
// of the interrupted code are restored.
func Run(f func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	action := swapAction(syscall.SIGPROF, nil)
	next, action.handler = action.handler, handlerAddress()
	old := swapAction(syscall.SIGTRAP, &action)
	defer swapAction(syscall.SIGTRAP, &old)

	stepping.Store(true)
	defer stepping.Store(false)
	if err := syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGTRAP); err != nil {
		return err
	}
	f()
	return nil
}
