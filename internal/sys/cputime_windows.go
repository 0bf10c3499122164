package sys

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32       = windows.NewLazySystemDLL("kernel32.dll")
	getThreadTimes = kernel32.NewProc("GetThreadTimes")
)

// ThreadClockStep is how far ThreadCPUTime can be behind. Windows advances it only at the ticks of its clock.
const ThreadClockStep = time.Second / 64

// ThreadCPUTime returns for how long the calling thread has run, or false if the system does not tell.
func ThreadCPUTime() (time.Duration, bool) {
	const unit = 100 * time.Nanosecond
	var created, exited, kernel, user uint64 // each a FILETIME
	ok, _, _ := getThreadTimes.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&created)),
		uintptr(unsafe.Pointer(&exited)), uintptr(unsafe.Pointer(&kernel)), uintptr(unsafe.Pointer(&user)))
	return time.Duration(kernel+user) * unit, ok != 0
}
