package exec

import (
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// A lock gives one goroutine the use of a thread. It never waits, can be taken again by its holder, and lets
// Close leave the freeing to whoever is inside.
type lock struct {
	state atomic.Uint32
	// holder is the identity of the goroutine, from before any Go code runs under the lock until just before
	// it is released. Another that reads it may see anything but its own.
	holder uintptr
	// depth counts how often the holder has taken the lock beyond the first time.
	depth int
	// yielded is the mark of the innermost host function that is in Yield, or zero.
	yielded uint32
	// freed is set by the one that frees the thread, of those that find it closed and not held.
	freed atomic.Bool
}

// The bits of a lock's state. The first has a byte to itself, for release.
const (
	held   = 1
	closed = 1 << 8
)

// tryLock is the usual case of Lock. The caller sets holder, or leaves that to enter.
func (l *lock) tryLock() bool { return sys.Supported && l.state.CompareAndSwap(0, held) }

// tryUnlock undoes tryLock. It reports false if the thread has been closed meanwhile, and freeIfIdle must follow.
func (l *lock) tryUnlock() bool {
	l.setHolder(0)
	return !l.release()
}

//go:norace
func (l *lock) setHolder(g uintptr) { l.holder = g }

//go:norace
func (l *lock) heldBy(g uintptr) bool { return l.holder == g }

// inUse needs no lock.
func (l *lock) inUse() bool { return l.state.Load()&held != 0 }

func (l *lock) isClosed() bool { return l.state.Load()&closed != 0 }

// Lock gives the calling goroutine the use of the thread, which it may have already.
func (t *Thread) Lock() error {
	if !sys.Supported {
		return sys.ErrCannotRun
	}
	switch g := goroutine(); {
	case !t.inUse() && t.tryLock(): // A host function has the lock already, and a swap that fails is as slow as any.
		t.setHolder(g)
	case t.isClosed():
		return ErrClosed
	case t.heldBy(g):
		t.depth++
	case t.takeYielded():
		t.setHolder(g)
		t.depth++
	default:
		return ErrBusy
	}
	return nil
}

// Unlock undoes one Lock. The last one frees the thread if it was closed meanwhile.
func (t *Thread) Unlock() {
	if t.depth > 0 {
		t.depth--
		if t.depth == 0 && t.yielded != 0 {
			t.offerLock()
		}
	} else if !t.tryUnlock() {
		t.freeIfIdle()
	}
}

// freeIfIdle frees a thread that is closed, unless it is held or has been freed.
func (t *Thread) freeIfIdle() {
	if t.state.Load() == closed && !t.freed.Swap(true) {
		t.free()
	}
}

// Close frees the thread and its Owner, now or when its holder unlocks it. It needs no lock.
func (t *Thread) Close() {
	switch t.state.Or(closed) & (held | closed) {
	case 0:
		t.freeIfIdle()
	case held:
		t.Poke()
		if releaseMayMissClose {
			time.AfterFunc(time.Millisecond, t.freeIfIdle) // By then a release that has missed this is plain to see.
		}
	}
}
