package native

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

// Registers holds a stopped guest's.
type Registers = x86.Registers

// Features are what the ways into and out of a guest need of the processor.
var Features = []string{x86.V2}

// Marks are those of the target.
var Marks = abi.Marks{FiberBase: x86.FiberMark, Prologue: x86.PrologueMark}

const (
	// CallSize is the length of a direct call.
	CallSize = x86.CallSize
	// FiberSlack is the room below a fiber's limit.
	FiberSlack = x86.FiberSlack
	// Filler is a byte of which a run faults when it is executed.
	Filler = 0xf4 // "hlt"
)
