package pith

import (
	"context"
	"time"

	"github.com/pithwasm/pith/internal/vm"
)

// A WaitResult says how a wait on a shared memory has ended. It has the number that a guest's wait gives.
type WaitResult uint32

// The ends of a wait.
const (
	WaitWoken    = WaitResult(vm.Woken)    // by a notify
	WaitNotEqual = WaitResult(vm.NotEqual) // at once, since the memory did not hold the expected value
	WaitTimedOut = WaitResult(vm.TimedOut)
)

// Wait32 does what memory.atomic.wait32 does in a guest. If the four bytes at offset hold expected, it blocks
// until a guest or [Memory.Notify] wakes it, or until the timeout, unless that is negative.
//
// It fails if ctx ends or the memory is freed first, if the memory is not shared, and if the offset is out of
// bounds or no multiple of four.
func (m *Memory) Wait32(ctx context.Context, offset uint64, expected uint32, timeout time.Duration) (WaitResult, error) {
	return m.wait(ctx, vm.Wait{Address: offset, Expected: uint64(expected), Size: 4, Timeout: timeout})
}

// Wait64 is like [Memory.Wait32], for eight bytes.
func (m *Memory) Wait64(ctx context.Context, offset, expected uint64, timeout time.Duration) (WaitResult, error) {
	return m.wait(ctx, vm.Wait{Address: offset, Expected: expected, Size: 8, Timeout: timeout})
}

func (m *Memory) wait(ctx context.Context, w vm.Wait) (WaitResult, error) {
	if m == nil {
		return 0, errNoMemory
	}
	result, err := m.vm().Wait(ctx, w)
	return WaitResult(result), err
}

// Notify wakes up to count of the guests and goroutines that wait at offset, the earliest first, and returns
// how many it has woken. They see all that the caller has written to the memory before.
func (m *Memory) Notify(offset uint64, count uint32) (woken uint32, err error) {
	if m == nil {
		return 0, errNoMemory
	}
	return m.vm().Notify(offset, count)
}
