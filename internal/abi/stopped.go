package abi

import "bytes"

// Fault is the way in which an instruction has failed, whatever the system calls it.
type Fault uint8

// The faults.
const (
	// NoFault is for code that something from outside has stopped.
	NoFault Fault = iota
	AccessFault
	IllegalInstruction
	ArithmeticFault
	OtherFault
)

func (f Fault) String() string {
	return [...]string{"no fault", "a forbidden access", "an illegal instruction", "an arithmetic fault", "an unknown fault"}[f]
}

// A FrameRecord is what a frame pointer points to, on every target.
type FrameRecord struct {
	FP, ReturnAddress uint64
}

// Stack reads the word at an address of a stopped guest's stack.
type Stack func(address uint64) uint64

// A Cursor is the place of an instruction in all the code of an image.
type Cursor struct {
	Code   []byte
	Offset uint32
}

// From returns the code from a distance after the instruction's start, or nothing if that is outside the code.
func (c Cursor) From(distance int) []byte {
	if start := int(c.Offset) + distance; 0 <= start && start < len(c.Code) {
		return c.Code[start:]
	}
	return nil
}

// Has reports whether the given instructions are at a distance after the instruction's start.
func (c Cursor) Has(distance int, instructions string) bool {
	return bytes.HasPrefix(c.From(distance), []byte(instructions))
}

// Stopped is a target's registers, of code that was stopped before any one of its instructions. With
// Marks it is all that the runtime knows of a target's code. Each Cursor is at that instruction.
type Stopped interface {
	// PC returns the instruction's address, and Context the context register.
	PC() uint64
	Context() uint64
	// Meter returns the register in which code keeps its count, if it has one.
	Meter() int64
	// Veneer returns where the instruction leads, if it is part of a veneer: a jump that the linker has put
	// between a call and a target out of its reach. For the other methods, the code is then at that target.
	Veneer(at Cursor) (target uint64, ok bool)
	// LeaveFragment makes the registers those at the call of the Fragment that they are in, as far as the
	// other methods can tell.
	LeaveFragment(stack Stack)
	// Frame returns the ends of the code's own frame, if it has one by now.
	Frame(at Cursor, stack Stack) (sp, fp uint64)
	// Caller returns where the code will return to, and the frame pointer of that caller.
	Caller(kind CodeKind, at Cursor, stack Stack) FrameRecord
	// Trap returns the trap that the instruction stands for, given a fault other than AccessFault.
	Trap(fault Fault, at Cursor) (Trap, bool)
}

// Marks are instructions that do nothing, by which a target's code tells a walker about the call before them.
type Marks struct {
	// FiberBase is at the return address in a fiber's base, and at no other in an adapter.
	FiberBase string
	// Prologue is at the return address of a call that a function makes before it has filled in its
	// record, and at no other.
	Prologue string
}
