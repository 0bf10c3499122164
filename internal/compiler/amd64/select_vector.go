package amd64

import "github.com/pithwasm/pith/internal/compiler/ir"

// vector selects a SIMD instruction.
func (s *selector) vector(in *ir.Inst) vreg {
	panic("no selection for " + in.VectorOp().String())
}

// vectorCondition sets the flags for a SIMD instruction whose result is only tested, and returns the
// condition code that holds if the result is not zero. It reports whether it could.
func (s *selector) vectorCondition(_ *ir.Inst) (condition, bool) {
	return 0, false
}

// storeLane selects a store of v as one instruction, if v is only a lane of a vector.
func (s *selector) storeLane(_ *ir.Inst, _ ir.Value, _ uint8) bool {
	return false
}
