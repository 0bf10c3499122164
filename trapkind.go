package pith

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
)

// A TrapKind says why a guest stopped.
type TrapKind int

// The traps of the WebAssembly specification, and the other reasons for which a guest stops.
const (
	TrapUnreachable       TrapKind = iota + 1 // an unreachable instruction
	TrapMemoryBounds                          // an access outside a memory or a data segment
	TrapTableBounds                           // an access outside a table or an element segment
	TrapUndefinedElement                      // an indirect call with an index outside the table
	TrapNullElement                           // an indirect call to a null element
	TrapSignature                             // an indirect call to a function of another type
	TrapDivideByZero                          // an integer division or remainder by zero
	TrapIntegerOverflow                       // a quotient or converted float that does not fit
	TrapInvalidConversion                     // a conversion of NaN to an integer
	TrapStackOverflow                         // calls nested too deeply

	TrapHostError   // a host function returned Err
	TrapInterrupted // the context ended or the store was closed, as Err says

	TrapNullReference // a use of a null reference
	TrapCast          // a cast of a reference to a type that it does not have
	TrapArrayBounds   // an access outside an array
	TrapOutOfMemory   // an object that does not fit in the heap
	TrapException     // nothing caught the [*Exception] that Err is

	TrapConsumed  // a second use of a continuation
	TrapUnhandled // a suspend or switch with no handler since the last call from the host
	TrapOutOfFuel // code that counts fuel found none left

	TrapUnaligned // an atomic access whose address is no multiple of its size
	TrapUnshared  // a wait on a memory that is not shared

	trapKindsEnd
)

var trapKinds = [abi.NumTraps]TrapKind{
	abi.TrapUnreachable:       TrapUnreachable,
	abi.TrapMemoryBounds:      TrapMemoryBounds,
	abi.TrapTableBounds:       TrapTableBounds,
	abi.TrapUndefinedElement:  TrapUndefinedElement,
	abi.TrapNullElement:       TrapNullElement,
	abi.TrapSignature:         TrapSignature,
	abi.TrapDivideByZero:      TrapDivideByZero,
	abi.TrapIntegerOverflow:   TrapIntegerOverflow,
	abi.TrapInvalidConversion: TrapInvalidConversion,
	abi.TrapStackOverflow:     TrapStackOverflow,
	abi.TrapNullReference:     TrapNullReference,
	abi.TrapCast:              TrapCast,
	abi.TrapArrayBounds:       TrapArrayBounds,
	abi.TrapOutOfMemory:       TrapOutOfMemory,
	abi.TrapConsumed:          TrapConsumed,
	abi.TrapUnhandled:         TrapUnhandled,
	abi.TrapOutOfFuel:         TrapOutOfFuel,
	abi.TrapUnaligned:         TrapUnaligned,
	abi.TrapUnshared:          TrapUnshared,
}

// String describes the kind, in the specification's words if it has any.
func (k TrapKind) String() string {
	switch k {
	case TrapHostError:
		return "host function failed"
	case TrapInterrupted:
		return "interrupted"
	case TrapException:
		return "uncaught exception"
	}
	if i := slices.Index(trapKinds[:], k); i >= 0 {
		return abi.Trap(i).String()
	}
	return fmt.Sprintf("TrapKind(%d)", int(k))
}
