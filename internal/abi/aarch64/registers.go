package aarch64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
)

// Registers is all of a stopped guest's state that is not in memory. It implements abi.Stopped.
type Registers struct {
	// General has x0 to x30, and then the stack pointer.
	General [32]uint64
	// Address is that of the instruction, and Flags has NZCV in bits 31 to 28.
	Address, Flags uint64
	Vectors        [32][16]byte
}

const framePointer, linkRegister, stackPointer = 29, 30, 31

// An opcode is the instructions that have the given bits under a mask.
type opcode struct{ mask, bits uint32 }

var (
	// The three instructions of a veneer: "adrp x17, to", "add x17, x17, :lo12:to" and "br x17".
	veneerPage   = opcode{0x9f00001f, 0x90000011}
	veneerOffset = opcode{0xffc003ff, 0x91000231}
	veneerJump   = opcode{0xffffffff, 0xd61f0220}

	// The exits: "b", and "br" or "ret".
	jump         = opcode{0xfc000000, 0x14000000}
	registerJump = opcode{0xffbffc1f, 0xd61f0000}
)

func (o opcode) matches(instruction uint32) bool { return instruction&o.mask == o.bits }

// instruction returns the one that is n after the cursor's, or zero if there is none.
func instruction(at abi.Cursor, n int) uint32 {
	if code := at.From(n * InstructionSize); len(code) >= InstructionSize {
		return binary.LittleEndian.Uint32(code)
	}
	return 0
}

// PC implements abi.Stopped.
func (r *Registers) PC() uint64 { return r.Address }

// Context implements abi.Stopped.
func (r *Registers) Context() uint64 { return r.General[Context] }

// Meter implements abi.Stopped.
func (r *Registers) Meter() int64 { return int64(r.General[Meter]) }

// Veneer implements abi.Stopped.
func (r *Registers) Veneer(at abi.Cursor) (target uint64, ok bool) {
	const pageBits, length = 12, 3
	for done := range length {
		page, offset := instruction(at, -done), instruction(at, 1-done)
		if veneerPage.matches(page) && veneerOffset.matches(offset) && veneerJump.matches(instruction(at, 2-done)) {
			start := r.Address - uint64(done)*InstructionSize
			pages := int64(int32(page<<8)>>13<<2) | int64(page>>29&3) // immhi is signed, and immlo follows it.
			return (start>>pageBits+uint64(pages))<<pageBits | uint64(offset>>10&0xfff), true
		}
	}
	return 0, false
}

// LeaveFragment implements abi.Stopped.
func (r *Registers) LeaveFragment(abi.Stack) { r.Address = r.General[linkRegister] - InstructionSize }

// Frame implements abi.Stopped.
func (r *Registers) Frame(at abi.Cursor, stack abi.Stack) (sp, fp uint64) {
	if at.Has(-InstructionSize, SwitchEnter) || at.Has(0, SwitchLeave) || at.Has(0, SwitchPop) {
		return r.General[framePointer], stack(r.General[framePointer])
	}
	return r.General[stackPointer], r.General[framePointer]
}

// Caller implements abi.Stopped.
func (r *Registers) Caller(kind abi.CodeKind, at abi.Cursor, stack abi.Stack) abi.FrameRecord {
	if kind == abi.LeafStub || at.Has(0, FrameSetup) || at.Has(-InstructionSize, FrameSetup) || isLeaving(at) {
		return abi.FrameRecord{FP: r.General[framePointer], ReturnAddress: r.General[linkRegister]}
	}
	_, own := r.Frame(at, stack)
	return abi.FrameRecord{FP: stack(own), ReturnAddress: stack(own + 8)}
}

// mostBeforeExit is how many instructions can come between a PopFrame and its exit.
const mostBeforeExit = 2

// isLeaving reports whether the instruction is after a PopFrame, and not after the exit that follows that.
func isLeaving(at abi.Cursor) bool {
	for back := 1; back <= 1+mostBeforeExit; back++ {
		if at.Has(-back*InstructionSize, PopFrame) {
			return true
		}
		if earlier := instruction(at, -back); jump.matches(earlier) || registerJump.matches(earlier) {
			break
		}
	}
	return false
}

// Trap implements abi.Stopped.
func (r *Registers) Trap(fault abi.Fault, at abi.Cursor) (abi.Trap, bool) {
	if fault != abi.IllegalInstruction {
		return 0, false
	}
	return DecodeTrap(at.From(0))
}
