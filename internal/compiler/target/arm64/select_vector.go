package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
)

// vector selects a SIMD instruction.
func (s *selector) vector(in *ir.Inst) vreg {
	panic("no selection for " + in.VectorOp().String())
}

// loadVector makes a constant in a vector register, and may change x16.
func (b *buffer) loadVector(r reg, bytes ir.Vector) {
	if bytes == (ir.Vector{}) {
		b.op2(opZeroVector, r, 0)
	} else {
		b.loadPooled(r, link.Constant{Bytes: bytes, Size: 16})
	}
}
