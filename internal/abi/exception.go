package abi

// TagID identifies a tag within a store.
type TagID uint32

// An image lists, for each call that is inside a try, the address of a landing pad. To throw, the
// runtime finds the innermost frame whose call has one, fills the value area as below, and jumps to
// the pad with the frame pointer of that frame, a context of the store in the context register, and
// the stack pointer at or below the frame pointer. The pad restores all else. If it does not want
// the exception, it passes it on with ServiceThrowRef.
const (
	// CaughtRef is the slot with the Ref of the exception.
	CaughtRef = 0
	// CaughtTag is the slot with its TagID.
	CaughtTag = 1
	// CaughtValues is the first slot of its values, which are laid out as arguments are.
	CaughtValues = 2
)
