package amd64

import (
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// pendingSafepoint is a call that the runtime must know about.
type pendingSafepoint struct {
	returns mark
	roots   regalloc.Span
	pad     label
}

// noteCall follows the encoding of a call.
func (e *emitter) noteCall() {
	if in := &e.f.Insts[e.id]; in.Throws || in.Roots.Len() > 0 || e.source.Cells.Refs > 0 {
		e.safepoints = append(e.safepoints, pendingSafepoint{e.here(), in.Roots, noLabel})
	}
}

// land starts a landing pad, which has only the frame pointer to go by. The context was pushed last.
func (e *emitter) land(origin frametable.Origin) {
	e.span(origin, frametable.Plain)
	e.op(opLea|wide, rsp, at(rbp, -e.frame.size-wordSize*int32(bits.OnesCount64(uint64(e.frame.saved)))))
	e.op(opLoad|wide, contextReg, at(rsp, 0))
	e.span(origin, frametable.Call)
	e.call(landingPad.symbol(0))
}

func (e *emitter) writeSafepoints(code *link.Code) {
	for _, pending := range e.safepoints {
		s := frametable.Safepoint{Return: e.offset(pending.returns)}
		if refs := e.source.Cells.Refs; refs > 0 {
			s.Run = frametable.RootRun{Above: uint32(e.source.Record.Size), Count: uint32(refs)}
		}
		if pending.pad != noLabel {
			s.Pad = e.offset(e.labels[pending.pad])
		}
		e.source.Meter.Charge(6 * pending.roots.Len())
		for _, slot := range e.f.Roots[pending.roots.Start:pending.roots.End] {
			s.Roots = append(s.Roots, uint32(-e.frame.offsets[slot.Slot()]))
		}
		slices.Sort(s.Roots)
		code.Safepoints = append(code.Safepoints, s)
	}
	e.safepoints = e.safepoints[:0]
}
