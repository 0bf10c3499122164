package arm64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// locate makes the native address of a place in the primary region.
func (s *selector) locate(v ir.Value) vreg {
	s.start(formPlain, (opAdd|wide|uxtw.by(0)).with(baseReg, atN))
	d := s.def(ir.I64)
	s.source(fieldM, s.use(v), regalloc.Use)
	return d
}

// from returns an address that starts at a constant place in the primary region.
func (s *selector) from(place int64) address {
	if place == 0 {
		return address{space: inLinear}
	}
	if s.convention.Explicit { // The base may change at any call, so nothing that is made of it is a constant.
		return address{base: s.op((opAdd|wide).with(baseReg, atM), ir.I64, s.number(ir.I64, uint64(place)))}
	}
	var bytes ir.Vector
	binary.LittleEndian.PutUint64(bytes[:], uint64(place))
	bytes[locatedMark] = 1
	for _, v := range s.located {
		if s.Out.Constants[v] == bytes {
			return address{base: s.hoisted(ir.I64, v)}
		}
	}
	s.newest = (s.newest + 1) % len(s.located)
	s.located[s.newest] = s.Constant(ir.I64, bytes)
	return address{base: s.hoisted(ir.I64, s.located[s.newest])}
}

// primaryAddress returns the address of an access to the primary region.
func (s *selector) primaryAddress(v ir.Value, offset int64, size uint8) address {
	switch in := s.Inst(v); {
	case in.Op == ir.OpConst:
		round, rest := splitOffset(size, int64(uint32(in.Imm))+offset)
		a := s.from(round)
		a.disp = rest
		return a
	case s.OnlyHere(v, ir.OpLocate):
		v = in.Args[0] // A located constant takes no more, and may serve others too.
	case in.Op == ir.OpLocate:
		return address{base: s.Reg(v), disp: offset}
	}
	a := s.from(offset)
	a.index, a.extension = s.use(v), uxtw
	return a
}

// nativeAddress returns the address of any other access.
func (s *selector) nativeAddress(v ir.Value, offset int64) address {
	if offset != 0 || !s.OnlyHere(v, ir.OpAdd) || s.Inst(s.Inst(v).Args[1]).Op == ir.OpConst {
		return address{base: s.whole(v), disp: offset}
	}
	base, index := s.Inst(v).Args[0], s.Inst(v).Args[1]
	if s.OnlyHere(index, ir.OpZeroExtend) {
		return address{base: s.whole(base), index: s.use(s.Inst(index).Args[0]), extension: uxtw}
	}
	return address{base: s.whole(base), index: s.whole(index), extension: uxtx}
}

// accessed returns the memory that a load or a store touches.
func (s *selector) accessed(in *ir.Inst) (a address) {
	switch in.Op {
	case ir.OpLoadContext, ir.OpStoreContext:
		a = address{space: inContext, disp: in.Imm}
	case ir.OpLoadCell, ir.OpStoreCell:
		a = address{space: inFrame, disp: -int64(s.Source.Record.Size) - in.Imm}
	case ir.OpStoreRecord:
		a = address{space: inFrame, disp: in.Imm}
	case ir.OpStoreCalleeRecord:
		a = address{space: onStack, disp: in.Imm - abi.FrameLinkSize}
	case ir.OpLoadNative, ir.OpStoreNative:
		a = s.nativeAddress(in.Args[0], in.Imm)
	default:
		if in.Region() == s.Source.Primary {
			a = s.primaryAddress(in.Args[0], int64(in.Offset()), in.Aux)
		} else {
			a = s.nativeAddress(in.Args[0], int64(in.Offset()))
		}
	}
	a.faults, a.origin = in.CanTrap(), in.Origin
	// A store that faults may have written its bytes up to the memory's end. No object crosses the heap's.
	if a.faults && in.Op == ir.OpStore && in.Aux > 1 && in.Region() != ir.Heap {
		a.probe = in.Aux
	}
	return a
}

// absorb returns the memory of a load that LoadSize has approved, which then needs no code.
func (s *selector) absorb(v ir.Value) address { return s.accessed(s.Absorb(v)) }

func (s *selector) load(in *ir.Inst) vreg {
	t, size := in.Type, in.Type.Size()
	if in.Op == ir.OpLoad {
		size = in.Aux
	}
	if in.Flags&ir.Signed != 0 {
		return s.loadFrom(signedLoadOf(t, size), t, s.accessed(in))
	}
	return s.loadFrom(loadOf(t.InVectorRegister(), size), t, s.accessed(in))
}

// LoadContext implements lower.Machine.
func (s *selector) LoadContext(to vreg, t ir.Type, from abi.ContextOffset) {
	s.start(formLoad, opcode(loadOf(t.InVectorRegister(), t.Size())))
	s.operand(fieldD, to, regalloc.Def, 0)
	s.addressOperands(address{space: inContext, disp: int64(from)})
}

func (s *selector) store(in *ir.Inst) {
	if in.IsAtomic() {
		s.atomic(in)
		return
	}
	args := s.Source.Args(s.Root)
	v := args[len(args)-1]
	size := s.TypeOf(v).Size()
	if in.Op == ir.OpStore || in.Op == ir.OpStoreRecord || in.Op == ir.OpStoreCalleeRecord {
		size = in.Aux
	}
	s.storeTo(s.accessed(in), v, size)
}

// StoreContext implements lower.Machine.
func (s *selector) StoreContext(to abi.ContextOffset, v ir.Value) {
	s.storeTo(address{space: inContext, disp: int64(to)}, v, s.TypeOf(v).Size())
}

// storeTo stores the first bytes of v, from whichever class of register has them soonest.
func (s *selector) storeTo(to address, v ir.Value, size uint8) {
	if s.storeLane(to, v, size) {
		return
	}
	var r vreg
	switch in := s.Inst(v); {
	case in.Op == ir.OpConst && in.Type != ir.V128 && (in.Type.InVectorRegister() || size < in.Type.Size()):
		r = s.number(ir.I64, uint64(in.Imm)&(1<<(8*size)-1))
	case s.OnlyHere(v, ir.OpBitcast) && s.TypeOf(in.Args[0]).InVectorRegister() != in.Type.InVectorRegister():
		r = s.use(in.Args[0])
	default:
		r = s.use(v)
	}
	s.storeFrom(storeOf(s.Out.VRegs[r].Class == regalloc.Float, size), r, to)
}
