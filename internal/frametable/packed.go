package frametable

import (
	"encoding/binary"
	"sort"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Packed is a Function in a few bytes a span, searchable in place. Debug files hold it as it
// is. Numbers are LEB128 unless a width is given:
//
//	Index, Body, Size
//	count, then for each inline:      Parent u32, Site u32, Callee u32
//	count, then for each checkpoint:  Start u32, offset in the spans u32
//	length, then for each step:       At less the last, Op, Register, zigzag Offset
//	for each span:                    size<<3 | newInline<<2 | Kind, [Inline], Offset less the last
//
// Decoding can start at every spansPerCheckpoint'th span, where the last origin is reset to the
// function's Body. The first span has no checkpoint.
type Packed []byte

const (
	spansPerCheckpoint = 16
	inlineSize         = 12
	checkpointSize     = 8

	spanKindMask  = 3
	spanNewInline = 4
	spanSizeShift = 3
)

var le = binary.LittleEndian

// Pack encodes f, and keeps no reference to it. Empty spans are left out, and neighbouring Plain
// spans with one origin are joined.
func Pack(f *Function) Packed {
	spans, checkpoints := packSpans(f)
	var unwind []byte
	var at uint32
	for _, s := range f.Unwind {
		unwind = append(wire.Append(unwind, s.At-at), byte(s.Op), s.Register)
		unwind = wire.Append(unwind, wire.Delta(0, s.Offset))
		at = s.At
	}

	const headerRoom = 20
	b := make([]byte, 0, headerRoom+len(f.Inlines)*inlineSize+len(checkpoints)+len(unwind)+len(spans))
	b = wire.Append(wire.Append(wire.Append(b, f.Index), f.Body), f.Size)
	b = wire.AppendCount(b, len(f.Inlines))
	for _, in := range f.Inlines {
		b = le.AppendUint32(le.AppendUint32(le.AppendUint32(b, uint32(in.Parent)), uint32(in.Site)), uint32(in.Callee))
	}
	b = append(wire.AppendCount(b, len(checkpoints)/checkpointSize), checkpoints...)
	return append(wire.AppendBytes(b, unwind), spans...)
}

func packSpans(f *Function) (spans, checkpoints []byte) {
	spans = make([]byte, 0, 5*len(f.Spans)/2)
	last, count := Origin{Offset: f.Body}, 0
	for i := 0; i < len(f.Spans); {
		s := f.Spans[i]
		i++
		for s.Kind == Plain && i < len(f.Spans) && f.Spans[i].Kind == Plain && f.Spans[i].Origin == s.Origin {
			i++
		}
		size := f.SpanEnd(i-1) - s.Start
		if size == 0 {
			continue
		}
		if count > 0 && count%spansPerCheckpoint == 0 {
			checkpoints = le.AppendUint32(le.AppendUint32(checkpoints, s.Start), uint32(len(spans)))
			last = Origin{Offset: f.Body}
		}
		count++
		head := uint64(size)<<spanSizeShift | uint64(s.Kind)
		if s.Origin.Inline == last.Inline {
			spans = wire.Append(spans, head)
		} else {
			spans = wire.Append(wire.Append(spans, head|spanNewInline), s.Origin.Inline)
		}
		spans = wire.Append(spans, wire.Delta(last.Offset, s.Origin.Offset))
		last = s.Origin
	}
	return spans, checkpoints
}

// packedParts is a Packed with its header read. Damaged bytes give empty parts.
type packedParts struct {
	index                               wasm.FuncIndex
	body                                wasm.CodeOffset
	size                                uint32
	inlines, checkpoints, unwind, spans []byte
}

func (p Packed) parts() packedParts {
	r := wire.NewReader(p)
	parts := packedParts{index: wasm.FuncIndex(r.Uint32()), body: wasm.CodeOffset(r.Uint32()), size: r.Uint32()}
	parts.inlines = r.Take(uint64(r.Uint32()) * inlineSize)
	parts.checkpoints = r.Take(uint64(r.Uint32()) * checkpointSize)
	parts.unwind = r.Bytes()
	parts.spans = r.Rest()
	return parts
}

// inline returns the inlined call with the given ID, if there is one that obeys the rule on parents.
func (p *packedParts) inline(id InlineID) (Inline, bool) {
	if id == 0 || uint64(id) > uint64(len(p.inlines)/inlineSize) {
		return Inline{}, false
	}
	b := p.inlines[int(id-1)*inlineSize:]
	in := Inline{InlineID(le.Uint32(b)), wasm.CodeOffset(le.Uint32(b[4:])), wasm.FuncIndex(le.Uint32(b[8:]))}
	return in, in.Parent < id
}

// readSpan reads the span that starts at start and follows origin last, and returns its end too.
func readSpan(r *wire.Reader, start uint32, last Origin) (Span, uint32) {
	head := r.Uint64()
	if head&spanNewInline != 0 {
		last.Inline = InlineID(r.Uint32())
	}
	last.Offset = wire.Step(last.Offset, r.Uint32())
	return Span{start, last, SpanKind(head & spanKindMask)}, start + uint32(head>>spanSizeShift)
}

// Index returns the function's index.
func (p Packed) Index() wasm.FuncIndex {
	return p.parts().index
}

// Size returns the length of the function's machine code.
func (p Packed) Size() uint32 {
	return p.parts().size
}

// Unpack decodes p into f, reusing f's slices. It stops at the first sign of damage, so what it
// gives always obeys the rules on inline IDs.
func (p Packed) Unpack(f *Function) {
	parts := p.parts()
	*f = Function{parts.index, parts.body, parts.size, f.Spans[:0], f.Inlines[:0], f.Unwind[:0]}
	for in, ok := parts.inline(1); ok; in, ok = parts.inline(InlineID(len(f.Inlines) + 1)) {
		f.Inlines = append(f.Inlines, in)
	}

	var at uint32
	for r := wire.NewReader(parts.unwind); r.More(); {
		at += r.Uint32()
		if b := r.Take(2); b != nil {
			f.Unwind = append(f.Unwind, UnwindStep{at, UnwindOp(b[0]), b[1], wire.Step(int32(0), r.Uint32())})
		}
	}

	var s Span
	var end uint32
	for r := wire.NewReader(parts.spans); r.More(); {
		if len(f.Spans)%spansPerCheckpoint == 0 {
			s.Origin = Origin{Offset: f.Body}
		}
		s, end = readSpan(&r, end, s.Origin)
		if r.Failed() || uint64(s.Origin.Inline) > uint64(len(f.Inlines)) {
			return
		}
		f.Spans = append(f.Spans, s)
	}
}

// find returns the span that holds offset at of the function.
func (p *packedParts) find(at uint32) (Span, bool) {
	n := sort.Search(len(p.checkpoints)/checkpointSize, func(i int) bool {
		return le.Uint32(p.checkpoints[i*checkpointSize:]) > at
	})
	r := wire.NewReader(p.spans)
	var end uint32
	if n > 0 {
		checkpoint := p.checkpoints[(n-1)*checkpointSize:]
		end = le.Uint32(checkpoint)
		r.Take(uint64(le.Uint32(checkpoint[4:])))
	}
	s := Span{Origin: Origin{Offset: p.body}}
	for range spansPerCheckpoint {
		s, end = readSpan(&r, end, s.Origin)
		if r.Failed() {
			break
		}
		if at < end {
			return s, true
		}
	}
	return Span{}, false
}

// appendFrames appends the frames at offset at of the function, innermost first.
func (p Packed) appendFrames(dst []Frame, at uint32) []Frame {
	parts := p.parts()
	if at >= parts.size {
		return dst
	}
	s, ok := parts.find(at)
	frames := dst
	for ok && s.Origin.Inline != 0 {
		var in Inline
		in, ok = parts.inline(s.Origin.Inline)
		frames = append(frames, Frame{Func: in.Callee, Offset: s.Origin.Offset, HasFunc: true, HasOffset: true})
		s.Origin = Origin{in.Site, in.Parent}
	}
	if !ok {
		return append(dst, Frame{Func: parts.index, HasFunc: true})
	}
	return append(frames, Frame{Func: parts.index, Offset: s.Origin.Offset, HasFunc: true, HasOffset: true})
}
