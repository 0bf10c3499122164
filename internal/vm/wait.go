package vm

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// WaitResult is how a wait has ended, as the instruction gives it.
type WaitResult uint32

// The three.
const (
	Woken WaitResult = iota
	NotEqual
	TimedOut
)

// waitQueues has those who wait on a shared memory: for each address, in the order in which they came. A wait
// compares and joins its queue under the lock, so a notify that follows a store either finds it there or is not needed.
type waitQueues struct {
	sync.Mutex
	byAddress map[uint64]*list.List // of *waiter
	closed    bool
}

type waiter struct {
	address uint64
	// place is nil once it has left its queue. If a notify has taken it out, woken is set. Then done is closed.
	place *list.Element
	woken bool
	done  chan struct{}
}

// A Wait is what to wait for: a notify at Address, if its Size bytes hold Expected. A negative Timeout is none.
type Wait struct {
	Address, Expected uint64
	Size              uint8
	Timeout           time.Duration
}

// checkAtomic returns the trap, if there is one, of an atomic access.
func (m *Memory) checkAtomic(address uint64, size uint8) error {
	if address%uint64(size) != 0 {
		return exec.TrapError(abi.TrapUnaligned)
	}
	if _, ok := span(m.bytes(), address, uint64(size)); !ok {
		return exec.TrapError(abi.TrapMemoryBounds)
	}
	return nil
}

// join returns a new waiter, or nil if the memory does not hold what it expects.
func (m *Memory) join(w Wait) (*waiter, error) {
	if err := m.checkAtomic(w.Address, w.Size); err != nil {
		return nil, err
	}
	if m.sharing == nil {
		return nil, exec.TrapError(abi.TrapUnshared)
	}
	q := &m.sharing.queues
	q.Lock()
	defer q.Unlock()
	if q.closed {
		return nil, exec.ErrClosed
	}
	at := sys.AddressOf(&m.bytes()[w.Address])
	if w.Size == 4 && atomic.LoadUint32(sys.At[uint32](at)) != uint32(w.Expected) ||
		w.Size == 8 && atomic.LoadUint64(sys.At[uint64](at)) != w.Expected {
		return nil, nil
	}
	if q.byAddress == nil {
		q.byAddress = make(map[uint64]*list.List)
	}
	if q.byAddress[w.Address] == nil {
		q.byAddress[w.Address] = list.New()
	}
	joined := &waiter{address: w.Address, done: make(chan struct{})}
	joined.place = q.byAddress[w.Address].PushBack(joined)
	return joined, nil
}

// remove needs the lock.
func (q *waitQueues) remove(w *waiter) {
	queue := q.byAddress[w.address]
	if queue.Remove(w.place); queue.Len() == 0 {
		delete(q.byAddress, w.address)
	}
	w.place = nil
	close(w.done)
}

// leave ends a wait, and reports whether a notify has counted it first.
func (q *waitQueues) leave(w *waiter) (woken bool) {
	q.Lock()
	defer q.Unlock()
	if w.place != nil {
		q.remove(w)
	}
	return w.woken
}

// close ends the host's waits. No guest can be waiting, since its store would keep the memory.
func (q *waitQueues) close() {
	q.Lock()
	defer q.Unlock()
	q.closed = true
	for _, queue := range q.byAddress {
		for queue.Len() > 0 {
			q.remove(queue.Front().Value.(*waiter))
		}
	}
}

// wait has block pass the time until either channel is ready, or it has a reason of its own to stop.
func (m *Memory) wait(w Wait, block func(done <-chan struct{}, timeout <-chan time.Time) error) (WaitResult, error) {
	joined, err := m.join(w)
	if joined == nil {
		return NotEqual, err
	}
	var timeout <-chan time.Time
	if w.Timeout > 0 {
		timer := time.NewTimer(w.Timeout)
		defer timer.Stop()
		timeout = timer.C
	}
	if w.Timeout != 0 {
		err = block(joined.done, timeout)
	}
	if m.sharing.queues.leave(joined) {
		return Woken, nil
	}
	return TimedOut, err
}

// Wait is memory.atomic.wait for the host. It needs no lock.
func (m *Memory) Wait(ctx context.Context, w Wait) (WaitResult, error) {
	result, err := m.wait(w, func(done <-chan struct{}, timeout <-chan time.Time) error {
		select {
		case <-done:
			return exec.ErrClosed // This counts only if it has not been woken.
		case <-timeout:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return result, m.forHost(err, "wait", w.Address)
}

// Notify is memory.atomic.notify for the host. It needs no lock.
func (m *Memory) Notify(address uint64, count uint32) (uint32, error) {
	woken, err := m.notify(address, count)
	return woken, m.forHost(err, "notify", address)
}

// forHost makes a trap a plain error, which a host function can pass on without its becoming the guest's trap.
func (m *Memory) forHost(err error, action string, address uint64) error {
	trap, ok := errors.AsType[exec.TrapError](err)
	switch {
	case !ok:
		return err
	case m.contents.Load() == nil:
		return exec.ErrClosed
	}
	return fmt.Errorf("cannot %s at address %d: %s", action, address, trap.Error())
}

func (m *Memory) notify(address uint64, count uint32) (woken uint32, err error) {
	if err := m.checkAtomic(address, 4); err != nil || m.sharing == nil {
		return 0, err
	}
	q := &m.sharing.queues
	q.Lock()
	defer q.Unlock()
	for queue := q.byAddress[address]; queue != nil && queue.Len() > 0 && woken < count; woken++ {
		w := queue.Front().Value.(*waiter)
		w.woken = true
		q.remove(w)
	}
	return woken, nil
}

// effectiveAddress keeps a sum that wraps out of bounds. As in Wasmtime, its alignment then does not count.
func effectiveAddress(address, offset uint64) uint64 {
	if address+offset < address {
		return 1 << 63
	}
	return address + offset
}

func (inst *Instance) wait32(v *exec.Slots) error { return inst.wait(v, 4) }
func (inst *Instance) wait64(v *exec.Slots) error { return inst.wait(v, 8) }

func (inst *Instance) wait(v *exec.Slots, size uint8) error {
	address, expected, nanoseconds, offset, memory := v[0], v[1], v[2], v[3], v[4]
	w := Wait{effectiveAddress(address, offset), expected, size, time.Duration(nanoseconds)}
	result, err := inst.memories[memory].wait(w, inst.store.thread.Block)
	v[0] = uint64(result)
	return err
}

func (inst *Instance) notify(v *exec.Slots) error {
	address, count, offset, memory := v[0], v[1], v[2], v[3]
	woken, err := inst.memories[memory].notify(effectiveAddress(address, offset), uint32(count))
	v[0] = uint64(woken)
	return err
}
