package emit

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// pendingSafepoint is a call that the runtime must know about.
type pendingSafepoint struct {
	returns Mark
	roots   regalloc.Span
	pad     Label
}

// NoteCall follows the encoding of a call.
func (e *Emitter) NoteCall() {
	if in := &e.Func.Insts[e.id]; in.Throws || in.Roots.Len() > 0 || e.Source.Cells.Refs > 0 {
		e.safepoints = append(e.safepoints, pendingSafepoint{e.b.Here(), in.Roots, noLabel})
	}
}

// land starts a landing pad.
func (e *Emitter) land(origin frametable.Origin) {
	e.Span(origin, frametable.Plain)
	e.machine.Land()
	e.Span(origin, frametable.Call)
	e.machine.Call(link.Landing.Symbol(0))
}

func (e *Emitter) writeSafepoints(code *link.Code) {
	for _, pending := range e.safepoints {
		s := frametable.Safepoint{Return: e.b.Offset(pending.returns)}
		if refs := e.Source.Cells.Refs; refs > 0 {
			s.Run = frametable.RootRun{Above: uint32(e.Source.Record.Size), Count: uint32(refs)}
		}
		if pending.pad != noLabel {
			s.Pad = e.b.LabelOffset(pending.pad)
		}
		e.Source.Meter.Charge(6 * pending.roots.Len())
		for _, slot := range e.Func.Roots[pending.roots.Start:pending.roots.End] {
			s.Roots = append(s.Roots, uint32(-e.Frame.Offsets[slot.Slot()]))
		}
		slices.Sort(s.Roots)
		code.Safepoints = append(code.Safepoints, s)
	}
	e.safepoints = e.safepoints[:0]
}
