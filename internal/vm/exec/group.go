package exec

import (
	"sync/atomic"

	"github.com/pithwasm/pith/internal/vm/callstack"
)

// This file has what a thread needs to be one of several in a program.

// ID tells the threads of a program apart. That of the first is zero.
type ID uint32

// membership is a thread's part in a program with several.
type membership struct {
	// fuel is nil until the thread joins.
	fuel *FuelPool
	// aborted is why another thread has ended this one, if it has.
	aborted atomic.Pointer[error]
}

// ID needs no lock.
func (t *Thread) ID() ID { return t.options.ID }

// Join lets the thread be aborted, and puts its fuel in a pool from which it draws from now on.
func (t *Thread) Join(fuel *FuelPool) {
	t.member.fuel, t.plain = fuel, false
	t.ReturnFuel()
}

// Abort ends the call that is in progress, or else the next, as an interruption. It needs no lock.
func (t *Thread) Abort(cause error) {
	t.member.aborted.CompareAndSwap(nil, &cause)
	t.Poke()
}

// Spend makes the thread run no more code.
func (t *Thread) Spend() { t.spend(ErrSpent) }

func (m *membership) abortion() error {
	if cause := m.aborted.Load(); cause != nil {
		return *cause
	}
	return nil
}

// failAborted is the end of a call that begins on a thread which was aborted while it was idle.
func (t *Thread) failAborted(cause error) error {
	defer t.Unlock()
	return t.explain(t.interrupt(cause, &callstack.Segment{}))
}
