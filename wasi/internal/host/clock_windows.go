package host

import (
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32     = windows.NewLazySystemDLL("kernel32.dll")
	queryCounter = kernel32.NewProc("QueryPerformanceCounter")
	counterRate  = sync.OnceValue(func() int64 { return query(kernel32.NewProc("QueryPerformanceFrequency")) })
)

func query(proc *windows.LazyProc) (n int64) {
	_, _, _ = syscall.SyscallN(proc.Addr(), uintptr(unsafe.Pointer(&n))) // Neither call fails.
	return n
}

// uptime does not use Go's clock, which on Windows moves in steps of up to 16 ms.
func uptime() time.Duration {
	count, rate := query(queryCounter), counterRate()
	return time.Duration(count/rate)*time.Second + time.Duration(count%rate*int64(time.Second)/rate)
}
