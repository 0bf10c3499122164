package simd

import (
	"encoding/binary"
	"math"
	"testing"
)

// nearlyImmediate returns half of a vector that an instruction or two may be able to make.
func (g *generator) nearlyImmediate() uint64 {
	const eachWord, eachHalfword = 1<<32 + 1, 0x0001000100010001
	b := pick(g.Rand, 0x80, 0xff, g.Uint64N(256), g.Uint64N(256))
	float := math.Ldexp(float64(16+b%16)/16, g.IntN(10)-4) * pick(g.Rand, 1.0, -1)
	var bytes uint64
	for i := range 8 {
		bytes |= b >> i & 1 * 0xff << (8 * i)
	}
	word := b << (8 * g.IntN(4))
	half := pick(g.Rand, word*eachWord, (word|g.Uint64N(256)<<(8*g.IntN(4)))*eachWord, b<<(8*g.IntN(2))*eachHalfword,
		g.Uint64N(1<<16)*eachHalfword, b*0x0101*eachHalfword, (b<<8|0xff)*eachWord, (b<<16|0xffff)*eachWord, bytes,
		uint64(math.Float32bits(float32(float)))*eachWord, math.Float64bits(float), g.Uint64N(1<<16)<<(16*g.IntN(4)))
	return half ^ pick[uint64](g.Rand, 0, 0, 0, math.MaxUint64, math.MaxUint64, 1<<63, 1<<g.IntN(64))
}

func TestConstants(t *testing.T) {
	g := newGenerator(8)
	var bodies []string
	for range 300 {
		var statements string
		for i := range 8 {
			low := g.nearlyImmediate()
			high := pick(g.Rand, low, low, low, low, 0, g.nearlyImmediate())
			c := constant([16]byte(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high)))
			statements += output("v128", 32*i, c) +
				output("v128", 32*i+16, "(v128."+pick(g.Rand, "and", "andnot", "or")+" "+pick(g.Rand, c+input(16*i), input(16*i)+c)+")")
		}
		bodies = append(bodies, g.function(pick(g.Rand, statements, twice(statements))))
	}
	compare(t, g.Rand, bodies)
}
