package opt

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// numbering finds values that were computed, loaded or stored before.
//
// It looks back only as far as the last call or meeting of paths. The module's producer has already
// shared what is costly, and what it left is cheaper to compute again than to keep in a register
// for long. That also makes memory easy: only the stores on one straight path can have changed it.
// With so short a memory, the table is a cache in which a collision just loses the older entry.
type numbering struct {
	cache [1 << numberingBits]numbered
	// clock only rises, even from one function to the next, so the cache never needs clearing.
	clock uint64
	now   moment
	exits []moment // by block
}

const numberingBits = 10

// moment is a point on a straight path: when the path began, and when it last stored to memory.
type moment struct{ path, store uint64 }

type numbered struct {
	key   valueKey
	stamp uint64
	block ir.Block
	value ir.Value
}

// valueKey is an instruction without its origin.
type valueKey struct {
	imm   int64
	args  [3]ir.Value
	op    ir.Op
	typ   ir.Type
	aux   uint8
	flags ir.Flags
}

func (n *numbering) reset(blocks int) {
	n.exits = scratch.Resized(n.exits, blocks)
}

func (n *numbering) enter(f *ir.Func, b ir.Block) {
	if preds := f.Blocks[b].Preds; len(preds) == 1 {
		n.now = n.exits[f.Edges[preds[0]].From]
	} else {
		n.forget()
	}
}

func (n *numbering) leave(b ir.Block) { n.exits[b] = n.now }

func (n *numbering) forget() {
	n.clock++
	n.now = moment{n.clock, n.clock}
}

func (n *numbering) entry(k *valueKey) *numbered {
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(k.imm)<<40 ^ uint64(k.args[0])<<8 ^ uint64(k.args[1])<<24 ^ uint64(k.op) ^ uint64(k.aux)<<4
	return &n.cache[hash*golden>>(64-numberingBits)]
}

// find returns an earlier value that equals v, or else remembers what v shows.
func (n *numbering) find(f *ir.Func, dom *ir.Dominators, b ir.Block, v ir.Value) ir.Value {
	in := &f.Insts[v]
	key, stamp := valueKey{in.Imm, in.Args, in.Op, in.Type, in.Aux, in.Flags &^ ir.Safe}, n.now.path
	switch {
	case in.Op == ir.OpCall:
		n.forget()
		return ir.None
	case in.Op == ir.OpStore:
		n.clock++
		n.now.store = n.clock
		if stored := in.Args[1]; f.Insts[stored].Type.Size() == in.Aux {
			key.op, key.typ, key.args[1] = ir.OpLoad, f.Insts[stored].Type, ir.None
			*n.entry(&key) = numbered{key, n.now.store, b, stored}
		}
		return ir.None
	case in.Op == ir.OpStoreContext:
		// This takes the place of what was known of the slot, which nothing else can change.
		stored := in.Args[0]
		key.op, key.typ, key.args[0] = ir.OpLoadContext, f.Insts[stored].Type, ir.None
		*n.entry(&key) = numbered{key, stamp, b, stored}
		return ir.None
	case in.Op == ir.OpLoad:
		stamp = n.now.store
	case in.Op != ir.OpLoadContext && !in.IsPure():
		return ir.None
	}
	e := n.entry(&key)
	if e.stamp == stamp && e.key == key && dom.Dominates(e.block, b) {
		return e.value
	}
	*e = numbered{key, stamp, b, v}
	return ir.None
}
