package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/pgo"
)

// This file makes the code that records a profile, in a pgo.Table.

// count adds one to a counter of the current body, at the end of b.
func (t *Translator) count(b ir.Block, counter uint32) {
	current := t.block
	t.block = b
	table, at := t.inTable(t.plan.Counting.CounterAt(t.calls[t.depth].index, counter))
	t.storeWord(table, at, t.withConst(ir.OpAdd, t.loadNative(ir.I64, table, at), 1))
	t.block = current
}

// countCallee casts a vote for the index of an indirect call.
func (t *Translator) countCallee(index ir.Value) {
	a := &t.calls[t.depth]
	table, at := t.inTable(t.plan.Counting.BucketsAt(a.index, a.place.Indirect))
	index = t.widen(index)
	bucket := t.binary(ir.OpAdd, table, t.withConst(ir.OpMul, t.withConst(ir.OpAnd, index, pgo.Buckets-1), pgo.BucketSize))
	choose := func(cond, x, y ir.Value) ir.Value {
		return t.emit(ir.Inst{Op: ir.OpSelect, Type: ir.I64, Args: [3]ir.Value{cond, x, y}})
	}
	votes := t.loadNative(ir.I64, bucket, at+pgo.BucketVotes)
	held := choose(t.isZero(votes), index, t.loadNative(ir.I64, bucket, at+pgo.BucketIndex))
	t.storeWord(bucket, at+pgo.BucketIndex, held)
	vote := choose(t.compare(ir.Eq, held, index), t.f.Const(ir.I64, 1), t.f.Const(ir.I64, -1))
	t.storeWord(bucket, at+pgo.BucketVotes, t.binary(ir.OpAdd, votes, vote))
}

// inTable returns an address and an offset that an access can take, for any offset in the table.
func (t *Translator) inTable(offset int64) (address ir.Value, rest int64) {
	const reach = 1 << 30
	return t.withConst(ir.OpAdd, t.loadContext(ir.I64, t.plan.Counting.Slot), offset/reach*reach), offset % reach
}

func (t *Translator) storeWord(address ir.Value, offset int64, v ir.Value) {
	t.emit(ir.Inst{Op: ir.OpStoreNative, Imm: offset, Args: [3]ir.Value{address, v}})
}
