package abi

import "bytes"

// CPU is a level of a processor's instruction set, by the name that users give and images hold.
type CPU string

// Processor describes a target to the code that writes and reads images and debug files, on any host.
type Processor struct {
	// Machine is its number in an ELF header.
	Machine uint16
	// MaxPageSize is the largest that a system's smallest pages can be.
	MaxPageSize uint64
	// CPUs lists the levels of its instruction set that code can be for, from the highest, which is the default.
	CPUs []CPU
	// GuardFeatures names what guarded code needs of it besides.
	GuardFeatures []string
	// FrameSetup begins every function, and an adapter unless that is entered with its frame made. Its first
	// PushSize bytes push the [FrameRecord], and the rest set the frame pointer.
	FrameSetup string
	PushSize   uint32
	// Exits returns the parts of an adapter's code that run after it has torn its frame down.
	Exits func(adapter []byte) []Exit
	// Unlink clears the address that the linker put at the start of code, which has at least four bytes.
	Unlink func(code []byte)
	// Veneer is the bytes of one that has no target yet, or empty if every call reaches all of an image.
	Veneer string
	// CallPushes is set if a call leaves its return address on the stack, and not in a register.
	CallPushes bool
	DWARF      DWARFRegisters
}

// IsVeneer reports whether code starts with a veneer.
func (p *Processor) IsVeneer(code []byte) bool {
	if p.Veneer == "" || len(code) < len(p.Veneer) {
		return false
	}
	code = bytes.Clone(code[:len(p.Veneer)])
	p.Unlink(code)
	return string(code) == p.Veneer
}

// An Exit is the code from Start up to End, whose last instruction leaves an adapter.
type Exit struct{ Start, End uint32 }

// DWARFRegisters are the numbers by which call frame information knows a target's registers. Those that
// code saves are below 64.
type DWARFRegisters struct {
	SP, FP, ReturnAddress uint8
	// General is indexed by frametable.UnwindStep.Register.
	General []uint8
}

// Instruction is a machine instruction as a target's disassembler shows it.
type Instruction struct {
	Length int
	Text   string
	// Target is the address that it jumps to, calls or refers to, if HasTarget is set. Hidden is set if
	// Text does not show that address.
	Target            uint32
	HasTarget, Hidden bool
}
