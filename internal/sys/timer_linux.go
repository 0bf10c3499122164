//go:build amd64 || arm64

package sys

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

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

// A Timer interrupts one thread at intervals of its CPU time, so never while it is blocked.
type Timer int32

// tickerTag, in the high bits of a timer's signal value, says that the rest is a Ticker's address.
const (
	tickerTag      = 0x9174
	tickerTagShift = 48
)

// sigevent is the kernel's struct sigevent.
type sigevent struct {
	value                  uint64
	signal, notify, thread int32
	_                      [11]int32
}

const sigevThreadID = 4

// NewTimer starts a timer on the calling thread. The ticker may be nil, and must otherwise stay reachable for good.
func NewTimer(interval time.Duration, ticker *Ticker) (Timer, error) {
	var t Timer
	event := sigevent{signal: int32(unix.SIGURG), notify: sigevThreadID, thread: int32(CurrentThread())}
	if ticker != nil {
		event.value = tickerTag<<tickerTagShift | uint64(uintptr(unsafe.Pointer(ticker)))
	}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_THREAD_CPUTIME_ID,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t)))
	if errno != 0 {
		return 0, fmt.Errorf("cannot create a timer for a guest's thread: %w", errno)
	}
	// With the first tick at a random point, a thread that runs only briefly still gets its share.
	spec := unix.ItimerSpec{Interval: unix.NsecToTimespec(int64(interval)), Value: unix.NsecToTimespec(1 + rand.Int64N(int64(interval)))}
	_, _, errno = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	if errno != 0 {
		t.Stop()
		return 0, fmt.Errorf("cannot start a timer for a guest's thread: %w", errno)
	}
	return t, nil
}

// Stop ends the timer.
func (t Timer) Stop() {
	_, _, _ = unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(t), 0, 0) // It fails only for an unknown timer.
}
