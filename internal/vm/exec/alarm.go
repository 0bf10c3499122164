package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/pithwasm/pith/internal/sys"
)

// A call starts to watch its context at its first park, because watching costs many times what a
// short call does. Go would cause that park only after 10 to 20 ms, so one timer for the whole process
// causes it after one. While the timer is set, a further call pays one load.

// An alarm is a thread's state with that timer.
type alarm struct{ state atomic.Uint32 }

const (
	alarmOff  = iota
	alarmSet  // the store is to be poked, if it is then in use
	alarmRung // it has been, and is again unless it has noticed
)

// alarmDelay is in effect a millisecond, the least for which an idle Go program sleeps.
const alarmDelay = 800 * time.Microsecond

// alarms lists the threads whose alarms are not off.
var alarms struct {
	sync.Mutex
	threads []*Thread
	timer   *time.Timer
}

func init() {
	// A timer that was made in a bubble of testing/synctest could not be used outside it.
	alarms.timer = time.AfterFunc(time.Hour, ringAlarms)
	alarms.timer.Stop()
}

// typeWord returns the word of an interface that stands for its dynamic type. Comparing two
// interfaces would be a call.
func typeWord(ctx *context.Context) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(ctx)) }

var backgroundType = typeWord(new(context.Background()))

// mayEnd is false for the usual context that cannot end.
func mayEnd(ctx *context.Context) bool { return typeWord(ctx) != backgroundType }

// needsAlarm reports whether the call that has just begun must set the alarm.
func (t *Thread) needsAlarm() bool {
	return t.alarm.state.Load() != alarmSet && mayEnd(&t.call.ctx)
}

// setAlarm has the thread poked soon. It needs no lock.
func (t *Thread) setAlarm() {
	if t.alarm.state.Swap(alarmSet) != alarmOff {
		return
	}
	alarms.Lock()
	defer alarms.Unlock()
	alarms.threads = append(alarms.threads, t)
	if len(alarms.threads) == 1 {
		alarms.timer.Reset(alarmDelay)
	}
}

func ringAlarms() {
	alarms.Lock()
	defer alarms.Unlock()
	alarms.threads = slices.DeleteFunc(alarms.threads, (*Thread).ring)
	if len(alarms.threads) > 0 {
		alarms.timer.Reset(alarmDelay)
	}
}

// ring pokes the thread if that is due, and reports whether its alarm is now off. A signal is lost if
// it finds the carrier in the runtime, so it is repeated until the thread has noticed.
func (t *Thread) ring() (off bool) {
	first := t.alarm.state.Swap(alarmRung) == alarmSet
	if t.inUse() {
		if first {
			t.attention.Store(true)
		}
		if t.attention.Load() && t.signal() {
			return false
		}
	}
	return t.alarm.state.CompareAndSwap(alarmRung, alarmOff)
}

// Poke makes a running guest park, or notice at its next host call, without waiting for Go's next
// attempt to preempt it. It needs no lock, and one that comes late or hits the wrong carrier does no harm.
func (t *Thread) Poke() {
	t.attention.Store(true)
	t.wake()
	if t.inUse() && t.signal() {
		t.setAlarm()
	}
}

// signal interrupts the carrier and reports true, unless a host function or explicit code is running. Neither
// has any need of it, since the thread soon looks at its attention flag.
func (t *Thread) signal() bool {
	if t.loan.isOut() || !t.guarded.Load() {
		return false
	}
	if id := t.carrier.id.Load(); id != 0 {
		sys.ThreadID(id).Interrupt()
	}
	return true
}

// A carrier is the system's thread on which a Thread's guest last ran. Assembly code keeps it up to date.
type carrier struct {
	// key is the address of what Go's runtime has for it. Unlike the ID, it takes no system call.
	key uintptr
	id  atomic.Int32
}
