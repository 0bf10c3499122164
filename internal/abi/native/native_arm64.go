package native

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// Registers holds a stopped guest's.
type Registers = aarch64.Registers

// Features are what the ways into and out of a guest need of the processor.
var Features = []string{aarch64.V8}

// Marks are those of the target.
var Marks = abi.Marks{FiberBase: aarch64.FiberMark, Prologue: aarch64.PrologueMark}

const (
	// CallSize is the length of a direct call.
	CallSize = aarch64.InstructionSize
	// FiberSlack is the room below a fiber's limit.
	FiberSlack = aarch64.FiberSlack
	// Filler is a byte of which a run faults when it is executed.
	Filler = 0 // "udf #0", which is no trap
)
