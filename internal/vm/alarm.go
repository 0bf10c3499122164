package vm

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

// An alarm is a store's state with that timer.
type alarm struct{ state atomic.Uint32 }

const (
	alarmOff  = iota
	alarmSet  // the store is to be poked, if it is then in use
	alarmRung // it has been, and is again unless it has noticed
)

// alarmDelay is in effect a millisecond, the least for which an idle Go program sleeps.
const alarmDelay = 800 * time.Microsecond

// alarms lists the stores whose alarms are not off.
var alarms struct {
	sync.Mutex
	stores []*Store
	timer  *time.Timer
}

func init() {
	// A timer that was made in a bubble of testing/synctest could not be used outside it.
	alarms.timer = time.AfterFunc(time.Hour, ringAlarms)
	alarms.timer.Stop()
}

// typeWord returns the word of an interface that stands for its dynamic type. Comparing two
// interfaces would be a call.
func typeWord(ctx context.Context) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&ctx)) }

var backgroundType = typeWord(context.Background())

// mayEnd is false for the usual context that cannot end.
func mayEnd(ctx context.Context) bool { return typeWord(ctx) != backgroundType }

// needsAlarm reports whether a call, which has locked the store, must set the alarm.
func (s *Store) needsAlarm(ctx context.Context) bool {
	return mayEnd(ctx) && s.alarm.state.Load() != alarmSet
}

// setAlarm has the store poked soon. It needs no lock.
func (s *Store) setAlarm() {
	if s.alarm.state.Swap(alarmSet) != alarmOff {
		return
	}
	alarms.Lock()
	defer alarms.Unlock()
	if alarms.stores = append(alarms.stores, s); len(alarms.stores) == 1 {
		alarms.timer.Reset(alarmDelay)
	}
}

func ringAlarms() {
	alarms.Lock()
	defer alarms.Unlock()
	if alarms.stores = slices.DeleteFunc(alarms.stores, (*Store).ring); len(alarms.stores) > 0 {
		alarms.timer.Reset(alarmDelay)
	}
}

// ring pokes the store if that is due, and reports whether its alarm is now off. A signal is lost if
// it finds the thread in the runtime, so it is repeated until the store has noticed.
func (s *Store) ring() (off bool) {
	first := s.alarm.state.Swap(alarmRung) == alarmSet
	if s.owner.Load()&^closed != 0 {
		if first {
			s.attention.Store(true)
		}
		if s.attention.Load() && s.signal() {
			return false
		}
	}
	return s.alarm.state.CompareAndSwap(alarmRung, alarmOff)
}

// Poke makes a running guest park, or notice at its next host call, without waiting for Go's next
// attempt to preempt it. It needs no lock, and one that comes late or hits the wrong thread does no harm.
func (s *Store) Poke() {
	s.attention.Store(true)
	if s.owner.Load()&^closed != 0 && s.signal() {
		s.setAlarm()
	}
}

// signal interrupts the guest's thread and reports true, unless a host function is running. That has
// no need of it, since the store looks at its attention flag afterwards.
func (s *Store) signal() bool {
	if s.loan.state.Load() != loanKept {
		return false
	}
	if thread := s.thread.id.Load(); thread != 0 {
		sys.ThreadID(thread).Interrupt()
	}
	return true
}

// A threadNote says on which thread a store's guest last ran. Assembly code keeps it up to date.
type threadNote struct {
	// key is the address of what Go's runtime has for the thread. Unlike the ID, it takes no system call.
	key uintptr
	id  atomic.Int32
}
