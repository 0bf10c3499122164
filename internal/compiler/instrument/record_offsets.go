package instrument

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/wasm"
)

// offsets tracks what the record's offset is known to hold. Sites are most of the recording's code,
// and neighbouring ones mostly differ in the lowest byte, which takes 4 bytes to store and not 7.
type offsets struct {
	// initial is what the field holds on entry.
	initial wasm.CodeOffset
	// atStart is what is known where each block starts, and last each block's last site.
	atStart, last []known
	now           known
}

// known is a value, but for some low bytes. The zero value is for a place that nothing has reached.
type known struct {
	value, unknown uint32
	reached        bool
}

func exactly(offset wasm.CodeOffset) known { return known{uint32(offset), 0, true} }

// meet returns what is known where two paths join.
func (k known) meet(other known) known {
	if !k.reached {
		return other
	}
	bytes := (bits.Len32(k.unknown|other.unknown|(k.value^other.value)) + 7) / 8
	k.unknown = uint32(1<<(8*bytes) - 1)
	return k
}

// findOffsets solves for atStart. A block's knowledge can only lose a byte at a time, so each is
// visited at most five times.
func (p *Recorder) findOffsets() {
	f, o := p.f, &p.offsets
	o.atStart, o.last = scratch.Zeroed(o.atStart, len(f.Blocks)), scratch.Zeroed(o.last, len(f.Blocks))
	for _, b := range f.Layout {
		for _, v := range f.Blocks[b].Insts {
			if in := &f.Insts[v]; p.storesOffset(in) {
				o.last[b] = exactly(in.Origin.Offset)
			}
		}
	}
	o.atStart[ir.Entry] = exactly(o.initial)
	for p.work = append(p.work[:0], ir.Entry); len(p.work) > 0; {
		b := p.pop()
		atEnd := o.last[b]
		if !atEnd.reached {
			atEnd = o.atStart[b]
		}
		for _, e := range f.Blocks[b].Succs {
			to := f.Edges[e].To
			if met := o.atStart[to].meet(atEnd); met != o.atStart[to] {
				o.atStart[to], p.work = met, append(p.work, to)
			}
		}
	}
}

func (o *offsets) enter(b ir.Block) { o.now = o.atStart[b] }

// storeOffset records the current origin.
func (p *Recorder) storeOffset() {
	before, after := p.offsets.now, exactly(p.origin.Offset)
	p.change(abi.RecordOffset, after.value, before.meet(after).unknown)
	p.offsets.now = after
}
