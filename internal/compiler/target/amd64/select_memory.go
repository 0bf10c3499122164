package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// maxAddressCopies is how many accesses may each repeat the arithmetic for one address.
const maxAddressCopies = 3

// sum is base + index<<shift + disp, as IR values.
type sum struct {
	base, index ir.Value
	shift       uint8
	disp        int64
}

// matchSum absorbs as much of an addition or a shift as an address can express.
func (s *selector) matchSum(in *ir.Inst) (m sum) {
	if in.Op == ir.OpShl {
		c, _ := s.Source.IntConst(in.Args[1])
		return sum{index: in.Args[0], shift: uint8(c)}
	}
	m.base, m.index = in.Args[0], in.Args[1]
	if c, ok := s.smallConst(m.index); ok {
		m.index, m.disp = ir.None, c
		if inner := s.Inst(m.base); s.OnlyHere(m.base, ir.OpAdd) {
			m.base, m.index = inner.Args[0], inner.Args[1]
		}
	}
	for _, term := range []*ir.Value{&m.base, &m.index} {
		if s.OnlyHere(*term, ir.OpAdd) {
			if c, ok := s.smallConst(s.Inst(*term).Args[1]); ok && fitsInt32(m.disp+c) {
				*term, m.disp = s.Inst(*term).Args[0], m.disp+c
			}
		}
	}
	if !s.isScaled(m.index) && s.isScaled(m.base) {
		m.base, m.index = m.index, m.base
	}
	if s.isScaled(m.index) {
		scaled := s.matchSum(s.Inst(m.index))
		m.index, m.shift = scaled.index, scaled.shift
	}
	return m
}

func (s *selector) isScaled(v ir.Value) bool {
	return s.Inst(v).Op == ir.OpShl && s.OnlyTerms(v) && s.Near(v) && s.scales(s.Inst(v))
}

func (s *selector) scales(shift *ir.Inst) bool {
	c, ok := s.Source.IntConst(shift.Args[1])
	return ok && c >= 1 && c <= 3
}

// smallConst returns the value of v if it is a constant that fits an immediate.
func (s *selector) smallConst(v ir.Value) (int64, bool) {
	c, ok := s.Source.IntConst(v)
	return c, ok && fitsInt32(c)
}

func (s *selector) addressOfSum(sp space, m sum) address {
	a := address{space: sp, shift: m.shift, disp: int32(m.disp)}
	if m.base == ir.None && m.shift == 1 {
		m.base, a.shift = m.index, 0
	}
	if m.base != ir.None {
		a.base = s.Low(m.base)
	}
	if m.index != ir.None {
		a.index = s.Low(m.index)
	}
	return a
}

// linearAddress returns the operand for an access. Arithmetic is absorbed only if there is no static
// offset, because that is added without wrapping.
func (s *selector) linearAddress(access *ir.Inst) address {
	v, offset, native := access.Args[0], int64(access.Offset()), access.Region() != s.Source.Primary
	in := s.Inst(v)
	absorbs := offset == 0 && !s.convention.Explicit && s.OnlyAddresses(v) && s.Uses(v) <= maxAddressCopies
	switch n, isConstant := s.constantAddress(access); {
	case native && in.Op == ir.OpAdd && s.Near(v) && s.Inst(in.Args[1]).Op != ir.OpConst:
		return address{space: absolute, base: s.Reg(in.Args[0]), index: s.Reg(in.Args[1]), disp: int32(offset)}
	case native:
		return address{space: absolute, base: s.Reg(v), disp: int32(offset)}
	case in.Op == ir.OpLocate:
		return address{space: inLinear, base: s.Reg(v), disp: int32(offset - in.Imm)}
	case isConstant:
		return s.anchored(n)
	case !absorbs:
	case s.IsFreeWrap(v):
		return address{space: inLinear32, base: s.Low(v)}
	case in.Op == ir.OpAdd && s.Near(v), in.Op == ir.OpShl && s.Near(v) && s.scales(in):
		return s.addressOfSum(inLinear32, s.matchSum(in))
	case in.Op == ir.OpAdd && s.Inst(in.Args[1]).Op == ir.OpConst:
		return s.addressOfSum(inLinear32, sum{base: in.Args[0], disp: s.Inst(in.Args[1]).Imm})
	}
	return address{space: inLinear, base: s.Reg(v), disp: int32(offset)}
}

// accessed returns the memory that a load or a store touches.
func (s *selector) accessed(in *ir.Inst) source {
	b := source{faults: in.CanTrap(), origin: in.Origin}
	if in.IsAccess() {
		b.address = s.linearAddress(in)
		return b
	}
	switch in.Op {
	case ir.OpLoadContext, ir.OpStoreContext:
		b.address = address{space: inContext, disp: int32(in.Imm)}
	case ir.OpLoadCell, ir.OpStoreCell:
		b.address = address{space: inFrame, disp: -s.Source.Record.Size - int32(in.Imm)}
	default:
		b.address = address{space: absolute, base: s.Reg(in.Args[0]), disp: int32(in.Imm)}
	}
	return b
}

// absorb returns the memory of a load that LoadSize has approved, which then needs no code.
func (s *selector) absorb(v ir.Value) source { return s.accessed(s.Absorb(v)) }

// rm returns v as the r/m operand of an instruction of its own width.
func (s *selector) rm(v ir.Value) source {
	if s.IsWholeLoad(v) {
		return s.absorb(v)
	}
	if _, small := s.smallConst(v); small {
		return register(s.Reg(v))
	}
	return anywhere(s.Low(v))
}

func (s *selector) load(in *ir.Inst) vreg {
	size := in.Type.Size()
	if in.Op == ir.OpLoad {
		size = in.Aux
	}
	return s.unary(loadOpcode(in.Type, size, in.Flags&ir.Signed != 0), in.Type, s.accessed(in))
}
