package pgo

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/wasm"
)

// A call_indirect has a few buckets, and the low bits of the index that it calls choose one. A bucket elects the
// index that has a majority there: one that is held gains a vote or loses one, and one that has none is replaced.
const (
	Buckets = 8
	// The layout of a bucket, in bytes.
	BucketIndex = 0
	BucketVotes = 8
	BucketSize  = 16

	// CounterSize is the bytes of a counter.
	CounterSize = 8
)

// A Table is where the instances of an image that counts do so. They all share it, with no lock, so
// those that run at once may lose a few counts.
type Table struct {
	// Words has each function's counters, and then its buckets.
	Words []uint64
	// Slot is where an instance's context has their address. The compiler chooses it.
	Slot abi.ContextOffset

	imported uint32
	funcs    []survey
	starts   []int64 // in Words
	elements map[wasm.TableIndex]map[uint32]wasm.FuncIndex
}

// NewTable returns one of zeros. It keeps nothing of the module.
func NewTable(m *wasm.Module, meter *budget.Meter) *Table {
	t := &Table{imported: m.Imported[wasm.ExternFunc], funcs: surveyAll(m, meter), elements: map[wasm.TableIndex]map[uint32]wasm.FuncIndex{}}
	words := int64(1)
	for _, s := range t.funcs {
		t.starts = append(t.starts, words)
		words += int64(s.end.Counter) + int64(s.end.Indirect)*Buckets*BucketSize/CounterSize
		for _, table := range s.tables {
			if t.elements[table] == nil {
				t.elements[table] = staticElements(m, table)
			}
		}
	}
	meter.Keep(int(words) * CounterSize)
	t.Words = make([]uint64, words)
	return t
}

// CounterAt returns the offset in bytes of one of a function's counters.
func (t *Table) CounterAt(f wasm.FuncIndex, counter uint32) int64 {
	return (t.starts[uint32(f)-t.imported] + int64(counter)) * CounterSize
}

// BucketsAt returns that of the first bucket of one of its call_indirect instructions.
func (t *Table) BucketsAt(f wasm.FuncIndex, site uint32) int64 {
	return t.CounterAt(f, t.funcs[uint32(f)-t.imported].end.Counter) + int64(site)*Buckets*BucketSize
}

// Encode returns the file of what has been counted so far.
func (t *Table) Encode() []byte {
	funcs := make([]recorded, len(t.funcs))
	for i, s := range t.funcs {
		f := &funcs[i]
		if f.shape = s.shape; t.Words[t.starts[i]] == 0 {
			continue
		}
		f.Counters = t.Words[t.starts[i]:][:s.end.Counter]
		for site, table := range s.tables {
			at := t.BucketsAt(wasm.FuncIndex(t.imported+uint32(i)), uint32(site))
			for end := at + Buckets*BucketSize; at < end; at += BucketSize {
				index, votes := t.Words[(at+BucketIndex)/CounterSize], t.Words[(at+BucketVotes)/CounterSize]
				if callee, ok := t.elements[table][uint32(index)]; ok && votes != 0 && uint32(callee) >= t.imported {
					f.Callees = append(f.Callees, Callee{uint32(site), callee - wasm.FuncIndex(t.imported), votes})
				}
			}
		}
	}
	return encode(funcs)
}
