package emit

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/frametable"
)

// A function that is to be small is encoded twice. The first time lists its steps: the moves and
// instructions that would work as well in a fragment. The second time, each run of steps that package
// outline has chosen is taken back as soon as it is complete, and a call takes its place.

type outliner struct {
	// price is that of the current block. While it is zero, there are no steps.
	price   uint8
	listing outline.Listing
	// uses are those that have yet to be made, and first is the start of the first.
	uses  []outline.Use
	first Cursor
	// end is where the last step ended, and inline the inlined call that it was part of.
	end    Mark
	inline frametable.InlineID
	// other is what a fragment has in place of the next step, if that differs.
	other []byte
}

// Cursor is a state of the encoding to which it can go back.
type Cursor struct {
	mark          Mark
	relocs, spans int
}

func (o *outliner) reset(uses []outline.Use) {
	l := &o.listing
	*o = outliner{listing: outline.Listing{Steps: l.Steps[:0], Code: l.Code[:0], Callees: l.Callees[:0]}, uses: uses, other: o.other[:0]}
}

// Outlining reports whether the current block has steps. If not, Step is of no use.
func (e *Emitter) Outlining() bool { return e.outliner.price != 0 }

// Cursor precedes the encoding of each move and each instruction, and returns the present state.
func (e *Emitter) Cursor() Cursor {
	e.tails.begin(e.b)
	return Cursor{e.b.Here(), len(e.b.relocs), len(e.spans)}
}

// OnlyInFragments takes back the code from start on. If the step that is encoded next moves to a fragment, it takes that form.
func (e *Emitter) OnlyInFragments(start int) {
	if e.Outlining() {
		e.outliner.other = append(e.outliner.other, e.b.Code[start:]...)
	}
	e.b.Code = e.b.Code[:start]
}

// Step follows the encoding of a move, or of an instruction that would work as well in a fragment. It
// reports whether it has replaced that, with some that came before, by a call.
func (e *Emitter) Step(start Cursor, isCall bool) (replaced bool) {
	o, size := &e.outliner, len(e.b.Code)-int(start.mark.bytes)
	if size == 0 || size > math.MaxUint8 || int(start.mark.jumps) != len(e.b.jumps) || len(e.b.relocs) != start.relocs && !isCall {
		return false
	}
	span := e.spans[len(e.spans)-1]
	s := outline.Step{
		Price:   o.price,
		Follows: start.mark == o.end && start.mark != e.b.lastBound && span.origin.Inline == o.inline,
		Faults:  span.kind == frametable.Trap && span.at.bytes >= start.mark.bytes,
	}
	if isCall {
		o.listing.Callees = append(o.listing.Callees, e.b.relocs[start.relocs].to.Callee())
	} else {
		code := e.b.Code[start.mark.bytes:]
		if len(o.other) > 0 {
			code, o.other = o.other, o.other[:0]
		}
		s.Size, s.Grows, o.listing.Code = uint8(len(code)), uint8(len(code)-size), append(o.listing.Code, code...)
	}
	n := int32(len(o.listing.Steps))
	o.listing.Steps = append(o.listing.Steps, s)
	if len(o.uses) > 0 && n == o.uses[0].First {
		o.first = start
	}
	if len(o.uses) > 0 && n == o.uses[0].Last {
		e.callFragment(o.first, o.uses[0].Fragment)
		o.uses, replaced = o.uses[1:], true
	}
	o.end, o.inline = e.b.Here(), span.origin.Inline
	return replaced
}

// callFragment replaces what has been encoded since start. The call gets the span of the one site
// among that, if there is one.
func (e *Emitter) callFragment(start Cursor, id outline.FragmentID) {
	last := e.spans[len(e.spans)-1]
	site := pendingSpan{origin: last.origin}
	for _, s := range e.spans[start.spans-1:] {
		if s.kind != frametable.Plain && s.at.bytes >= start.mark.bytes {
			site = s
		}
	}
	e.b.Code, e.b.relocs, e.spans = e.b.Code[:start.mark.bytes], e.b.relocs[:start.relocs], e.spans[:start.spans]
	e.tails.starts, e.tails.last = 0, start.mark.bytes
	e.Span(site.origin, site.kind)
	e.machine.Call(link.Fragment.Symbol(uint32(id)))
	if last.kind == frametable.Plain {
		e.Span(last.origin, last.kind)
	}
}
