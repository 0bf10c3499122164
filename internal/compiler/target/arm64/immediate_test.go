package arm64

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"
)

// allMasks returns every mask that logic on 64 bits can hold, by the manual's definition.
func allMasks() map[uint64]bool {
	masks := make(map[uint64]bool)
	for element := 2; element <= 64; element *= 2 {
		for ones := 1; ones < element; ones++ {
			var mask uint64
			for at := 0; at < 64; at += element {
				mask |= (1<<ones - 1) << at
			}
			for rotation := range element {
				masks[bits.RotateLeft64(mask, rotation)] = true
			}
		}
	}
	return masks
}

func TestEveryMaskAndItsNeighbours(t *testing.T) {
	masks := allMasks()
	check := func(op opcode, mask uint64, fits bool, format string) {
		encoded, ok := op.withMask(mask)
		if ok != fits {
			t.Fatalf("%#x: fits is %v", mask, ok)
		}
		if want := fmt.Sprintf(format, mask); ok && textOf(t, func(b *buffer) { b.word(encoded) }) != want {
			t.Fatalf("%#08x is not %q", encoded, want)
		}
	}
	for mask := range masks {
		for bit := range 65 { // The last changes nothing.
			near := mask ^ 1<<bit
			check(opEor|wide, near, masks[near], "eor x0, x0, #%#x")
			check(opAnd, near>>32, masks[near>>32*(1<<32+1)], "and w0, w0, #%#x")
		}
	}
}

func TestEveryFloatImmediate(t *testing.T) {
	for _, size := range []uint8{4, 8} {
		fitting := 0
		for exponent := -8; exponent < 8; exponent++ {
			for fraction := -32; fraction < 32; fraction++ {
				value := math.Ldexp(math.Copysign(1, float64(fraction))+float64(fraction%32)/32, exponent)
				if _, ok := floatImmediate(size, floatBits(size, value)); !ok {
					continue
				}
				fitting++
				want := fmt.Sprintf("fmov %c0, #%.18e", "sd"[size/8], value)
				if got := textOf(t, func(b *buffer) { b.loadFloat(size, v0, floatBits(size, value)) }); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}
		if fitting != 256 {
			t.Errorf("%d floats of %d bytes fit", fitting, size)
		}
	}
}

// made returns the number that a recipe makes, going by the disassembler's text.
func made(t *testing.T, r recipe) (value uint64) {
	for _, op := range r.steps[:r.count] {
		var name, register string
		var imm uint64
		var shift int
		line := textOf(t, func(b *buffer) { b.word(op) })
		_, _ = fmt.Sscanf(line, "%s %s #%v, lsl #%d", &name, &register, &imm, &shift) // Most have no shift.
		switch name {
		case "mov":
			value = imm
		case "movk":
			value = value&^(math.MaxUint16<<shift) | imm<<shift
		default:
			t.Fatalf("a recipe has %q", line)
		}
	}
	return value
}

func TestRecipes(t *testing.T) {
	for value, count := range map[uint64]int{
		0: 1, 0xffff0000: 1, 0xffffffff: 1, 0xffff1234: 1, math.MaxUint64: 1, 0xffff1234ffffffff: 1, 0x0101010101010101: 1, 0x7f7f7f7f: 1,
		0x12345678: 2, 0xffffffff12345678: 2, 0x1234000056780000: 2, 0x123456789abc: 3, 0x123456789abcdef0: 4,
	} {
		if r := recipeFor(value); r.count != count || made(t, r) != value {
			t.Errorf("%#x: %d instructions make %#x", value, r.count, made(t, r))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var value uint64
		for range 4 {
			value = value<<16 | []uint64{0, math.MaxUint16, random.Uint64() >> 48}[random.IntN(3)]
		}
		if got := made(t, recipeFor(value)); got != value {
			t.Fatalf("the recipe for %#x makes %#x", value, got)
		}
	}
}
