package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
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
		c, _ := s.f.IntConst(in.Args[1])
		return sum{index: in.Args[0], shift: uint8(c)}
	}
	m.base, m.index = in.Args[0], in.Args[1]
	if c, ok := s.smallConst(m.index); ok {
		m.index, m.disp = ir.None, c
		if inner := s.inst(m.base); s.onlyHere(m.base, ir.OpAdd) {
			m.base, m.index = inner.Args[0], inner.Args[1]
		}
	}
	for _, term := range []*ir.Value{&m.base, &m.index} {
		if s.onlyHere(*term, ir.OpAdd) {
			if c, ok := s.smallConst(s.inst(*term).Args[1]); ok && fitsInt32(m.disp+c) {
				*term, m.disp = s.inst(*term).Args[0], m.disp+c
			}
		}
	}
	if !s.isScaled(m.index) && s.isScaled(m.base) {
		m.base, m.index = m.index, m.base
	}
	if s.isScaled(m.index) {
		scaled := s.matchSum(s.inst(m.index))
		m.index, m.shift = scaled.index, scaled.shift
	}
	return m
}

func (s *selector) isScaled(v ir.Value) bool {
	return s.onlyHere(v, ir.OpShl) && s.scales(s.inst(v))
}

func (s *selector) scales(shift *ir.Inst) bool {
	c, ok := s.f.IntConst(shift.Args[1])
	return ok && c >= 1 && c <= 3
}

// smallConst returns the value of v if it is a constant that fits an immediate.
func (s *selector) smallConst(v ir.Value) (int64, bool) {
	c, ok := s.f.IntConst(v)
	return c, ok && fitsInt32(c)
}

func (s *selector) addressOfSum(sp space, m sum) address {
	a := address{space: sp, shift: m.shift, disp: int32(m.disp)}
	if m.base == ir.None && m.shift == 1 {
		m.base, a.shift = m.index, 0
	}
	if m.base != ir.None {
		a.base = s.low(m.base)
	}
	if m.index != ir.None {
		a.index = s.low(m.index)
	}
	return a
}

// linearAddress returns the operand for an access. Arithmetic is absorbed only if there is no static
// offset, because that is added without wrapping.
func (s *selector) linearAddress(access *ir.Inst) address {
	v, offset, native := access.Args[0], int64(access.Offset()), access.Region() != s.f.Primary
	in := s.inst(v)
	absorbs := offset == 0 && s.values[v].addressUses == s.uses[v] && s.uses[v] <= maxAddressCopies
	switch {
	case native && in.Op == ir.OpAdd && s.near(v) && s.inst(in.Args[1]).Op != ir.OpConst:
		return address{space: absolute, base: s.reg(in.Args[0]), index: s.reg(in.Args[1]), disp: int32(offset)}
	case native:
		return address{space: absolute, base: s.reg(v), disp: int32(offset)}
	case in.Op == ir.OpConst && int64(uint32(in.Imm))+offset <= math.MaxInt32:
		return address{space: inLinear, disp: int32(in.Imm + offset)}
	case !absorbs:
	case in.Op == ir.OpWrap:
		return address{space: inLinear32, base: s.low(v)}
	case in.Op == ir.OpAdd && s.near(v), in.Op == ir.OpShl && s.near(v) && s.scales(in):
		return s.addressOfSum(inLinear32, s.matchSum(in))
	case in.Op == ir.OpAdd && s.inst(in.Args[1]).Op == ir.OpConst:
		return s.addressOfSum(inLinear32, sum{base: in.Args[0], disp: s.inst(in.Args[1]).Imm})
	}
	return address{space: inLinear, base: s.reg(v), disp: int32(offset)}
}

// accessed returns the memory that a load or a store touches.
func (s *selector) accessed(in *ir.Inst) source {
	b := source{faults: in.CanTrap(), origin: in.Origin}
	switch in.Op {
	case ir.OpLoad, ir.OpStore:
		b.address = s.linearAddress(in)
	case ir.OpLoadContext, ir.OpStoreContext:
		b.address = address{space: inContext, disp: int32(in.Imm)}
	case ir.OpLoadCell, ir.OpStoreCell:
		b.address = address{space: inFrame, disp: -s.f.Record.Size - int32(in.Imm)}
	default:
		b.address = address{space: absolute, base: s.reg(in.Args[0]), disp: int32(in.Imm)}
	}
	return b
}

// loadSize returns how many bytes v loads if the root can load them instead, and otherwise zero.
// The root must be about to use v in its first instruction that has an effect. No write may come
// between the two, and if the load can trap, no other access either.
func (s *selector) loadSize(v ir.Value) uint8 {
	in, load, root := s.inst(v), &s.values[v], &s.values[s.root]
	switch {
	case s.uses[v] != 1, load.vreg != regalloc.NoVReg: // its one user may itself have been absorbed by many
		return 0
	case load.writes != root.writes, in.CanTrap() && load.accesses+1 != root.accesses:
		return 0
	case in.Op == ir.OpLoad:
		return in.Aux
	case in.Op == ir.OpLoadContext, in.Op == ir.OpLoadNative, in.Op == ir.OpLoadCell:
		return in.Type.Size()
	}
	return 0
}

// absorb returns the memory of a load that loadSize has approved, which then needs no code.
func (s *selector) absorb(v ir.Value) source {
	s.values[v].absorbed = true
	return s.accessed(s.inst(v))
}

// isWholeLoad reports whether the root can read v straight from memory.
func (s *selector) isWholeLoad(v ir.Value) bool { return s.loadSize(v) == s.typeOf(v).Size() }

// rm returns v as the r/m operand of an instruction of its own width.
func (s *selector) rm(v ir.Value) source {
	if s.isWholeLoad(v) {
		return s.absorb(v)
	}
	if _, small := s.smallConst(v); small {
		return register(s.reg(v))
	}
	return anywhere(s.low(v))
}

// loadLast orders two operands that commute so that a load comes second, where it can be absorbed.
func (s *selector) loadLast(x, y ir.Value) (first, second ir.Value) {
	if s.isWholeLoad(x) && !s.isWholeLoad(y) && s.inst(y).Op != ir.OpConst {
		return y, x
	}
	return x, y
}

func (s *selector) load(in *ir.Inst) vreg {
	size := in.Type.Size()
	if in.Op == ir.OpLoad {
		size = in.Aux
	}
	return s.unary(loadOpcode(in.Type, size, in.Flags&ir.Signed != 0), in.Type, s.accessed(in))
}

func (s *selector) store(in *ir.Inst) {
	args := s.f.Args(s.root)
	v := args[len(args)-1]
	size := s.typeOf(v).Size()
	if in.Op == ir.OpStore {
		size = in.Aux
	}
	if !s.update(in, v, size) && !s.storeLane(in, v, size) {
		s.storeTo(s.accessed(in), v, size)
	}
}

func (s *selector) storeTo(to source, v ir.Value, size uint8) {
	// A zero is shorter from a register, but for a byte.
	if in := s.inst(v); in.Op == ir.OpConst && size < 16 && fitsInt32(in.Imm) && (in.Imm != 0 || size < 4) {
		s.onSource(formStoreImm, opStoreImm.sized(size), to, in.Imm)
		return
	}
	a := s.low(v)
	s.start(formStore, storeOpcode(s.typeOf(v), size))
	s.use(a)
	s.source(to, regalloc.Use)
}

var arithmeticOps = [ir.NumOps]opcode{ir.OpAdd: opAdd, ir.OpSub: opSub, ir.OpAnd: opAnd, ir.OpOr: opOr, ir.OpXor: opXor}

// update selects a store of v as arithmetic on memory, if v is computed from what is there. The load
// would have trapped first, so the trap is its own.
func (s *selector) update(store *ir.Inst, v ir.Value, size uint8) bool {
	in := s.inst(v)
	op := arithmeticOps[in.Op]
	if op == 0 || !s.onlyHere(v, in.Op) {
		return false
	}
	old, other := in.Args[0], in.Args[1]
	if op.has(commutes) && s.loadsFrom(other, store, size) {
		old, other = other, old
	}
	if !s.loadsFrom(old, store, size) {
		return false
	}
	if c, ok := s.smallConst(other); ok {
		s.onSource(formUpdateImm, op.sized(size), s.absorb(old), c)
		return true
	}
	a, memory := s.low(other), s.absorb(old)
	s.start(formStore, op.toMemory().sized(size))
	s.use(a)
	s.source(memory, regalloc.Use)
	return true
}

func (s *selector) loadsFrom(v ir.Value, store *ir.Inst, size uint8) bool {
	load := s.inst(v)
	if s.loadSize(v) != size || load.Imm != store.Imm {
		return false
	}
	return load.Op == ir.OpLoadContext && store.Op == ir.OpStoreContext ||
		load.Op == ir.OpLoad && store.Op == ir.OpStore && load.Args[0] == store.Args[0]
}
