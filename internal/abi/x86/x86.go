// Package x86 is what package abi leaves to the x86-64 target.
//
// Code needs x86-64-v3 or v2. The context register is r15, the reference register r11 and the frame
// pointer rbp. Guarded code needs the FSGSBASE instructions too: the GS segment base belongs to it, and it sets
// that on entry and after each public call; the runtime only saves and restores it around a
// park. The direction flag is always clear, and MXCSR has its default controls.
//
// A frame is set up by FrameSetup, before anything else. It is torn down by "leave" or
// "pop rbp", followed at once by "ret" or by a tail call's jump, which alone among jumps has a REX.W
// prefix. So the frame pointer is the caller's at the first two instructions of FrameSetup and
// at those exits, and the function's own everywhere else.
//
// A function makes the frame of a switch itself, with other bytes than FrameSetup, and tears it down
// too. At SwitchJump and SwitchLeave the frame pointer is that frame's, and points to its own.
//
// At a Fiber.PC, rdi holds the address of the fiber, edx the number of the handler and eax its
// continuation. No other register but the frame pointer and the context register means anything.
//
// "ud2" is TrapUnreachable, and "ud1" with a ModRM byte of 0xC0+k is the trap numbered k. The
// divisor of a "div" or "idiv" is always a register: a fault there is TrapDivideByZero if that
// register is zero at the instruction's width, and TrapIntegerOverflow otherwise.
package x86

import "github.com/pithwasm/pith/internal/abi"

// The registers and the sequences that those rules name.
const (
	// Context, Reference and Meter are register numbers, as instructions encode them.
	Meter     = 13
	Context   = 15
	Reference = 11

	// FrameSetup is "push rbp; mov rbp, rsp".
	FrameSetup = "\x55\x48\x89\xe5"
	// CallSize is the length of a direct call.
	CallSize = 5
	// Return is "ret".
	Return = "\xc3"
	// FiberMark is abi.Marks.FiberBase. It is a "nop".
	FiberMark = "\x66\x90"
	// SwitchJump starts the jump to an adapter that switches stacks. It is "jmp" with an empty REX prefix.
	SwitchJump = "\x40\xe9"
	// SwitchLeave is at its return address. It is "leave" with that prefix.
	SwitchLeave = "\x40\xc9"
	// PrologueMark is abi.Marks.Prologue. It is another.
	PrologueMark = "\x0f\x1f\xc0"
)

// FiberSlack is the room below a fiber's limit.
const FiberSlack = 96

// AppendTrap appends the instruction that raises t.
func AppendTrap(code []byte, t abi.Trap) []byte {
	if t == abi.TrapUnreachable {
		return append(code, 0x0f, 0x0b)
	}
	return append(code, 0x0f, 0xb9, 0xc0+byte(t))
}

// DecodeTrap returns the trap that the instruction at the start of code raises on purpose.
func DecodeTrap(code []byte) (abi.Trap, bool) {
	switch {
	case len(code) >= 2 && code[0] == 0x0f && code[1] == 0x0b:
		return abi.TrapUnreachable, true
	case len(code) >= 3 && code[0] == 0x0f && code[1] == 0xb9 && code[2]-0xc0 < byte(abi.NumTraps):
		return abi.Trap(code[2] - 0xc0), true
	}
	return 0, false
}

// IsSwitch reports whether the instruction at the start of code is one of the two at which a
// function has the frame pointer of its switch.
func IsSwitch(code []byte) bool {
	return len(code) >= 2 && (string(code[:2]) == SwitchJump || string(code[:2]) == SwitchLeave)
}

// IsExit reports whether the instruction at the start of code is a return or a tail call's jump.
func IsExit(code []byte) bool {
	const rexW, jumpNear, group5, jumpDigit = 0x48, 0xe9, 0xff, 4
	if len(code) > 0 && code[0] == Return[0] {
		return true
	}
	return len(code) >= 3 && code[0]&0xf8 == rexW && (code[1] == jumpNear || code[1] == group5 && code[2]>>3&7 == jumpDigit)
}

// The features of the processor that code needs, by the names that images hold.
const (
	V3       = "x86-64-v3"
	V2       = "x86-64-v2"
	FSGSBase = "fsgsbase"
)
