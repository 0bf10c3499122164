// Package aarch64 is what package abi leaves to the arm64 target.
//
// Code needs ARMv8.0 with NEON. The context register is x26, the reference register x8 and the frame
// pointer x29. Code never touches x18, which is the system's, or x28, where Go's signal handler looks for
// the goroutine. Nor does it touch x27, so that the runtime has a register by which to resume a parked
// guest. The stack pointer is always a multiple of 16, and FPCR has its default controls. Code is mapped
// at the same offset within 4 KiB as it has in its file.
//
// A call leaves its return address in x30, where it stays throughout a leaf stub or a fragment. A frame
// is set up by FrameSetup, before anything else. It is torn down by PopFrame, and then at most two other
// instructions, which leave x29 and x30 alone, come before a "ret", a "b" or a "br". So x29 and x30 are
// the caller's frame record at the two instructions of FrameSetup and from PopFrame to that exit.
// Everywhere else x29 is the function's own frame pointer, and x30 means nothing.
//
// A function makes the frame of a switch itself, and tears it down too:
//
//	adr x16, back
//	stp x29, x16, [sp, #-16]!
//	SwitchEnter
//	b   adapter
//	back:
//	SwitchLeave
//	SwitchPop
//
// At the last three of those, the frame pointer is that frame's, and points to the function's own.
//
// At a Fiber.PC, x14 holds the address of the fiber, w1 the number of the handler and w0 its
// continuation. No other register but the frame pointer and the context register means anything.
//
// "udf" with an immediate of 0x100+k is the trap numbered k. Division never faults.
package aarch64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
)

// Context, Reference and Meter are register numbers.
const (
	Meter     = 24
	Context   = 26
	Reference = 8
)

// InstructionSize is the length of every instruction.
const InstructionSize = 4

// The instructions that those rules name, as they are in memory.
const (
	// FrameSetup is "stp x29, x30, [sp, #-16]!; mov x29, sp".
	FrameSetup = "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91"
	// PopFrame is "ldp x29, x30, [sp], #16".
	PopFrame = "\xfd\x7b\xc1\xa8"
	// Return is "ret".
	Return = "\xc0\x03\x5f\xd6"
	// Veneer is "adrp x17, 0; add x17, x17, #0; br x17", to which the linker adds its target. So x17 means
	// nothing after any "bl", or any "b" to another piece of code.
	Veneer = "\x11\x00\x00\x90\x31\x02\x00\x91\x20\x02\x1f\xd6"

	// SwitchEnter is "sub x29, sp, #0", SwitchLeave "sub sp, x29, #0" and SwitchPop "ldr x29, [sp], #16".
	SwitchEnter = "\xfd\x03\x00\xd1"
	SwitchLeave = "\xbf\x03\x00\xd1"
	SwitchPop   = "\xfd\x07\x41\xf8"

	// FiberMark is abi.Marks.FiberBase. It is "mov xzr, xzr".
	FiberMark = "\xff\x03\x1f\xaa"
	// PrologueMark is abi.Marks.Prologue. It is "mov wzr, wzr".
	PrologueMark = "\xff\x03\x1f\x2a"
)

// FiberSlack is the room below a fiber's limit. It includes the 16 bytes in which the entry of a host
// function keeps its return address.
const FiberSlack = 112

const firstTrap = 0x100

// TrapInstruction returns the instruction that raises t.
func TrapInstruction(t abi.Trap) uint32 { return firstTrap + uint32(t) }

// DecodeTrap returns the trap that the instruction at the start of code raises on purpose.
func DecodeTrap(code []byte) (abi.Trap, bool) {
	if len(code) < InstructionSize {
		return 0, false
	}
	k := binary.LittleEndian.Uint32(code) - firstTrap
	return abi.Trap(k), k < uint32(abi.NumTraps)
}

// V8 is the feature of the processor that code needs, by the name that images hold. It includes NEON.
const V8 = "armv8-a"
