package abi

// Trap is the kind of a trap. Images hold these numbers, so they never change.
type Trap uint8

// The kinds of trap.
const (
	TrapUnreachable Trap = iota
	TrapMemoryBounds
	TrapTableBounds
	TrapNullElement
	TrapSignature
	TrapDivideByZero
	TrapIntegerOverflow
	TrapInvalidConversion
	TrapStackOverflow
	TrapUndefinedElement
	TrapNullReference
	TrapCast
	TrapArrayBounds
	TrapOutOfMemory
	TrapConsumed
	TrapUnhandled
	TrapOutOfFuel
	TrapUnaligned
	TrapUnshared

	// NumTraps is one more than the last kind.
	NumTraps
)

var trapMessages = [NumTraps]string{
	TrapUnreachable:       "unreachable",
	TrapMemoryBounds:      "out of bounds memory access",
	TrapTableBounds:       "out of bounds table access",
	TrapNullElement:       "uninitialized element",
	TrapSignature:         "indirect call type mismatch",
	TrapDivideByZero:      "integer divide by zero",
	TrapIntegerOverflow:   "integer overflow",
	TrapInvalidConversion: "invalid conversion to integer",
	TrapStackOverflow:     "call stack exhausted",
	TrapUndefinedElement:  "undefined element",
	TrapNullReference:     "null reference",
	TrapCast:              "cast failure",
	TrapArrayBounds:       "out of bounds array access",
	TrapOutOfMemory:       "out of memory",
	TrapConsumed:          "continuation already consumed",
	TrapUnhandled:         "unhandled tag",
	TrapOutOfFuel:         "out of fuel",
	TrapUnaligned:         "unaligned atomic",
	TrapUnshared:          "expected shared memory",
}

// String describes the trap in the specification's words.
func (t Trap) String() string {
	return trapMessages[t]
}
