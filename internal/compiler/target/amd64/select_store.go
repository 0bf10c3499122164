package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

func (s *selector) store(in *ir.Inst) {
	args := s.Source.Args(s.Root)
	v := args[len(args)-1]
	size := s.TypeOf(v).Size()
	if in.Op == ir.OpStore {
		size = in.Aux
	}
	if in.IsAtomic() {
		s.exchange(opXchg, in)
	} else if !s.update(in, v, size) && !s.storeLane(in, v, size) {
		s.storeTo(s.accessed(in), v, size)
	}
}

func (s *selector) storeTo(to source, v ir.Value, size uint8) {
	// A zero is shorter from a register, but for a byte.
	if in := s.Inst(v); in.Op == ir.OpConst && size < 16 && fitsInt32(in.Imm) && (in.Imm != 0 && !s.storesAgain(v) || size < 4) {
		s.onSource(formStoreImm, opStoreImm.sized(size), to, in.Imm)
		return
	}
	a := s.Low(v)
	s.start(formStore, storeOpcode(s.TypeOf(v), size))
	s.use(a)
	s.source(to, regalloc.Use)
}

var arithmeticOps = [ir.NumOps]opcode{ir.OpAdd: opAdd, ir.OpSub: opSub, ir.OpAnd: opAnd, ir.OpOr: opOr, ir.OpXor: opXor}

// update selects a store of v as arithmetic on memory, if v is computed from what is there. The load
// would have trapped first, so the trap is its own.
func (s *selector) update(store *ir.Inst, v ir.Value, size uint8) bool {
	in := s.Inst(v)
	op := arithmeticOps[in.Op]
	if op == 0 || !s.OnlyHere(v, in.Op) {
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
	a, memory := s.Low(other), s.absorb(old)
	s.start(formStore, op.toMemory().sized(size))
	s.use(a)
	s.source(memory, regalloc.Use)
	return true
}

func (s *selector) loadsFrom(v ir.Value, store *ir.Inst, size uint8) bool {
	load := s.Inst(v)
	if s.LoadSize(v) != size || load.Imm != store.Imm {
		return false
	}
	return load.Op == ir.OpLoadContext && store.Op == ir.OpStoreContext ||
		load.Op == ir.OpLoad && store.Op == ir.OpStore && load.Args[0] == store.Args[0]
}

// storesAgain reports whether the root is one of a run that stores the same constant, which is then shorter from a register.
func (s *selector) storesAgain(v ir.Value) bool {
	const reach = 8
	n := 0
	for _, other := range s.Around(reach) {
		if in := s.Inst(other); in.Op == ir.OpStore && in.Args[1] == v && in.Aux >= 4 {
			n++
		}
	}
	return n >= 2
}

// testByUpdate selects a test for zero of a count that has just been changed in memory, as of an object's references. One
// instruction then loads, adds, stores and tests.
func (s *selector) testByUpdate(test ir.Value) (cc condition, ok bool) {
	v, cc := test, ccNE
	if in := s.Inst(test); s.OnlyHere(test, ir.OpCompare) && (in.Cond() == ir.Eq || in.Cond() == ir.Ne) {
		if c, ok := s.Source.IntConst(in.Args[1]); ok && c == 0 {
			v, cc = in.Args[0], integerConditions[in.Cond()]
		}
	}
	sum := s.Inst(v)
	if sum.Op != ir.OpAdd || s.Uses(v) != 2 || s.Uses(sum.Args[0]) != 1 {
		return 0, false
	}
	step, isSmall := s.smallConst(sum.Args[1])
	last := s.EffectBefore(s.Root)
	store, load := s.Inst(last), s.Inst(sum.Args[0])
	switch {
	case !isSmall, store.Op != ir.OpStore, store.Args[1] != v, store.Aux != sum.Type.Size(), store.IsAtomic():
		return 0, false
	case s.EffectBefore(last) != sum.Args[0], load.Op != ir.OpLoad, load.IsAtomic():
		return 0, false
	case load.Args[0] != store.Args[0], load.Imm != store.Imm, load.Aux != store.Aux:
		return 0, false
	}
	s.Absorb(last)
	s.onSource(formUpdateImm, opAdd.sized(store.Aux), s.absorb(sum.Args[0]), step)
	return cc, true
}
