package amd64

import "github.com/pithwasm/pith/internal/compiler/regalloc"

// The memory of what selection makes, in bytes, with the allocator's and the emitter's entries for it.
const (
	instBytes  = 40 + regalloc.InstBytes
	blockBytes = 24 + regalloc.BlockBytes
	vregBytes  = 16 + regalloc.VRegBytes
)

// chargeEvery is how many instructions are encoded between two calls of charge.
const chargeEvery = 64

// charge counts the emitter's lists, and the copies that finishing the function makes of them.
func (e *emitter) charge() {
	bytes := 2*len(e.code) + 26*len(e.jumps) + 8*len(e.labels) + 36*len(e.refs) + 36*len(e.constants) + 40*len(e.spans) +
		40*len(e.frame.unwind) + 64*len(e.flow.detours) + 72*len(e.safepoints) + 24*len(e.outliner.listing.Steps)
	if bytes > e.charged {
		e.source.Meter.Charge(bytes - e.charged)
		e.charged = bytes
	}
}
