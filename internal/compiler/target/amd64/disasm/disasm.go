// Package disasm shows x86-64 code. It is apart from the back end, so that a host that compiles does not link it.
package disasm

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

// Decode decodes the instruction at the start of code, which is at the given address. A byte that
// starts none is shown as data.
func Decode(code []byte, address uint32) abi.Instruction {
	inst, ok := decodeX86(code)
	if !ok {
		return abi.Instruction{Length: 1, Text: fmt.Sprintf(".byte %#02x", code[0])}
	}
	out := abi.Instruction{Length: inst.Len, Text: x86asm.IntelSyntax(inst, uint64(address), nil)}
	out.Text = strings.Replace(out.Text, ", ptr [", ", [", 1) // lea has no operand size
	next := address + uint32(inst.Len)
	for _, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Rel:
			out.Target, out.HasTarget = next+uint32(arg), true
		case x86asm.Mem:
			if arg.Base == x86asm.RIP {
				out.Target, out.HasTarget, out.Hidden = next+uint32(arg.Disp), true, true
			}
		}
	}
	if trap, ok := x86.DecodeTrap(code); ok {
		out.Text = fmt.Sprintf("%s (%v)", strings.ToLower(inst.Op.String()), trap)
	}
	return out
}

const (
	prefixGS        = 0x65
	prefixAddress32 = 0x67
	prefixVEX3      = 0xc4
	prefixVEX2      = 0xc5
	// opcodeVzero is vzeroupper and vzeroall, the only VEX instructions without a ModRM byte.
	opcodeVzero = 0x77
)

// decodeX86 mends three faults of x86asm on VEX instructions: it refuses a segment or address-size
// prefix before one, takes a rip-relative address for an absolute one, and always expects a ModRM
// byte.
func decodeX86(code []byte) (x86asm.Inst, bool) {
	rest := bytes.TrimLeft(code, string([]byte{prefixGS, prefixAddress32}))
	if len(rest) == 0 || rest[0] != prefixVEX2 && rest[0] != prefixVEX3 {
		inst, err := x86asm.Decode(code, 64)
		return inst, err == nil && inst.Op != 0
	}
	prefixes := code[:len(code)-len(rest)]
	opcodeAt, inFirstMap := 2, true
	if rest[0] == prefixVEX3 {
		opcodeAt, inFirstMap = 3, len(rest) > 1 && rest[1]&0x1f == 1
	}
	if len(rest) <= opcodeAt {
		return x86asm.Inst{}, false
	}
	if inFirstMap && rest[opcodeAt] == opcodeVzero {
		rest = rest[:opcodeAt+1]
	}
	inst, err := x86asm.Decode(rest, 64)
	if err != nil {
		return inst, false
	}
	inst.Len += len(prefixes)
	for i, arg := range inst.Args {
		mem, ok := arg.(x86asm.Mem)
		if !ok {
			continue
		}
		if len(rest) <= opcodeAt+1 {
			return inst, false
		}
		if modrm := rest[opcodeAt+1]; modrm&0xc7 == 0x05 {
			mem.Base = x86asm.RIP
		}
		if bytes.IndexByte(prefixes, prefixGS) >= 0 {
			mem.Segment = x86asm.GS
		}
		if bytes.IndexByte(prefixes, prefixAddress32) >= 0 {
			mem.Base, mem.Index = lowHalf(mem.Base), lowHalf(mem.Index)
		}
		inst.Args[i] = mem
	}
	return inst, true
}

func lowHalf(r x86asm.Reg) x86asm.Reg {
	if x86asm.RAX <= r && r <= x86asm.R15 {
		return r - x86asm.RAX + x86asm.EAX
	}
	return r
}
