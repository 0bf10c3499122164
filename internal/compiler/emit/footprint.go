package emit

// chargeEvery is how many instructions are encoded between two calls of charge.
const chargeEvery = 64

// charge counts the emitter's lists, and the copies that finishing the function makes of them.
func (e *Emitter) charge() {
	bytes := 2*len(e.b.Code) + 48*len(e.b.jumps) + 56*len(e.tails.list) + 24*len(e.b.relays) + 8*len(e.b.labels) + 36*len(e.b.relocs) + 36*len(e.b.constants) + 40*len(e.spans) +
		40*len(e.unwind) + 64*len(e.flow.detours) + 72*len(e.safepoints) + 24*len(e.outliner.listing.Steps)
	if bytes > e.charged {
		e.Source.Meter.Charge(bytes - e.charged)
		e.charged = bytes
	}
}
