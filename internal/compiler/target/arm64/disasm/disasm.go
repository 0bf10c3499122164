// Package disasm shows arm64 code. It is apart from the back end, so that a host that compiles does not link it.
package disasm

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// Decode decodes the instruction at the start of code, which is at the given address. What is none is
// shown as data.
func Decode(code []byte, address uint32) abi.Instruction {
	if len(code) < aarch64.InstructionSize {
		return abi.Instruction{Length: 1, Text: fmt.Sprintf(".byte %#02x", code[0])}
	}
	out, word := abi.Instruction{Length: aarch64.InstructionSize}, binary.LittleEndian.Uint32(code)
	if word <= math.MaxUint16 { // which arm64asm does not know
		out.Text = fmt.Sprintf("udf #%#x", word)
		if trap, ok := aarch64.DecodeTrap(code); ok {
			out.Text += fmt.Sprintf(" (%v)", trap)
		}
		return out
	}
	inst, err := arm64asm.Decode(code)
	if err != nil {
		out.Text = fmt.Sprintf(".inst %#08x", word)
		return out
	}
	out.Text = strings.TrimSpace(arm64asm.GNUSyntax(inst))
	for _, arg := range inst.Args {
		distance, ok := arg.(arm64asm.PCRel)
		if !ok {
			continue
		}
		shown := address + uint32(distance)
		out.Target, out.HasTarget = shown, true
		if inst.Op == arm64asm.ADRP {
			shown &^= adrpPage - 1
			offset, paired := offsetInPage(code[aarch64.InstructionSize:], word&registerMask)
			out.Target, out.HasTarget, out.Hidden = shown+offset, true, paired
		}
		out.Text = strings.Replace(out.Text, distance.String(), fmt.Sprintf("%#x", shown), 1)
	}
	return out
}

const (
	adrpPage     = 1 << 12
	registerMask = 0x1f
)

// offsetInPage returns what the instruction at the start of code adds to a base register, if it is
// an add or an access with an unsigned offset.
func offsetInPage(code []byte, base uint32) (offset uint32, ok bool) {
	if len(code) < aarch64.InstructionSize {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code)
	immediate := word >> 10 & (adrpPage - 1)
	switch {
	case word>>5&registerMask != base:
		return 0, false
	case word&0xffc00000 == 0x91000000: // add
		return immediate, true
	case word&0xff800000 == 0x3d800000: // an access of 16 bytes
		return immediate << 4, true
	case word&0x3b000000 == 0x39000000: // any other, which has its size in the top bits
		return immediate << (word >> 30), true
	}
	return 0, false
}
