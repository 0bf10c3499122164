package amd64

import (
	"bytes"
	"testing"

	"golang.org/x/arch/x86/x86asm"
	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/compiler/emit"
)

// leg is a label, a jump to the label of some leg, and then some bytes of other code.
type leg struct {
	cc      condition
	to, gap int
}

// assemble checks that every jump arrives, and returns them as decoded.
func assemble(t rapid.TB, legs []leg) []x86asm.Inst {
	const nop = 0x90
	var b buffer
	for range legs {
		b.NewLabel()
	}
	for i, l := range legs {
		b.Bind(label(i))
		b.Jump(l.cc, label(l.to))
		b.bytes(bytes.Repeat([]byte{nop}, l.gap)...)
	}
	code, at := b.Finish(&encoding).Bytes, 0
	jumps, starts := make([]x86asm.Inst, len(legs)), make([]int, len(legs))
	for i, l := range legs {
		jumps[i], starts[i] = decode(t, code[at:]), at
		at += jumps[i].Len + l.gap
		if offset := b.LabelOffset(label(i)); int(offset) != starts[i] {
			t.Fatalf("label %d is said to be at %d, but is at %d", i, offset, starts[i])
		}
	}
	if at != len(code) {
		t.Fatalf("the code has %d bytes, want %d", len(code), at)
	}
	for i, l := range legs {
		op := map[condition]x86asm.Op{always: x86asm.JMP, ccNE: x86asm.JNE, ccG: x86asm.JG}[l.cc]
		if want := x86asm.Rel(starts[l.to] - starts[i] - jumps[i].Len); jumps[i].Op != op || jumps[i].Args[0] != want {
			t.Fatalf("jump %d is %v, want %v %v", i, jumps[i], op, want)
		}
	}
	return jumps
}

func TestJumpsArriveAndAreShortIfTheyCanBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// With so few jumps, relaxation ends before it needs a margin.
		legs := make([]leg, rapid.IntRange(1, emit.MaxRelaxations-1).Draw(t, "jumps"))
		for i := range legs {
			legs[i] = leg{
				rapid.SampledFrom([]condition{always, ccNE, ccG}).Draw(t, "condition"),
				rapid.IntRange(0, len(legs)-1).Draw(t, "target"),
				rapid.IntRange(0, 130).Draw(t, "gap"),
			}
		}
		for i, jump := range assemble(t, legs) {
			reach := int64(jump.Args[0].(x86asm.Rel))
			if reach < 0 {
				reach += int64(jump.Len - shortJump)
			}
			if jump.Len > shortJump && fitsInt8(reach) {
				t.Fatalf("jump %d, %v, is long", i, jump)
			}
		}
	})
}

func TestTheReachOfAShortJump(t *testing.T) {
	for gap, want := range map[int]int{127: 2, 128: 6} {
		if got := assemble(t, []leg{{ccG, 1, gap}, {always, 1, 0}})[0].Len; got != want {
			t.Errorf("over %d bytes: %d bytes, want %d", gap, got, want)
		}
	}
	for gap, want := range map[int]int{124: 2, 125: 5} {
		if got := assemble(t, []leg{{ccG, 0, gap}, {always, 0, 0}})[1].Len; got != want {
			t.Errorf("back over %d bytes: %d bytes, want %d", gap+2*shortJump, got, want)
		}
	}
}

// Each jump just reaches over the next, so that the last one's growth runs down the chain.
func TestJumpsThatPushEachOtherOutOfReach(t *testing.T) {
	legs := make([]leg, 10*emit.MaxRelaxations)
	for i := range legs {
		legs[i] = leg{ccNE, i + 2, 62}
	}
	legs[len(legs)-2].to, legs[len(legs)-1].to = 0, 0
	if first := assemble(t, legs)[0]; first.Len == shortJump {
		t.Errorf("the first jump, %v, did not have to grow", first)
	}
}
