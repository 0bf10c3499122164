package vm

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// needsTimer is set if Go cannot be relied on to send SIGURG to a guest that runs for long.
var needsTimer atomic.Bool

func init() {
	needsTimer.Store(preemptionOff(os.Getenv("GODEBUG")))
}

// preemptionOff reads asyncpreemptoff as Go's runtime does: once, and with the last number counting.
func preemptionOff(godebug string) (off bool) {
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "asyncpreemptoff="); ok {
			if n, err := strconv.Atoi(value); err == nil {
				off = n != 0
			}
		}
	}
	return off
}

// A timer sends SIGURG to one thread at intervals of its CPU time, so never while it is blocked.
type timer int32

const timerInterval = 5 * time.Millisecond

// sigevent is the kernel's struct sigevent.
type sigevent struct {
	_                      uint64
	signal, notify, thread int32
	_                      [11]int32
}

const sigevThreadID = 4

// startTimer ties the goroutine to its thread and starts a timer there.
func startTimer() (timer, error) {
	runtime.LockOSThread()
	var t timer
	event := sigevent{signal: int32(unix.SIGURG), notify: sigevThreadID, thread: currentThread()}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_THREAD_CPUTIME_ID,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t)))
	if errno != 0 {
		runtime.UnlockOSThread()
		return 0, fmt.Errorf("cannot create the timer that preempts guests: %w", errno)
	}
	interval := unix.NsecToTimespec(timerInterval.Nanoseconds())
	spec := unix.ItimerSpec{Interval: interval, Value: interval}
	_, _, errno = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	if errno != 0 {
		t.stop()
		return 0, fmt.Errorf("cannot start the timer that preempts guests: %w", errno)
	}
	return t, nil
}

func (t timer) stop() {
	_, _, _ = unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(t), 0, 0) // It fails only for an unknown timer.
	runtime.UnlockOSThread()
}
