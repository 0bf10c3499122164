package lower

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// Around returns the root with so many instructions on each side, as far as its block goes.
func (s *Selector) Around(reach int) []ir.Value {
	return s.block[max(s.waiting-reach, 0):min(s.waiting+1+reach, len(s.block))]
}

// EffectBefore returns the last instruction before v that is not pure, if both are just before the root. Otherwise it returns ir.None.
func (s *Selector) EffectBefore(v ir.Value) ir.Value {
	const reach = 8
	near := s.Earlier()[max(s.waiting-reach, 0):]
	for _, other := range slices.Backward(near[:max(slices.Index(near, v), 0)]) {
		if in := s.Inst(other); !in.IsPure() || in.CanTrap() {
			return other
		}
	}
	return ir.None
}
