package opt

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// numbering finds values that were computed, loaded or stored before.
//
// It looks back only as far as the last call, ordered access or meeting of paths. The module's producer
// has already shared what is costly, and what it left is cheaper to compute again than to keep in a
// register for long. That also makes memory easy: only the stores on one straight path can have changed it.
// With so short a memory, the table is a cache in which a collision just loses the older entry.
type numbering struct {
	cache [1 << numberingBits]numbered
	// paths has the path of each entry. Most lookups end there, and it is small enough to stay in the processor's cache.
	paths [1 << numberingBits]path
	// clock goes on from one function to the next, so the cache seldom needs clearing.
	clock  path
	now    moment
	exits  []moment // by block
	stores storeLog
}

const numberingBits = 10

// moment is a point on a straight path: when the path began, and its last store to memory.
type moment struct {
	path  path
	store storeID
}

// path numbers the straight paths from one.
type path uint32

type numbered struct {
	key   valueKey
	store storeID // the last before it
	block ir.Block
	value ir.Value
}

// valueKey is an instruction without its origin. Go keeps a struct in registers only if no part of it has more than four fields.
type valueKey struct {
	imm  int64
	args operands
	kind operation
}

type operands struct{ x, y, z ir.Value }

type operation struct {
	op    ir.Op
	typ   ir.Type
	aux   uint8
	flags ir.Flags
}

func (n *numbering) reset(blocks int) {
	n.exits = scratch.Resized(n.exits, blocks)
	n.stores = n.stores[:0]
	if n.clock > math.MaxInt32 {
		n.clock = 0
		clear(n.paths[:])
	}
}

// enter goes on along a path, unless f has no room for more values that outlive their block.
func (n *numbering) enter(f *ir.Func, b ir.Block) {
	if preds := f.Blocks[b].Preds; len(preds) == 1 && !f.Crowded {
		n.now = n.exits[f.Edges[preds[0]].From]
	} else {
		n.forget()
	}
}

func (n *numbering) leave(b ir.Block) { n.exits[b] = n.now }

func (n *numbering) forget() {
	n.clock++
	n.now = moment{path: n.clock}
}

func (k valueKey) slot() uint64 {
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(k.imm)<<40 ^ uint64(k.args.x)<<8 ^ uint64(k.args.y)<<24 ^ uint64(k.kind.op) ^ uint64(k.kind.aux)<<4
	return hash * golden >> (64 - numberingBits)
}

func (n *numbering) remember(slot uint64, key valueKey, b ir.Block, v ir.Value) {
	e := &n.cache[slot]
	e.key, e.store, e.block, e.value, n.paths[slot] = key, n.now.store, b, v, n.now.path
}

// find returns an earlier value that equals v, or else remembers what v shows.
func (n *numbering) find(f *ir.Func, dom *ir.Dominators, b ir.Block, v ir.Value) ir.Value {
	in := &f.Insts[v]
	if in.Writes() {
		n.write(f, b, v)
		return ir.None
	}
	if in.Op != ir.OpLoad && in.Op != ir.OpLoadContext && !in.IsPure() {
		return ir.None
	}
	key := valueKey{in.Imm, operands{in.Args[0], in.Args[1], in.Args[2]}, operation{in.Op, in.Type, in.Aux, in.Flags &^ ir.Safe}}
	slot := key.slot()
	if e := &n.cache[slot]; n.paths[slot] == n.now.path && e.key == key && dom.Dominates(e.block, b) &&
		(in.Op != ir.OpLoad || n.stores.lastNear(extentOf(f, in), n.now.store, e.store) == e.store) {
		return e.value
	}
	n.remember(slot, key, b, v)
	return ir.None
}

// write takes account of an instruction that changes state. Unless it is known what changes, anything may.
func (n *numbering) write(f *ir.Func, b ir.Block, v ir.Value) {
	switch in := &f.Insts[v]; {
	case in.WritesAside():
	case in.Op == ir.OpStore && in.Flags&ir.Ordered == 0:
		n.now.store = n.stores.add(f, v, n.now.store)
	case in.Op == ir.OpStoreContext:
		// This takes the place of what was known of the slot, which nothing else can change.
		stored := in.Args[0]
		key := valueKey{imm: in.Imm, kind: operation{op: ir.OpLoadContext, typ: f.Insts[stored].Type}}
		n.remember(key.slot(), key, b, stored)
	default:
		n.forget()
	}
}
