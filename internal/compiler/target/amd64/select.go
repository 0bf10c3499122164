package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// selector covers the instructions that package lower leaves to a target.
type selector struct {
	lower.Selector
	convention *lower.Convention
	insts      []inst // by lower.Detail
	biaser     biaser
	anchor     anchor
}

func (s *selector) run(f *ir.Func, l *layout.Layout, out *lower.Func) {
	s.insts, s.anchor = append(s.insts[:0], inst{form: formShared}), anchor{}
	// The collector would not update a biased pointer to an object.
	if !s.convention.Explicit && !f.Crowded && f.Primary != ir.Heap {
		s.biaser.run(f, l)
	}
	s.Run(s, s.convention, f, l, out)
}

// SelectBlock implements lower.Machine.
func (s *selector) SelectBlock() {
	for in := s.Next(); in != nil; in = s.Next() {
		if in.Type != ir.Void {
			s.Bind(s.value(in))
		} else {
			s.effect(in)
		}
	}
}

// StoreContext implements lower.Machine.
func (s *selector) StoreContext(to abi.ContextOffset, v ir.Value) {
	s.storeTo(contextSlot(to), v, s.TypeOf(v).Size())
}

// LoadContext implements lower.Machine.
func (s *selector) LoadContext(to vreg, t ir.Type, from abi.ContextOffset) {
	s.start(formUnary, loadOpcode(t, t.Size(), false))
	s.operand(fieldDst, to, regalloc.Def, 0)
	s.source(contextSlot(from), regalloc.Use)
}

// value selects an instruction that has a value, and returns the vreg that it ends up in.
func (s *selector) value(in *ir.Inst) vreg {
	switch in.Op {
	case ir.OpLoad, ir.OpLoadContext, ir.OpLoadNative, ir.OpLoadCell:
		return s.load(in)
	case ir.OpAtomicAdd, ir.OpAtomicAnd, ir.OpAtomicOr, ir.OpAtomicXor, ir.OpAtomicSwap, ir.OpCompareAndSwap:
		return s.atomic(in)
	case ir.OpCompare:
		return s.setcc(s.compare(in, true))
	case ir.OpSelect:
		return s.choose(in)
	case ir.OpCheckIndex:
		return s.checkIndex(in)
	case ir.OpCheckBounds:
		return s.checkBounds(in)
	case ir.OpWrap, ir.OpZeroExtend, ir.OpSignExtend:
		return s.resize(in)
	case ir.OpBitcast, ir.OpConvert, ir.OpTrunc, ir.OpFResize:
		return s.convert(in)
	case ir.OpLocate:
		return s.binaryImm(opAdd, ir.I64, s.Copy(ir.I64, s.Reg(in.Args[0])), in.Imm)
	case ir.OpStackPointer:
		return s.stackPointer()
	case ir.OpClock:
		return s.clock()
	case ir.OpVector:
		return s.vector(in)
	}
	if in.Type.InVectorRegister() {
		return s.float(in)
	}
	return s.integer(in)
}

// effect selects an instruction that has no value.
func (s *selector) effect(in *ir.Inst) {
	switch in.Op {
	case ir.OpStore, ir.OpStoreContext, ir.OpStoreNative, ir.OpStoreCell:
		s.store(in)
	case ir.OpStoreRecord, ir.OpStoreCalleeRecord:
		s.storeRecord(in)
	case ir.OpCheckBounds:
		s.checkBounds(in)
	case ir.OpFence:
		s.start(formFence, 0)
	case ir.OpTrapIf:
		s.trapIf(s.condition(in.Args[0]), in.Trap())
	case ir.OpBranch:
		cc, ok := s.testByUpdate(in.Args[0])
		if !ok {
			cc = s.condition(in.Args[0])
		}
		s.start(formBranch, 0).Kind = lower.Branch
		s.last().cc = cc
	case ir.OpSwitch:
		s.switchOn(in)
	}
}
