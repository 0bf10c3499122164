package abi

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/wasm"
)

// Explicit code has no instruction that can fault, and needs no signal:
//
//   - It compares each address with a slot of its context that follows the memory's size.
//   - It raises a trap by calling ServiceTrap, so the return address is the trap's site.
//   - It counts down the [Meter], and so comes to ServicePoll soon, whatever it does.
//   - It keeps its frames above the stack's limit, apart from StackHeadroom.
//   - It loads the address of each memory, and of the heap, again after every public call, during which they may move.

// MemorySlack is how far above a guarded address explicit code may reach without another guard.
const MemorySlack = 16 << 10

// AddressMask has the bits that an address in a memory of a size can have. An AND with it is a guard against
// speculation that, unlike a conditional move, need not wait for the check's comparison.
func AddressMask(size uint64) uint64 { return 1<<bits.Len64(max(size, 1)-1) - 1 }

// Exposed returns how many bytes from the start of a memory a processor may read if it mispredicts a check of
// explicit code. Those past its end must hold no secret, if they can be read at all.
func Exposed(size uint64) uint64 { return AddressMask(size) + MemorySlack }

// Raised is a Trap in its low byte, with what explicit code says about it.
type Raised uint32

const (
	// RaisedByCall says that a stub has found the trap, so that its site is a call and no trap's own.
	RaisedByCall Raised = 1 << 8

	raisedMemoryShift = 16
)

// RaisedIn is for an access outside a memory, whose address is given too.
func RaisedIn(memory wasm.MemoryIndex) Raised {
	return Raised(TrapMemoryBounds) | Raised(memory+1)<<raisedMemoryShift
}

// Trap returns the kind of trap.
func (r Raised) Trap() Trap { return Trap(r) }

// Memory undoes RaisedIn.
func (r Raised) Memory() (wasm.MemoryIndex, bool) {
	return wasm.MemoryIndex(r>>raisedMemoryShift - 1), r>>raisedMemoryShift != 0
}

// Meter is what code that is explicit, or counts fuel, needs of its store, at StoreMeter.
//
// Such code keeps one of the two counts in the target's meter register: Fuel if it counts that, and otherwise
// Countdown. It loads the count whenever it is entered, and stores it before each public call, return and
// switch of stacks. It subtracts as it goes. If the count is negative at a poll, it calls ServicePoll.
//
// Code that loads Countdown lowers it to the room that is left on the stack, and each function that makes calls
// subtracts the size of its frame. So one test finds both that time is up and that the stack may be full.
type Meter struct {
	Countdown, Fuel int64
	// Saved is where code may keep its registers during ServicePoll.
	Saved [96]uint64
}

// The layout of a Meter, as offsets in the store's state.
const (
	StoreMeter     = FibersSaved + 8*40
	MeterCountdown = StoreMeter
	MeterFuel      = StoreMeter + 8
	MeterSaved     = StoreMeter + 16
)
