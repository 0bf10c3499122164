package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// storeLog has the stores to memory on the straight paths of a function, each linked to the one
// before it on its path.
type storeLog []loggedStore

// storeID is one more than an index into a storeLog. Zero is the start of a path.
type storeID int32

type loggedStore struct {
	extent
	store    ir.Value
	previous storeID
}

// extent is the bytes that an access touches if it does not trap: size of them from base + offset,
// modulo 2^32. A constant address has no base.
type extent struct {
	region       ir.Region
	base         ir.Value
	offset, size uint32
}

// maxLookBack is how many stores a load is compared with.
const maxLookBack = 12

func extentOf(f *ir.Func, access *ir.Inst) extent {
	e := extent{access.Region(), access.Args[0], access.Offset(), uint32(access.Aux)}
	if c, ok := f.IntConst(e.base); ok {
		e.base, e.offset = ir.None, e.offset+uint32(c)
	} else if sum := &f.Insts[e.base]; sum.Op == ir.OpAdd {
		if c, ok := f.IntConst(sum.Args[1]); ok {
			e.base, e.offset = sum.Args[0], e.offset+uint32(c)
		}
	}
	return e
}

func (e extent) misses(other extent) bool {
	return e.region == other.region && e.base == other.base && other.offset-e.offset >= e.size && e.offset-other.offset >= other.size
}

func (l *storeLog) add(f *ir.Func, store ir.Value, previous storeID) storeID {
	*l = append(*l, loggedStore{extentOf(f, &f.Insts[store]), store, previous})
	return storeID(len(*l))
}

// lastNear goes back along a path, and returns the first store that may touch e. It goes no farther
// than limit.
func (l storeLog) lastNear(e extent, from, limit storeID) storeID {
	for n := 0; from != limit && n < maxLookBack && l[from-1].misses(e); n++ {
		from = l[from-1].previous
	}
	return from
}

// forward gives a load the value that was just stored. The two must spell their address alike: the
// same bytes modulo 2^32 may be out of bounds for only one of them.
func (s *simplifier) forward(load *ir.Inst) ir.Value {
	log := s.numbers.stores
	id := log.lastNear(extentOf(s.f, load), s.numbers.now.store, 0)
	if id == 0 || load.Flags&ir.Ordered != 0 {
		return ir.None
	}
	store := &s.f.Insts[log[id-1].store]
	skipped := load.Imm - store.Imm
	if store.Args[0] != load.Args[0] || skipped < 0 || skipped+int64(load.Aux) > int64(store.Aux) {
		return ir.None
	}
	stored, t := store.Args[1], load.Type
	switch from := s.f.Insts[stored].Type; {
	case from == t && load.Aux == t.Size():
		return stored
	case from != ir.I32 && from != ir.I64, t != ir.I32 && t != ir.I64:
		return ir.None
	}
	return s.extend(s.withConst(ir.OpShrU, stored, 8*skipped), load)
}

// extend makes of the low bytes of an integer what a load would.
func (s *simplifier) extend(v ir.Value, load *ir.Inst) ir.Value {
	t, from := load.Type, s.f.Insts[v].Type
	if load.Flags&ir.Signed != 0 && load.Aux < t.Size() {
		return s.signExtend(t, load.Aux, v)
	}
	if from == ir.I64 {
		v = s.unary(ir.OpWrap, ir.I32, v)
	}
	v = s.withConst(ir.OpAnd, v, 1<<(8*load.Aux)-1)
	if t == ir.I64 {
		return s.unary(ir.OpZeroExtend, t, v)
	}
	return v
}

// dropOverwritten removes a store to the same slot of the context that came just before, if nothing can have seen it. That is mostly
// a stack pointer that is moved twice, and then it is moved once.
func (s *simplifier) dropOverwritten(store *ir.Inst) {
	f, data := s.f, &s.f.Blocks[s.block]
	for i := len(data.Insts) - 1; i >= max(len(data.Insts)-maxLookBack, 0); i-- {
		switch in := &f.Insts[data.Insts[i]]; {
		case in.Op == ir.OpStoreContext && in.Imm == store.Imm && f.Insts[in.Args[0]].Type == f.Insts[store.Args[0]].Type:
			data.Insts = slices.Delete(data.Insts, i, i+1)
			if middle, second, ok := s.constantOperand(store.Args[0], ir.OpAdd); ok && middle == in.Args[0] {
				s.joinSums(store.Args[0], middle, second)
			}
			return
		case in.CanTrap(), !in.IsPure() && !in.IsAccess(), in.IsAtomic():
			return
		}
	}
}

// joinSums makes sum, which adds a constant to middle, skip that if it adds one too.
func (s *simplifier) joinSums(sum, middle ir.Value, c int64) {
	if first, other, ok := s.constantOperand(middle, ir.OpAdd); ok {
		total := s.f.Const(s.f.Insts[sum].Type, c+other) // That may move the instructions.
		s.f.Insts[sum].Args = [3]ir.Value{first, total}
	}
}
