package aarch64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
)

// Processor describes the target.
var Processor = abi.Processor{
	Machine:     183, // EM_AARCH64
	MaxPageSize: 64 << 10,
	CPUs:        []abi.CPU{V8},
	FrameSetup:  FrameSetup,
	PushSize:    InstructionSize,
	Exits:       exits,
	Unlink:      unlink,
	Veneer:      Veneer,
	// DWARF for the Arm 64-bit Architecture, "DWARF register names".
	DWARF: abi.DWARFRegisters{
		SP: 31, FP: 29, ReturnAddress: 30,
		General: []uint8{
			0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
		},
	},
}

// exits finds each PopFrame that an exit follows. After any other, the frame pointer is again the adapter's own.
func exits(adapter []byte) (list []abi.Exit) {
	var start uint32
	for end := uint32(InstructionSize); int(end) <= len(adapter); end += InstructionSize {
		code := adapter[end-InstructionSize : end]
		switch word := binary.LittleEndian.Uint32(code); {
		case string(code) == PopFrame:
			start = end
		case start != 0 && end-start <= (1+mostBeforeExit)*InstructionSize && (jump.matches(word) || registerJump.matches(word)):
			list, start = append(list, abi.Exit{Start: start, End: end}), 0
		}
	}
	return list
}

// linkedFields are where instructions hold an address, or a part of one.
var linkedFields = [...]struct {
	opcode
	field uint32
	// continues is set if the next instruction has the rest.
	continues bool
}{
	{opcode{0x7c000000, 0x14000000}, 0x03ffffff, false}, // b and bl
	{opcode{0x3b000000, 0x18000000}, 0x00ffffe0, false}, // ldr of a literal
	{opcode{0x9f000000, 0x10000000}, 0x60ffffe0, false}, // adr
	{opcode{0x9f000000, 0x90000000}, 0x60ffffe0, true},  // adrp
	{opcode{0x1f800000, 0x11000000}, 0x003ffc00, false}, // add of a number
	{opcode{0x3b000000, 0x39000000}, 0x003ffc00, false}, // an access with an unsigned offset
}

func unlink(code []byte) {
	word := binary.LittleEndian.Uint32(code)
	for _, f := range linkedFields {
		if !f.matches(word) {
			continue
		}
		binary.LittleEndian.PutUint32(code, word&^f.field)
		if f.continues && len(code) >= 2*InstructionSize {
			unlink(code[InstructionSize:])
		}
	}
}
