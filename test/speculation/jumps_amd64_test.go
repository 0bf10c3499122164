package speculation

import (
	"bytes"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

func TestAJumpTableReachesOnlyTheFirstCase(t *testing.T) { jumpTable.reachesOnlyTheFirst(t) }

func mispredict(code []byte, start, end int) {
	const nop, shortJump = 0x90, 0xeb
	raises := func(at int, trap abi.Trap) bool { return bytes.HasPrefix(code[at:], x86.AppendTrap(nil, trap)) }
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
