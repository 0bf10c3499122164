package speculation

import (
	"bytes"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

func TestAJumpTableReachesOnlyTheFirstCase(t *testing.T) { jumpTable.reachesOnlyTheFirst(t) }

// leadsTo reports whether explicit code goes straight to the stub of a trap.
func leadsTo(code []byte, at int, trap abi.Trap) bool {
	for jumped := false; ; {
		in, _ := x86asm.Decode(code[at:], 64)
		at += in.Len
		to, isJump := in.Args[0].(x86asm.Rel)
		raised, isNumber := in.Args[1].(x86asm.Imm)
		switch {
		case isJump && (in.Op == x86asm.JMP || in.Op == x86asm.CALL):
			at, jumped = at+int(to), true
		case !jumped || in.Op != x86asm.LEA:
			return jumped && in.Op == x86asm.MOV && isNumber && abi.Raised(raised).Trap() == trap
		}
	}
}

func mispredict(code []byte, start, end int) {
	const nop, shortJump = 0x90, 0xeb
	raises := func(at int, trap abi.Trap) bool {
		return bytes.HasPrefix(code[at:], x86.AppendTrap(nil, trap)) || leadsTo(code, at, trap)
	}
	for at := start; at < end; {
		in, err := x86asm.Decode(code[at:], 64)
		if err != nil {
			in.Len = 1
		}
		next := at + in.Len
		switch to, isJump := in.Args[0].(x86asm.Rel); {
		case !isJump:
		case in.Op == x86asm.JAE, (in.Op == x86asm.JA || in.Op == x86asm.JB) && raises(next+int(to), abi.TrapMemoryBounds):
			copy(code[at:], bytes.Repeat([]byte{nop}, in.Len))
		case in.Op == x86asm.JB && raises(next, abi.TrapUnreachable):
			code[at] = shortJump
		}
		at = next
	}
}
