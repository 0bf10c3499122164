package compiler

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

// code is part of a function's body, in the binary format.
type code []byte

var (
	block   = code{0x02, 0x40}
	loop    = code{0x03, 0x40}
	ifThen  = code{0x04, 0x40}
	end     = code{0x0b}
	i32Add  = code{0x6a}
	i32Xor  = code{0x73}
	i32Load = code{0x28, 0, 0}
	i32Save = code{0x36, 0, 0}
)

func indexed(op byte, i int) code { return binary.AppendUvarint(code{op}, uint64(i)) }

func br(depth int) code   { return indexed(0x0c, depth) }
func brIf(depth int) code { return indexed(0x0d, depth) }
func call(f int) code     { return indexed(0x10, f) }
func get(local int) code  { return indexed(0x20, local) }
func set(local int) code  { return indexed(0x21, local) }

// i32Const takes a number below 2^27.
func i32Const(n int) code {
	return code{0x41, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}
}

// brTable has n targets and a default, at the depths that target gives.
func brTable(n int, target func(i int) int) code {
	table := indexed(0x0e, n)
	for i := range n + 1 {
		table = binary.AppendUvarint(table, uint64(target(i)))
	}
	return table
}

func seq(parts ...code) code { return slices.Concat(parts...) }

func times(n int, part func(i int) code) (all code) {
	for i := range n {
		all = append(all, part(i)...)
	}
	return all
}

// function has the type [i32] -> [i32], and i32 locals after its parameter. It returns local 0.
type function struct {
	locals int
	body   code
}

// moduleOf returns a module with a memory, which exports the last of its functions.
func moduleOf(t testing.TB, funcs ...function) *wasm.Module {
	t.Helper()
	sized := func(c code) code { return append(binary.AppendUvarint(nil, uint64(len(c))), c...) }
	count := binary.AppendUvarint(nil, uint64(len(funcs)))
	bodies := times(len(funcs), func(i int) code {
		return sized(seq(indexed(1, funcs[i].locals), code{0x7f}, funcs[i].body, get(0), end))
	})
	m, err := wasm.Decode(seq(
		code("\x00asm\x01\x00\x00\x00"),
		code{1}, sized(code{1, 0x60, 1, 0x7f, 1, 0x7f}),
		code{3}, sized(seq(count, make(code, len(funcs)))),
		code{5}, sized(code{1, 0, 1}),
		code{7}, sized(seq(code{1, 1, 'f'}, indexed(0, len(funcs)-1))),
		code{10}, sized(seq(count, bodies)),
	))
	if err != nil {
		t.Fatal(err)
	}
	return m
}
