package aarch64

import "github.com/pithwasm/pith/internal/abi"

// Processor describes the target.
var Processor = abi.Processor{
	Name:        "arm64",
	Machine:     183, // EM_AARCH64
	MaxPageSize: 64 << 10,
	Baseline:    []string{V8},
	FrameSetup:  FrameSetup,
	PushSize:    InstructionSize,
	Return:      Return,
	// DWARF for the Arm 64-bit Architecture, "DWARF register names".
	DWARF: abi.DWARFRegisters{
		SP: 31, FP: 29, ReturnAddress: 30,
		General: []uint8{
			0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
		},
	},
}
