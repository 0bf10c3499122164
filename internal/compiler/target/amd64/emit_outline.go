package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/frametable"
)

// A function that is to be small is encoded twice. The first time lists its steps: the moves and
// instructions that would work as well in a fragment. The second time, each run of steps that package
// outline has chosen is taken back as soon as it is complete, and a call takes its place.

// The sizes of the instructions that outlining adds.
const (
	CallSize   = x86.CallSize
	ReturnSize = len(x86.Return)
)

// What outlining must save at a place, in bytes. A call to a fragment takes several cycles and another
// cache line: with no price at all, interpreters run half as fast. A block in a loop pays even if it
// seems rare, since every case of a large switch does.
const (
	coldPrice      = 1
	warmPrice      = 8
	pricePerRun    = 36
	priceInAnyLoop = 24
)

// priceOf returns the outline.Step.Price for a block, or zero if nothing in it is to be outlined.
func priceOf(b *layout.Block) uint8 {
	if b.Cold {
		return coldPrice
	}
	// The conversion keeps the product from being fused with the sum, which only some hosts would do.
	price := warmPrice + float32(pricePerRun*b.Freq)
	if b.Loop != ir.NoBlock {
		price += priceInAnyLoop
	}
	if price > math.MaxUint8 {
		return 0
	}
	return uint8(price)
}

type outliner struct {
	// price is that of the current block. While it is zero, there are no steps.
	price   uint8
	listing outline.Listing
	// uses are those that have yet to be made, and first is the start of the first.
	uses  []outline.Use
	first cursor
	// end is where the last step ended, and inline the inlined call that it was part of.
	end    mark
	inline frametable.InlineID
}

// cursor is a state of the encoding to which it can go back.
type cursor struct {
	mark
	refs, spans int
}

func (o *outliner) reset(uses []outline.Use) {
	l := &o.listing
	*o = outliner{listing: outline.Listing{Steps: l.Steps[:0], Code: l.Code[:0], Callees: l.Callees[:0]}, uses: uses}
}

func (e *emitter) cursor() cursor { return cursor{e.here(), len(e.refs), len(e.spans)} }

// step follows the encoding of a move, or of an instruction that does not use the stack pointer.
func (e *emitter) step(start cursor, isCall bool) {
	o, size := &e.outliner, len(e.code)-int(start.bytes)
	if size == 0 || size > math.MaxUint8 || int(start.jumps) != len(e.jumps) || len(e.refs) != start.refs && !isCall {
		return
	}
	span := e.spans[len(e.spans)-1]
	s := outline.Step{
		Price:   o.price,
		Follows: start.mark == o.end && start.mark != e.lastBound && span.origin.Inline == o.inline,
		Faults:  span.kind == frametable.Trap && span.at.bytes >= start.bytes,
	}
	if isCall {
		o.listing.Callees = append(o.listing.Callees, e.refs[start.refs].target.Callee())
	} else {
		s.Size, o.listing.Code = uint8(size), append(o.listing.Code, e.code[start.bytes:]...)
	}
	n := int32(len(o.listing.Steps))
	o.listing.Steps = append(o.listing.Steps, s)
	if len(o.uses) > 0 && n == o.uses[0].First {
		o.first = start
	}
	if len(o.uses) > 0 && n == o.uses[0].Last {
		e.callFragment(o.first, o.uses[0].Fragment)
		o.uses = o.uses[1:]
	}
	o.end, o.inline = e.here(), span.origin.Inline
}

// callFragment replaces what has been encoded since start. The call gets the span of the one site
// among that, if there is one.
func (e *emitter) callFragment(start cursor, id outline.FragmentID) {
	end, last := e.here(), e.spans[len(e.spans)-1]
	site := pendingSpan{origin: last.origin}
	for _, s := range e.spans[start.spans-1:] {
		if s.kind != frametable.Plain && s.at.bytes >= start.bytes {
			site = s
		}
	}
	e.code, e.refs, e.spans = e.code[:start.bytes], e.refs[:start.refs], e.spans[:start.spans]
	e.span(site.origin, site.kind)
	e.call(link.Fragment.Symbol(uint32(id)))
	if last.kind == frametable.Plain {
		e.span(last.origin, last.kind)
	}
	// What is known of the flags must stay the same, or the steps would differ from those listed.
	if e.zeroFlag.at == end {
		e.zeroFlag.at = e.here()
	} else {
		e.zeroFlag = zeroFlag{}
	}
}

// Fragment returns the code of a fragment.
func (s *Stubs) Fragment(f outline.Fragment) link.Code {
	if s.code = append(s.code, f.Code...); f.Calls {
		s.jumpOut(link.CalleeSymbol(f.Callee))
	} else {
		s.ret()
	}
	return s.done()
}
