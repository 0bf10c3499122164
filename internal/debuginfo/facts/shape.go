package facts

import (
	"hash/fnv"
	"math/bits"

	"github.com/pithwasm/pith/internal/wasm"
)

// Shape is a hash of a function's signature, locals and instructions. It leaves out the values of
// constants, the offsets of loads and stores, and all of a callee but its signature. No index of a
// function or its type goes into it, so shapes can be compared between modules.
//
// It is taken from the wasm because in machine code a constant's value changes the instructions.
type Shape uint64

// With returns the shape of s followed by v.
func (s Shape) With(v uint64) Shape {
	const goldenRatio = 0x9e3779b97f4a7c15
	return Shape(bits.RotateLeft64((uint64(s)^v)*goldenRatio, 29) + 1)
}

type shaper struct {
	module *wasm.Module
	types  []uint64
	reader wasm.Reader
}

func newShaper(m *wasm.Module, types []string) *shaper {
	s := &shaper{module: m, types: make([]uint64, len(types))}
	for i, text := range types {
		h := fnv.New64a()
		h.Write([]byte(text))
		s.types[i] = h.Sum64()
	}
	return s
}

func (s *shaper) shape(f wasm.FuncIndex) Shape {
	m, r := s.module, &s.reader
	shape := Shape(s.types[m.Funcs[f]])
	if r.ResetBody(m, f) != nil {
		return shape
	}
	for _, run := range r.Locals {
		shape = shape.With(uint64(run.Count)<<8 | uint64(run.Type.Kind))
	}
	for r.More() {
		in, err := r.Next()
		if err != nil {
			break
		}
		operand := uint64(in.Index) | uint64(in.Index2)<<32
		switch in.Op {
		case wasm.OpCall, wasm.OpReturnCall, wasm.OpRefFunc:
			operand = s.types[m.Funcs[in.Index]]
		case wasm.OpCallIndirect, wasm.OpReturnCallIndirect:
			operand = s.types[in.Index] + uint64(in.Index2)
		case wasm.OpCallRef, wasm.OpReturnCallRef:
			operand = s.types[in.Index]
		case wasm.OpBlock, wasm.OpLoop, wasm.OpIf:
			operand = uint64(in.Block.Result.Kind)
			if in.Block.HasIndex {
				operand = s.types[in.Block.Index]
			}
		case wasm.OpRefTest, wasm.OpRefTestNull, wasm.OpRefCast, wasm.OpRefCastNull, wasm.OpBrOnCast, wasm.OpBrOnCastFail:
			shape = shape.With(uint64(in.Type.Heap))
		case wasm.OpTryTable:
			for _, c := range in.Catches {
				shape = shape.With(uint64(c.Tag)<<32 | uint64(c.Label))
			}
		case wasm.OpBrTable:
			for _, label := range in.Targets {
				shape = shape.With(uint64(label))
			}
		}
		shape = shape.With(operand ^ uint64(in.Op)<<48 ^ uint64(in.Lane)<<24)
	}
	return shape
}
