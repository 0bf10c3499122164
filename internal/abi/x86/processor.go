package x86

import (
	"bytes"

	"github.com/pithwasm/pith/internal/abi"
)

// Processor describes the target.
var Processor = abi.Processor{
	Machine:       62, // EM_X86_64
	MaxPageSize:   4 << 10,
	CPUs:          []abi.CPU{V3, V2},
	GuardFeatures: []string{FSGSBase},
	FrameSetup:    FrameSetup,
	PushSize:      1,
	Exits:         exits,
	Unlink:        func(code []byte) { clear(code[:4]) },
	CallPushes:    true,
	// System V x86-64 ABI, "DWARF Register Number Mapping".
	DWARF: abi.DWARFRegisters{
		SP: 7, FP: 6, ReturnAddress: 16,
		General: []uint8{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
	},
}

// exits finds only a return at the end, since any other takes a disassembler.
func exits(adapter []byte) []abi.Exit {
	if !bytes.HasSuffix(adapter, []byte(Return)) {
		return nil
	}
	return []abi.Exit{{Start: uint32(len(adapter) - len(Return)), End: uint32(len(adapter))}}
}
