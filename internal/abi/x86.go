package abi

// The x86-64 target.
//
// Code needs x86-64-v3 and the FSGSBASE instructions. The context register is r15, the reference
// register r11 and the frame pointer rbp. The GS segment base belongs to compiled code, which sets
// it on entry and after each public call; the runtime only saves and restores it around a
// park. The direction flag is always clear, and MXCSR has its default controls.
//
// A frame is set up by X86FrameSetup, before anything else. It is torn down by "leave" or
// "pop rbp", followed at once by "ret" or by a tail call's jump, which alone among jumps has a REX.W
// prefix. So the frame pointer is the caller's at the first two instructions of X86FrameSetup and
// at those exits, and the function's own everywhere else.
//
// A function makes the frame of a switch itself, with other bytes than X86FrameSetup, and tears it down
// too. At X86SwitchJump and X86SwitchLeave the frame pointer is that frame's, and points to its own.
//
// At a Fiber.PC, rdi holds the address of the fiber, edx the number of the handler and eax its
// continuation. No other register but the frame pointer and the context register means anything.
//
// "ud2" is TrapUnreachable, and "ud1" with a ModRM byte of 0xC0+k is the trap numbered k. The
// divisor of a "div" or "idiv" is always a register: a fault there is TrapDivideByZero if that
// register is zero at the instruction's width, and TrapIntegerOverflow otherwise.
const (
	// X86Context and X86Reference are register numbers, as instructions encode them.
	X86Context   = 15
	X86Reference = 11

	// X86FrameSetup is "push rbp; mov rbp, rsp".
	X86FrameSetup = "\x55\x48\x89\xe5"
	// X86CallSize is the length of the call to a Fragment.
	X86CallSize = 5
	// X86Return is "ret".
	X86Return = "\xc3"
	// X86FiberMark is at the return address in a fiber's base, and at no other in an adapter. It is a "nop".
	X86FiberMark = "\x66\x90"
	// X86SwitchJump starts the jump to an adapter that switches stacks. It is "jmp" with an empty REX prefix.
	X86SwitchJump = "\x40\xe9"
	// X86SwitchLeave is at its return address. It is "leave" with that prefix.
	X86SwitchLeave = "\x40\xc9"
	// X86PrologueMark is at the return address of a call that a function makes before it has filled
	// in its record, and at no other. It is a "nop".
	X86PrologueMark = "\x0f\x1f\xc0"
)

// AppendX86Trap appends the instruction that raises t.
func AppendX86Trap(code []byte, t Trap) []byte {
	if t == TrapUnreachable {
		return append(code, 0x0f, 0x0b)
	}
	return append(code, 0x0f, 0xb9, 0xc0+byte(t))
}

// DecodeX86Trap returns the trap that the instruction at the start of code raises on purpose.
func DecodeX86Trap(code []byte) (Trap, bool) {
	switch {
	case len(code) >= 2 && code[0] == 0x0f && code[1] == 0x0b:
		return TrapUnreachable, true
	case len(code) >= 3 && code[0] == 0x0f && code[1] == 0xb9 && code[2]-0xc0 < byte(NumTraps):
		return Trap(code[2] - 0xc0), true
	}
	return 0, false
}

// IsX86Switch reports whether the instruction at the start of code is one of the two at which a
// function has the frame pointer of its switch.
func IsX86Switch(code []byte) bool {
	return len(code) >= 2 && (string(code[:2]) == X86SwitchJump || string(code[:2]) == X86SwitchLeave)
}

// IsX86Exit reports whether the instruction at the start of code is a return or a tail call's jump.
func IsX86Exit(code []byte) bool {
	const rexW, jumpNear, group5, jumpDigit = 0x48, 0xe9, 0xff, 4
	if len(code) > 0 && code[0] == X86Return[0] {
		return true
	}
	return len(code) >= 3 && code[0]&0xf8 == rexW && (code[1] == jumpNear || code[1] == group5 && code[2]>>3&7 == jumpDigit)
}
