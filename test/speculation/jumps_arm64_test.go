package speculation

import (
	"encoding/binary"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// A bad index selects the table's entry for the default, so there is no check to mispredict.
func TestAJumpTableHasNoCheck(t *testing.T) {
	for name, request := range builds {
		img := jumpTable.compile(t, request)
		if got, err := call(t, img, jumpTable.index); err != nil || got != pith.I32(9) {
			t.Errorf("%s: got %v and %v, want the default", name, got, err)
		}
		p, throughTable := img.Program, false
		for at := p.FunctionsStart; at < p.ConstantsStart; at += aarch64.InstructionSize {
			in := must(arm64asm.Decode(p.Code[at:]))
			_, hasCondition := in.Args[0].(arm64asm.Cond)
			if hasCondition || in.Op == arm64asm.CBZ || in.Op == arm64asm.CBNZ || in.Op == arm64asm.TBZ || in.Op == arm64asm.TBNZ {
				t.Errorf("%s: the code has %v", name, in)
			}
			throughTable = throughTable || in.Op == arm64asm.BR
		}
		if !throughTable {
			t.Errorf("%s: the code has no jump table", name)
		}
	}
}

// leadsTo reports whether explicit code goes straight to the stub of a trap.
func leadsTo(code []byte, at int, trap abi.Trap) bool {
	const moveMask, moveLowBits = 0x5fe00000, 0x52800000 // movz or movk, with no shift
	for jumped := false; ; at += aarch64.InstructionSize {
		in, _ := arm64asm.Decode(code[at:])
		to, isJump := in.Args[0].(arm64asm.PCRel)
		raised, isNumber := in.Args[1].(arm64asm.Imm64)
		switch {
		case isJump:
			at, jumped = at+int(to)-aarch64.InstructionSize, true
		case jumped && in.Enc&moveMask == moveLowBits:
			return abi.Raised(in.Enc>>5).Trap() == trap
		case jumped && in.Op == arm64asm.MOV && isNumber && uint8(raised.Imm) != 0:
			return abi.Raised(raised.Imm).Trap() == trap
		case !jumped || in.Op != arm64asm.ADD && in.Op != arm64asm.MOV:
			return false
		}
	}
}

func mispredict(code []byte, start, end int) {
	const nop, higherOrSame, lower, higher, lowerOrSame, greaterOrEqual, always = 0xd503201f, 2, 3, 8, 9, 10, 14
	raises := func(at int, trap abi.Trap) bool {
		raised, ok := aarch64.DecodeTrap(code[at:])
		return ok && raised == trap || leadsTo(code, at, trap)
	}
	for at := start; at < end; at += aarch64.InstructionSize {
		in, _ := arm64asm.Decode(code[at:]) // It does not know the instruction of a trap.
		cond, isJump := in.Args[0].(arm64asm.Cond)
		switch to, _ := in.Args[1].(arm64asm.PCRel); {
		case !isJump:
		case cond.Value == higherOrSame, (cond.Value == higher || cond.Value == greaterOrEqual) && raises(at+int(to), abi.TrapMemoryBounds),
			cond.Value == lowerOrSame && (raises(at+int(to), abi.TrapTableBounds) || raises(at+int(to), abi.TrapUndefinedElement)):
			binary.LittleEndian.PutUint32(code[at:], nop)
		case cond.Value == lower && raises(at+aarch64.InstructionSize, abi.TrapUnreachable):
			binary.LittleEndian.PutUint32(code[at:], in.Enc^lower^always)
		}
	}
}
