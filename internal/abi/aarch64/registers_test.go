package aarch64

import (
	"encoding/binary"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
)

// assemble takes instructions, as numbers or as this package's strings.
func assemble(parts ...any) (code []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			code = append(code, part...)
		case uint32:
			code = binary.LittleEndian.AppendUint32(code, part)
		}
	}
	return code
}

const (
	nop, b, bl, brX16, blrX16 uint32 = 0xd503201f, 0x14000010, 0x94000010, 0xd61f0200, 0xd63f0200
	pushSwitch                uint32 = 0xa9bf43fd // stp x29, x16, [sp, #-16]!
)

func TestCallerAtEachInstruction(t *testing.T) {
	// Each word of the stack holds its address plus 1,000.
	stack := func(address uint64) uint64 { return address + 1000 }
	var r Registers
	r.General[framePointer], r.General[linkRegister] = 16, 7
	letters := map[abi.FrameRecord]byte{
		{FP: 16, ReturnAddress: 7}:      'r', // in the registers
		{FP: 1016, ReturnAddress: 1024}: 'f', // in the frame
		{FP: 2016, ReturnAddress: 2024}: 's', // beyond the frame of a switch
	}
	for name, test := range map[string]struct {
		kind abi.CodeKind
		code []byte
		want string
	}{
		"return":        {abi.Function, assemble(FrameSetup, bl, PopFrame, Return, nop, nop), "rrffrff"},
		"tail call":     {abi.Function, assemble(FrameSetup, PopFrame, nop, b, nop, blrX16, nop), "rrfrrfff"},
		"longest exit":  {abi.Adapter, assemble(FrameSetup, PopFrame, nop, nop, brX16, nop), "rrfrrrf"},
		"shortest exit": {abi.Adapter, assemble(FrameSetup, PopFrame, brX16, nop, nop), "rrfrff"},
		"switch":        {abi.Function, assemble(FrameSetup, pushSwitch, SwitchEnter, b, SwitchLeave, SwitchPop, nop), "rrffsssf"},
		"leaf stub":     {abi.LeafStub, assemble(nop, Return), "rr"},
	} {
		var got []byte
		for offset := 0; offset < len(test.code); offset += InstructionSize {
			got = append(got, letters[r.Caller(test.kind, abi.Cursor{Code: test.code, Offset: uint32(offset)}, stack)])
		}
		if string(got) != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// The instructions are GNU as's, for veneers that start 8 bytes before the end of a page.
func TestAVeneerLeadsToItsTargetFromEachInstruction(t *testing.T) {
	const start, brX17 = 0x7f00_0000_0ff8, uint32(0xd61f0220)
	for _, test := range []struct {
		adrp, add uint32
		target    uint64
	}{
		{0x90000011, 0x91001231, 0x7f00_0000_0004},
		{0xf0091a31, 0x913ff231, 0x7f00_1234_7ffc},
		{0xb0f6e5d1, 0x91048231, 0x7eff_edcb_9120},
	} {
		code := assemble(nop, test.adrp, test.add, brX17, nop)
		for i := range uint32(5) {
			r := Registers{Address: start - InstructionSize + uint64(i)*InstructionSize}
			target, ok := r.Veneer(abi.Cursor{Code: code, Offset: i * InstructionSize})
			if ok != (1 <= i && i <= 3) || ok && target != test.target {
				t.Errorf("at instruction %d: %#x, %v; the target is %#x", i, target, ok, test.target)
			}
		}
	}
}
