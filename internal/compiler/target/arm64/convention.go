package arm64

import (
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// reg is a register. Its low five bits are its number in an instruction.
type reg = regalloc.Reg

const (
	x0 reg = iota
	x1
	x2
	x3
	x4
	x5
	x6
	x7
	x9  reg = 9
	x16 reg = 16
	x17 reg = 17
	fp  reg = 29
	lr  reg = 30
	// Each field of an instruction takes 31 for one of these two.
	sp, zr reg = 31, 31
	v0     reg = 32

	noReg = regalloc.NoReg

	baseReg      reg = 25
	contextReg   reg = aarch64.Context
	referenceReg reg = aarch64.Reference
	meterReg     reg = aarch64.Meter
	scratchV         = v0 + 31
)

const (
	calleeSaved regalloc.RegSet = (1<<x16 - 1<<12) | (1<<baseReg - 1<<19)
	integerRegs regalloc.RegSet = (1<<x16 - 1) | calleeSaved
	vectorRegs  regalloc.RegSet = 1<<scratchV - 1<<v0
)

const (
	instSize   = aarch64.InstructionSize
	wordSize   = 8
	stackAlign = 16
)

// NewConvention returns the private convention of a kind of code.
func NewConvention(v lower.Variant) *lower.Convention {
	c := convention
	c.Variant = v
	if v.Metered {
		c.Pin(meterReg)
	}
	return &c
}

var convention = lower.Convention{
	Machine: regalloc.Machine{
		Allocatable: [...]regalloc.RegSet{regalloc.Int: integerRegs, regalloc.Float: vectorRegs},
		CalleeSaved: calleeSaved,
	},
	Args: [...][]reg{
		regalloc.Int:   {x0, x1, x2, x3, x4, x5, x6, x7},
		regalloc.Float: {v0, v0 + 1, v0 + 2, v0 + 3, v0 + 4, v0 + 5, v0 + 6, v0 + 7},
	},
	Context: contextReg, Reference: referenceReg, Meter: meterReg, StackAlign: stackAlign,
}

func isVector(r reg) bool { return r >= v0 }
