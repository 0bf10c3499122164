package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// laneOf reports whether v only extracts a lane of at least size bytes, and returns the vector and the
// index that v's low bytes have among lanes of that size.
func (s *selector) laneOf(v ir.Value, size laneSize) (vector ir.Value, index uint8, ok bool) {
	in := s.Inst(v)
	if !s.onlyVector(v, vectorExtract) || ruleOf(in).lane < size {
		return ir.None, 0, false
	}
	return in.Args[0], in.Aux * uint8(ruleOf(in).lane/size), true
}

func (s *selector) splat(l laneSize, x ir.Value) vreg {
	in := s.Inst(x)
	if in.Op == ir.OpConst {
		return s.each(l, uint64(in.Imm)).v
	}
	if from, index, ok := s.laneOf(x, l); ok {
		return s.permute(s.rm(from), repeatedLane(l, index))
	}
	if in.Type.InVectorRegister() || s.LoadSize(x) == uint8(l) {
		return s.broadcast(l, s.lowBytes(x, l))
	}
	return s.broadcast(l, register(s.unary(opMovdToXMM.forInt(in.Type), ir.V128, s.rm(x))))
}

// broadcast repeats the first lane of b, and reads no other.
func (s *selector) broadcast(l laneSize, b source) vreg {
	if l == 8 || !s.isV2() {
		return s.unary(opPbroadcast[l], ir.V128, b)
	}
	a := b.v
	switch {
	case b.isMemory() && l == 4:
		a = s.unary(opMovdToXMM, ir.V128, b)
	case b.isMemory():
		a = s.unary(opMovdToXMM, ir.V128, register(s.unary(loadOpcode(ir.I32, uint8(l), false), ir.I32, b)))
	}
	switch l {
	case 1:
		return s.packed(opPshufb, a, register(s.zeroVector()))
	case 2:
		a = s.unaryImm(opPshuflw, ir.V128, register(a), 0)
	}
	return s.unaryImm(opPshufd, ir.V128, register(a), 0)
}

func (s *selector) extractLane(in *ir.Inst) vreg {
	r, t, x, index := ruleOf(in), in.Type, in.Args[0], in.Aux
	switch {
	case t.InVectorRegister() && index == 0:
		return s.Copy(t, s.Reg(x))
	case t == ir.F32:
		return s.unaryImm(opPshufd, t, s.rm(x), index)
	case t == ir.F64:
		return s.unaryImm(opPshufd, t, s.rm(x), 0b11_10)
	case index == 0 && r.lane >= 4:
		return s.extract(opMovdFromXMM.forInt(t), t, s.Reg(x), 0)
	}
	lane := s.extract(opPextr[r.lane], t, s.Reg(x), index)
	if r.signed {
		return s.unary(loadOpcode(t, uint8(r.lane), true), t, register(lane))
	}
	return lane
}

func (s *selector) replaceLane(l laneSize, index uint8, x, y ir.Value) vreg {
	if from, at, ok := s.laneOf(y, l); ok && l >= 4 {
		p := identity()
		for i := range uint8(l) {
			p[index*uint8(l)+i] = fromSecond + at*uint8(l) + i
		}
		return s.shuffle(x, from, p)
	}
	t, a, b := s.TypeOf(y), s.Reg(x), s.lowBytes(y, l)
	switch {
	case l == 8 && index == 1 && (t == ir.F64 || b.isMemory()):
		return s.packed(opMovhps, a, b)
	case l == 8 && b.isMemory():
		return s.packed(opMovlps, a, b)
	case t == ir.F64:
		return s.packedImm(s.blendDwords(), a, register(b.v), 0b0011)
	case t == ir.F32:
		return s.packedImm(opInsertps, a, b, index<<4)
	}
	return s.packedImm(opPinsr[l], a, b, index)
}

// storeLane selects a store of v as one instruction, if v is only a lane of a vector.
func (s *selector) storeLane(store *ir.Inst, v ir.Value, size uint8) bool {
	from, index, ok := s.laneOf(v, laneSize(size))
	if !ok {
		return false
	}
	op := opPextr[size]
	if size >= 4 && index == 0 {
		op = storeOpcode(ir.V128, size)
	} else if size == 8 {
		op = opMovhpsStore
	}
	a, to := s.Reg(from), s.accessed(store)
	s.start(formStore, op).Imm = int64(index)
	s.use(a)
	s.source(to, regalloc.Use)
	return true
}
