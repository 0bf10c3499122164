package lower

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// This file says which instructions a root may absorb, so that they need no code of their own.

// Inst returns the instruction that defines v.
func (s *Selector) Inst(v ir.Value) *ir.Inst { return &s.Source.Insts[v] }

// TypeOf returns the type of v.
func (s *Selector) TypeOf(v ir.Value) ir.Type { return s.Source.Insts[v].Type }

// Near reports whether v is in the root's block, with no call between them. Only then is computing
// it at the root sure not to keep its operands alive for long.
func (s *Selector) Near(v ir.Value) bool { return s.values[v].calls == s.values[s.Root].calls }

// MayCompareAgain reports whether v is a comparison that the root can make for itself. If it is not near, it must be of an
// integer with a constant, so that keeping the one takes no more registers than keeping the result.
func (s *Selector) MayCompareAgain(v ir.Value) bool {
	in := s.Inst(v)
	if in.Op != ir.OpCompare || s.Near(v) {
		return in.Op == ir.OpCompare
	}
	c, isConstant := s.Source.IntConst(in.Args[1])
	return isConstant && c == int64(int8(c)) && !s.Source.Crowded && !s.Source.Racy
}

// OnlyHere reports whether v is an op that the root may absorb, being its only user and near.
func (s *Selector) OnlyHere(v ir.Value, op ir.Op) bool {
	return s.Inst(v).Op == op && s.values[v].uses == 1 && s.Near(v)
}

// LoadSize returns how many bytes v loads if the root can load them instead, and otherwise zero.
// The root must be about to use v in its first instruction that has an effect. No write may come
// between the two, and if the load can trap, no other access either.
func (s *Selector) LoadSize(v ir.Value) uint8 {
	in, load, root := s.Inst(v), &s.values[v], &s.values[s.Root]
	switch {
	case s.values[v].uses != 1, load.vreg != regalloc.NoVReg: // its one user may itself have been absorbed by many
		return 0
	case load.writes != root.writes, in.CanTrap() && load.accesses+1 != root.accesses:
		return 0
	case in.IsAtomic(), s.Source.Racy && !s.onlyForRoot(v):
		return 0
	case in.Op == ir.OpLoad:
		return in.Aux
	case in.Op == ir.OpLoadContext, in.Op == ir.OpLoadNative, in.Op == ir.OpLoadCell:
		return in.Type.Size()
	}
	return 0
}

// onlyForRoot reports whether nothing but the root depends on v. Otherwise an absorbed load might be made twice.
// A value with one user can still be wanted in a register, by those that have absorbed that user.
func (s *Selector) onlyForRoot(v ir.Value) bool {
	const deepestPattern = 8
	for range deepestPattern {
		if s.values[v].uses != 1 || s.values[v].vreg != regalloc.NoVReg {
			break
		}
		v = s.users[v]
		if v == s.Root {
			return true
		}
	}
	return false
}

func (s *Selector) findUsers() {
	f := s.Source
	s.users = scratch.Zeroed(s.users, len(f.Insts))
	for _, b := range s.l.Order {
		for _, v := range f.Blocks[b].Insts {
			for _, arg := range f.Args(v) {
				s.users[arg] = v
			}
		}
	}
}

// IsWholeLoad reports whether the root can read v straight from memory.
func (s *Selector) IsWholeLoad(v ir.Value) bool { return s.LoadSize(v) == s.TypeOf(v).Size() }

// LoadLast orders two operands that commute so that a load comes second, where it can be absorbed.
func (s *Selector) LoadLast(x, y ir.Value) (first, second ir.Value) {
	if s.IsWholeLoad(x) && !s.IsWholeLoad(y) && s.Inst(y).Op != ir.OpConst {
		return y, x
	}
	return x, y
}

// Uses returns how many operands v is.
func (s *Selector) Uses(v ir.Value) int32 { return s.values[v].uses }

// OnlyAddresses reports whether all that use v are accesses whose whole address it is.
func (s *Selector) OnlyAddresses(v ir.Value) bool { return s.values[v].addressUses == s.values[v].uses }

// OnlyTerms reports whether v has one user, or all are additions that are near it.
func (s *Selector) OnlyTerms(v ir.Value) bool {
	return s.values[v].uses == 1 || s.values[v].termUses == s.values[v].uses
}

// Absorb notes that the root makes a load that LoadSize has approved, and returns it.
func (s *Selector) Absorb(v ir.Value) *ir.Inst {
	s.values[v].absorbed = true
	return s.Inst(v)
}
