package vm

import (
	"fmt"
	"math/rand/v2"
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
	value                  uint64
	signal, notify, thread int32
	_                      [11]int32
}

const sigevThreadID = 4

// startTimer ties the goroutine to its thread and starts a timer there.
func startTimer() (timer, error) {
	runtime.LockOSThread()
	t, err := newTimer(timerInterval, 0)
	if err != nil {
		runtime.UnlockOSThread()
	}
	return t, err
}

func (t timer) stop() {
	t.delete()
	runtime.UnlockOSThread()
}

// newTimer starts a timer on the calling thread. Its signals carry value.
func newTimer(interval time.Duration, value uint64) (timer, error) {
	var t timer
	event := sigevent{value: value, signal: int32(unix.SIGURG), notify: sigevThreadID, thread: currentThread()}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_THREAD_CPUTIME_ID,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t)))
	if errno != 0 {
		return 0, fmt.Errorf("cannot create a timer for a guest's thread: %w", errno)
	}
	// With the first tick at a random point, a thread that runs only briefly still gets its share.
	spec := unix.ItimerSpec{Interval: unix.NsecToTimespec(int64(interval)), Value: unix.NsecToTimespec(1 + rand.Int64N(int64(interval)))}
	_, _, errno = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	if errno != 0 {
		t.delete()
		return 0, fmt.Errorf("cannot start a timer for a guest's thread: %w", errno)
	}
	return t, nil
}

func (t timer) delete() {
	_, _, _ = unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(t), 0, 0) // It fails only for an unknown timer.
}
