package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// A processor that mispredicts a bounds check goes on with the bad index for a while, and what it
// reads then leaves traces in the cache (Spectre, variant 1). So the jump of each check that keeps an
// index within its table, or an address within its memory's reservation, is followed by a guard: a
// conditional move on the same flags, which is not predicted, and makes the index zero.

// checkIndex selects an ir.OpCheckIndex.
func (s *selector) checkIndex(in *ir.Inst) vreg {
	t, index, limit := in.Type, s.Low(in.Args[0]), in.Args[1]
	if c, ok := s.smallConst(limit); ok {
		s.onSource(formUpdateImm, opCmp.forInt(t), source{v: index, freedom: regalloc.InSlot}, c)
	} else {
		s.setFlags(opCmp.forInt(t), index, s.rm(limit))
	}
	s.trapIf(ccAE, in.Trap())
	dst := s.twoAddress(formCmov, opCmov.forInt(t), t, index, anywhere(s.Scalar(t, 0)))
	s.last().cc = ccAE
	return dst
}

// guard follows a jump that is taken if cc holds. Code that does go on finds r unchanged, so it may be live.
func (b *buffer) guard(cc condition, size uint8, r reg) {
	b.op(opCmov.sized(size)|opcode(cc), r, b.constant(link.Constant{Size: size}))
}
