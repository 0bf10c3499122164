package abi

// Fibers is what code that switches stacks needs of its store, at StoreFibers.
//
// Such code may run on a stack that has no guard. Each of its functions makes sure that its frame
// ends at or above Limit, and otherwise calls ServiceGrowStack; adapters and stubs use the
// FiberSlack bytes below that. Before it enters a [FuncRef] that is Unchecked, it asks for WantGuard.
//
// To enter a fiber, code sets Current and Limit, loads the frame pointer from its FP, and jumps to
// its PC with a context of the store in the context register. Values are in the value area. Loading
// the frame pointer is the one step at which a walker sees the switch.
type Fibers struct {
	// Current is the address of the running [Fiber], and Limit a copy of its Limit.
	Current, Limit uint64
	// Finished starts the list, linked by Parent, of the fibers whose functions have returned.
	Finished uint64
	// Heap is the address from which a [Ref] counts, and ContType the TypeID of every continuation.
	Heap, ContType uint64
	// Wanted is Limit plus the bytes that a function needs, or WantGuard.
	Wanted uint64
	// Saved is where code may keep its registers during ServiceGrowStack.
	Saved [32]uint64
}

// The layout of Fibers, as offsets in the store's state.
const (
	StoreFibers    = StoreValues + MaxValueSlots*SlotSize
	FibersCurrent  = StoreFibers
	FibersLimit    = StoreFibers + 8
	FibersFinished = StoreFibers + 16
	FibersHeap     = StoreFibers + 24
	FibersContType = StoreFibers + 32
	FibersWanted   = StoreFibers + 40
	FibersSaved    = StoreFibers + 48
)

const (
	// FiberSlack is the room below a fiber's limit.
	FiberSlack = 208
	// WantGuard asks for a whole stack with a guard.
	WantGuard = 1<<64 - 1
	// SwitchFrameSize is the most that the frame at a Fiber.FP takes below that address.
	SwitchFrameSize = 64
)

// Fiber is the state of a stack. It stays in place when the stack moves. Each call from the host
// starts on a fiber that has no Parent and no Handlers.
type Fiber struct {
	// FP and PC are where it goes on, while it is not running. That frame holds no references.
	FP, PC uint64
	// Limit is zero if the stack has a guard.
	Limit uint64
	// Base is the address of its oldest frame record. Whoever gives it a Parent points that at the
	// parent's FP, with a return address that has the target's fiber mark.
	Base uint64
	// Parent is the fiber that resumed it, Handlers the address of that instruction's handlers, and
	// Context the context that they refer to.
	Parent, Handlers, Context uint64
	// Outermost is, for the fiber that a continuation holds, the last of the parents that were
	// suspended with it, or itself. That one's Parent, Handlers, Context and oldest record are stale.
	Outermost uint64
	// Pending is not zero if the fiber must call ServiceArrive when it is entered.
	Pending uint32
}

// The layout of a Fiber.
const (
	FiberFP        = 0
	FiberPC        = 8
	FiberLimit     = 16
	FiberBase      = 24
	FiberParent    = 32
	FiberHandlers  = 40
	FiberContext   = 48
	FiberOutermost = 56
	FiberPending   = 64
)

// A new fiber has its function's FuncRef and its creator's context at these offsets from its Base.
const (
	StartFunc    = -8
	StartContext = -16
)

// A handler is two uint32 fields: the offset in the context of its tag's TagID, which is zero after
// the last, and its number. That counts from one, and is zero for a handler of switch.
const (
	HandlerSlot   = 0
	HandlerNumber = 4
	HandlerSize   = 8
)

// A continuation is an object with the address of its innermost Fiber, which is zero once it has
// been used. It must be young when it gets that address, because nothing logs the fiber's references.
const (
	ContFiber = ObjectHeaderSize
	ContSize  = ContFiber + 8
)

// ContValues is the first slot of the values that follow ServiceContBind and ServiceContThrow.
const ContValues = 2
