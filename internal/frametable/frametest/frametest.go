// Package frametest makes up frame tables for tests, and answers lookups in them the slow way.
package frametest

import (
	"math/rand/v2"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// BodySize is the size of every made-up function's wasm body: function n starts at n*BodySize.
const BodySize = 2000

// Func is a function at its offset in the code.
type Func struct {
	Start uint32
	frametable.Function
}

// Program is a list of functions in address order.
type Program []Func

// Random returns a program of n functions, with their indexes out of order, gaps between them,
// spans of very different sizes, and nested and recursive inlining.
func Random(seed uint64, n int) Program {
	r := rand.New(rand.NewPCG(seed, 0))
	program, start := make(Program, n), r.Uint32N(100)
	indexes := r.Perm(2 * n)
	for i := range program {
		index := wasm.FuncIndex(indexes[i])
		if seed%2 == 0 {
			index = wasm.FuncIndex(i)
		}
		program[i] = Func{start, randomFunction(r, index, 2*n)}
		start += program[i].Size + r.Uint32N(3)*r.Uint32N(16)
	}
	return program
}

func randomFunction(r *rand.Rand, index wasm.FuncIndex, funcs int) frametable.Function {
	f := frametable.Function{Index: index, Body: wasm.CodeOffset(index * BodySize)}
	offsetIn := func(id frametable.InlineID) wasm.CodeOffset {
		in := index
		if id != 0 {
			in = f.Inlines[id-1].Callee
		}
		return wasm.CodeOffset(uint32(in)*BodySize + r.Uint32N(1+r.Uint32N(BodySize)))
	}
	for range r.IntN(3) * r.IntN(5) {
		parent := frametable.InlineID(r.IntN(len(f.Inlines) + 1))
		f.Inlines = append(f.Inlines, frametable.Inline{Parent: parent, Site: offsetIn(parent), Callee: wasm.FuncIndex(r.IntN(funcs))})
	}

	const prologueSize = 4
	f.Spans, f.Size = []frametable.Span{{Origin: frametable.Origin{Offset: f.Body}}}, prologueSize
	var id frametable.InlineID
	for range r.IntN(1 + r.IntN(300)) {
		if r.IntN(4) == 0 {
			id = frametable.InlineID(r.IntN(len(f.Inlines) + 1))
		}
		s := frametable.Span{Start: f.Size, Origin: frametable.Origin{Offset: offsetIn(id), Inline: id}, Kind: frametable.SpanKind(r.IntN(3))}
		if s.Kind == frametable.Plain && s.Origin == f.Spans[len(f.Spans)-1].Origin {
			continue // packing would join the two
		}
		f.Spans = append(f.Spans, s)
		f.Size += 1 + r.Uint32N(7)
		if s.Kind == frametable.Plain && r.IntN(50) == 0 {
			f.Size += r.Uint32N(5000)
		}
	}
	return f
}

// Full packs the program.
func (p Program) Full() frametable.Full {
	placed := make([]frametable.Placed, len(p))
	for i := range p {
		placed[i] = frametable.Placed{Start: p[i].Start, Frames: frametable.Pack(&p[i].Function)}
	}
	full, err := frametable.NewFull(placed)
	if err != nil {
		panic(err)
	}
	return full
}

// CodeSize returns the offset at which the last function ends.
func (p Program) CodeSize() uint32 {
	return p[len(p)-1].Start + p[len(p)-1].Size
}

// Place is a span and the frames that belong to it.
type Place struct {
	// PC is the offset by which the span is looked up. It covers From up to To.
	PC, From, To uint32
	Kind         frametable.SpanKind
	Frames       []frametable.Frame
}

// Places yields every span.
func (p Program) Places(yield func(Place) bool) {
	for _, f := range p {
		for i, s := range f.Spans {
			place := Place{PC: f.Start + f.SitePC(i), From: f.Start + s.Start, To: f.Start + f.SpanEnd(i), Kind: s.Kind}
			o := s.Origin
			for o.Inline != 0 {
				in := f.Inlines[o.Inline-1]
				place.Frames = append(place.Frames, frametable.Frame{Func: in.Callee, Offset: o.Offset, HasFunc: true, HasOffset: true})
				o = frametable.Origin{Offset: in.Site, Inline: in.Parent}
			}
			place.Frames = append(place.Frames, frametable.Frame{Func: f.Index, Offset: o.Offset, HasFunc: true, HasOffset: true})
			if !yield(place) {
				return
			}
		}
	}
}
