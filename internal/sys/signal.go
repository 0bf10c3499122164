package sys

import (
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi/native"
)

// An Interruption is how the signal handler takes a thread out of guest code. It holds no Go pointers.
//
// The handler saves the guest's general registers here. Then it makes the thread look as if Go code with
// these registers had just called the Landing, and passes the signal on unless it is the guest's fault.
type Interruption struct {
	GoSP, GoFP uint64
	// GoReturn is the return address, on a processor whose calls leave it in a register.
	GoReturn uint64
	// signal is the one that an instruction has raised, or zero if the signal was sent.
	signal uint64
	// Address is what that instruction tried to access.
	Address   uint64
	Registers native.Registers
}

// Landing is where the handler sends a guest.
type Landing struct {
	// PC is the start of an assembly function. It gets the address of the store's state, which the guest's
	// context has at abi.ContextStore, in the register of a first argument.
	PC uintptr
	// Offset is where that state has its Interruption.
	Offset uintptr
	// HostEntry is where guests call the host. On a processor whose calls push nothing, its first instruction
	// pushes the return address, and the handler takes a fault there for one of the call.
	HostEntry uintptr
}

// A ThreadID is the system's number for a thread. Zero is none.
type ThreadID int32

// A Ticker counts the ticks of one thread's Timer. The signal handler writes to it and through it, always
// on that thread, and may do so after the timer has ended.
type Ticker struct {
	Ticks atomic.Uint64
	// Attention is set at each tick, unless it is nil.
	Attention atomic.Pointer[atomic.Bool]
}

// needsTimer is set if Go cannot be relied on to interrupt a guest that runs for long.
var needsTimer atomic.Bool

// NeedsTimer reports whether a thread that runs a guest must have a Timer in order to be preempted.
func NeedsTimer() bool { return needsTimer.Load() }
