package amd64

import (
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// reg is a register. Its low four bits are its number in an instruction.
type reg = regalloc.Reg

const (
	rax reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	xmm0
	xmm1
	xmm2
	xmm3

	noReg = regalloc.NoReg

	contextReg   reg = x86.Context
	referenceReg reg = x86.Reference
	meterReg     reg = x86.Meter
	// baseReg has the address of the primary region in explicit code, which leaves GS alone.
	baseReg = r14
	// scratchXMM is never allocated. It carries moves between slots, and is the operand that scalar
	// instructions take their unused lanes from.
	scratchXMM = xmm0 + 15
)

const (
	integerRegs regalloc.RegSet = (1<<16 - 1) &^ (1<<rsp | 1<<rbp | 1<<contextReg)
	vectorRegs  regalloc.RegSet = 1<<scratchXMM - 1<<xmm0
	calleeSaved regalloc.RegSet = 1<<rbx | 1<<rsi | 1<<rdi | 1<<r12 | 1<<r13 | 1<<r14
)

// NewConvention returns the private convention of a kind of code.
func NewConvention(v lower.Variant) *lower.Convention {
	c := convention
	c.Variant = v
	if v.Explicit {
		c.Pin(baseReg)
	}
	if v.Metered {
		c.Pin(meterReg)
	}
	return &c
}

var convention = lower.Convention{
	Machine: regalloc.Machine{
		Allocatable: [...]regalloc.RegSet{regalloc.Int: integerRegs, regalloc.Float: vectorRegs},
		CalleeSaved: calleeSaved,
		// From r8 on they need a prefix. As bases, r13 and r12 need one more byte.
		Shortest: [...][]reg{
			regalloc.Int:   {rax, rcx, rdx, rbx, rsi, rdi, r8, r9, r10, r11, r14, r13, r12},
			regalloc.Float: {xmm0, xmm1, xmm2, xmm3, xmm0 + 4, xmm0 + 5, xmm0 + 6, xmm0 + 7, xmm0 + 8, xmm0 + 9, xmm0 + 10, xmm0 + 11, xmm0 + 12, xmm0 + 13, xmm0 + 14},
		},
	},
	Args: [...][]reg{
		regalloc.Int:   {rax, rdx, rcx, r8, r9, r10},
		regalloc.Float: {xmm0, xmm1, xmm2, xmm3, xmm0 + 4, xmm0 + 5, xmm0 + 6, xmm0 + 7},
	},
	Context: contextReg, Reference: referenceReg, Meter: meterReg, StackAlign: wordSize,
}
