package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
)

// buffer encodes instructions.
type buffer struct {
	emit.Buffer
	variant lower.Variant
}

type label = emit.Label

const shortJump = 2

var encoding = emit.Encoding{
	Jumps: [4]emit.JumpSize{
		0:                            {Short: shortJump, Long: 6, Min: math.MinInt8, Max: math.MaxInt8},
		emit.Always / emit.JumpClass: {Short: shortJump, Long: 5, Min: math.MinInt8, Max: math.MaxInt8},
	},
	WriteJumps: writeJumps,
	Pad:        pad,
	Tables:     emit.TableFormat{Unit: 1, Reach: math.MaxInt32},
}

func writeJumps(code []byte, jumps []emit.Jump) {
	for _, j := range jumps {
		switch gap := code[j.At:][:j.Size]; {
		case j.Size == shortJump && j.Cond == always:
			gap[0], gap[1] = 0xeb, byte(j.Distance)
		case j.Size == shortJump:
			gap[0], gap[1] = 0x70|byte(j.Cond), byte(j.Distance)
		case j.Cond == always:
			gap[0] = 0xe9
			binary.LittleEndian.PutUint32(gap[1:], uint32(j.Distance))
		default:
			gap[0], gap[1] = 0x0f, 0x80|byte(j.Cond)
			binary.LittleEndian.PutUint32(gap[2:], uint32(j.Distance))
		}
	}
}

// nops has, by length, the forms that both makers recommend.
var nops = [...]string{
	"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

func pad(gap []byte) {
	for len(gap) > 0 {
		gap = gap[copy(gap, nops[min(len(gap), len(nops)-1)]):]
	}
}

// Call encodes a call to something that the linker places.
func (b *buffer) Call(t link.Symbol) {
	b.bytes(0xe8)
	b.refer(t, 0)
}

// jumpOut encodes a jump to something that the linker places.
func (b *buffer) jumpOut(t link.Symbol) {
	b.bytes(0xe9)
	b.refer(t, 0)
}

// TailCall is like jumpOut, for a jump that follows the tear-down of a frame: see package abi.
func (b *buffer) TailCall(t link.Symbol) {
	b.legacyPrefixes(wide, 0, false)
	b.jumpOut(t)
}

// Trap encodes the instruction that raises t.
func (b *buffer) Trap(t abi.Trap) { b.Code = x86.AppendTrap(b.Code, t) }
