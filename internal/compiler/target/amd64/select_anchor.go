package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// An access to a constant address takes four bytes more than one by a register and a short displacement. So those that are
// near each other, in memory and in the code, share an anchor: a register with an address among theirs.
type anchor struct {
	base    vreg
	address int64
	// left is how many of the accesses that it was made for have yet to be selected, and root the last of them.
	left int
	root ir.Value
}

// anchorWindow is how many instructions before an access are searched for others.
const anchorWindow = 24

// constantAddress returns the address of an access to the primary region, if that is a constant that a displacement can hold.
func (s *selector) constantAddress(access *ir.Inst) (n int64, ok bool) {
	if !access.IsAccess() || access.Region() != s.Source.Primary {
		return 0, false
	}
	c, ok := s.Source.IntConst(access.Args[0])
	n = int64(uint32(c)) + int64(access.Offset())
	return n, ok && n <= math.MaxInt32
}

// anchored returns the operand for the constant address n.
func (s *selector) anchored(n int64) address {
	a := &s.anchor
	if a.left == 0 || !s.Near(a.root) {
		s.findAnchor(n)
	}
	if a.left == 0 || !fitsInt8(n-a.address) {
		return address{space: inLinear, disp: int32(n)}
	}
	a.left--
	return address{space: inLinear, base: a.base, disp: int32(n - a.address)}
}

func (s *selector) findAnchor(n int64) {
	const saved, cost = 4, 6
	s.anchor = anchor{base: regalloc.NoVReg, address: n, root: s.Root}
	count, earlier := 0, s.Earlier()
	for i := len(earlier) - 1; i >= max(len(earlier)-anchorWindow, 0) && s.Near(earlier[i]); i-- {
		if other, ok := s.constantAddress(s.Inst(earlier[i])); ok && fitsInt8(other-n) {
			count++
		}
	}
	if float32(saved*count-cost) > s.Price() && !s.convention.Explicit {
		s.anchor.base, s.anchor.left = s.Scalar(ir.I32, uint64(n)), count
	}
}
