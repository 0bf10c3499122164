package abi

// Fibers is what code that switches stacks needs of its store, at StoreFibers.
//
// Such code may run on a stack that has no guard. Each of its functions makes sure that its frame
// ends at or above Limit, and otherwise calls ServiceGrowStack; so does an adapter before a public
// call. Until the next such check, code uses no more than the target's FiberSlack bytes below Limit.
// Before it enters a [FuncRef] that is Unchecked, it asks for WantGuard.
//
// To enter a fiber, code sets Current and Limit, loads the frame pointer from its FP, and jumps to
// its PC with a context of the store in the context register. Loading the frame pointer is the one
// step at which a walker sees the switch. Values are in the value area. A fiber that has resumed
// another is also given the number of a handler, or zero, and the continuation that it receives.
// If the fiber's Context is the running code's own, how to enter it is private to the image.
type Fibers struct {
	// Current is the address of the running [Fiber].
	Current uint64
	// Limit is a copy of that fiber's. It is also kept for an image with recorded bounds checks.
	Limit StackLimit
	// Finished starts the list, linked by Parent, of the fibers whose functions have returned. Code
	// may start one of them again if its Base is Room above its Limit, as a new fiber's is.
	Finished, Room uint64
	// ContType is the TypeID of every continuation.
	ContType uint64
	// Wanted is Limit plus the bytes that a function needs, or WantGuard.
	Wanted uint64
	// Saved is where code may keep its registers during ServiceGrowStack.
	Saved [40]uint64
}

// The layout of Fibers, as offsets in the store's state.
const (
	StoreFibers    = StoreValues + MaxValueSlots*SlotSize
	FibersCurrent  = StoreFibers
	FibersLimit    = StoreFibers + 8
	FibersFinished = StoreFibers + 16
	FibersRoom     = StoreFibers + 24
	FibersContType = StoreFibers + 32
	FibersWanted   = StoreFibers + 40
	FibersSaved    = StoreFibers + 48
)

// StackLimit is the lowest address that a frame may reach on a stack that has no guard. It is
// negative for a stack that has one, so that every stack pointer is above it.
type StackLimit int64

// StackHeadroom is the part of a whole stack that is below its limit. A function that checks its stack may do so
// once it has a small frame, and one that calls no other need not at all.
const StackHeadroom = 2048

// GuardedLimit returns the limit of a whole stack, which never grows, from its lowest address. Its negative is
// the address at which explicit code and recorded bounds checks find an overflow.
func GuardedLimit(bottom uint64) StackLimit { return -StackLimit(bottom + StackHeadroom) }

// Guarded reports whether the stack has a guard.
func (l StackLimit) Guarded() bool { return l < 0 }

// WantGuard asks for a whole stack with a guard.
const WantGuard = 1<<64 - 1

// Fiber is the state of a stack. It stays in place when the stack moves. Each call from the host
// starts on a fiber that has no Parent.
type Fiber struct {
	// FP is the frame in which it waits, while it is not running. That has only its frame record.
	FP uint64
	// PC is where it goes on, and Context in which context, plus flags. Both stay as they are while it
	// runs. PC is the same for all that wait in one image, and has the target's fiber mark.
	PC, Context uint64
	// Handlers is the address of the handlers of the resume in which it waits. They refer to Context.
	Handlers uint64
	Limit    StackLimit
	// Base is the address of its oldest frame record, whose return address has the target's fiber
	// mark. Whoever gives it a Parent points that record at the parent's FP.
	Base uint64
	// Parent is the fiber that resumed it last. Like the oldest record, it is stale in the outermost
	// fiber of a continuation, which is the innermost too unless that has FiberNested.
	Parent uint64
	// Outermost is, with FiberNested, the last of the parents that were suspended with it.
	Outermost uint64
}

// The layout of a Fiber.
const (
	FiberFP        = 0
	FiberPC        = 8
	FiberContext   = 16
	FiberHandlers  = 24
	FiberLimit     = 32
	FiberBase      = 40
	FiberParent    = 48
	FiberOutermost = 56
)

// The flags of Fiber.Context.
const (
	// FiberPending says that the fiber must call ServiceArrive when it is entered.
	FiberPending = 1
	// FiberNested says that it was suspended to a handler beyond its parent's.
	FiberNested = 2

	FiberFlags = FiberPending | FiberNested
)

// FiberStartName is the name of the adapter whose frame is a fiber's base. Its caller is on another stack.
const FiberStartName = "fiber_start"

// A new fiber has these at offsets from its Base: the address of its function's FuncRef, and the frame
// in which it waits, whose return address is the code that calls that function. Code that starts a
// finished fiber again may put that frame elsewhere. A Base is a multiple of 16.
const (
	StartFunc  = -8
	StartFrame = -32
)

// HandlesSwitch marks a handler of switch. A handler is a uint32: the offset in the context of its tag's
// TagID, plus that mark. Handlers are numbered from one, and a zero follows the last.
const HandlesSwitch = 1

// A continuation is an object with the address of its innermost Fiber, which is zero once it has
// been used. Nothing logs the fiber's references, so the object must be young when it gets that
// address, unless the fiber has none.
const (
	ContFiber = ObjectHeaderSize
	ContSize  = ContFiber + 8
)

// ContValues is the first slot of the values that follow ServiceContBind and ServiceContThrow.
const ContValues = 2
