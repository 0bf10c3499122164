package frametable

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Longer blocks spread an index entry more thinly, and take longer to search.
const (
	sitesPerBlock  = 192
	rangesPerBlock = 128
)

// EncodeCompact returns the bytes of a Compact table with the given layers of full.
func EncodeCompact(full Full, layers Layers) ([]byte, error) {
	if layers == 0 {
		return nil, nil
	}
	e := encoder{layers: layers, callees: map[wasm.FuncIndex]*callee{}}
	e.ranges.withCalls = layers.callsToTraps()
	for _, f := range full.All() {
		e.countCallees(f)
	}
	b := e.appendCallees(wire.Append(nil, layers))
	for start, f := range full.All() {
		e.addFunc(start, f)
	}
	b = wire.AppendBytes(wire.AppendBytes(b, e.ranges.finish()), e.sites.finish())
	if len(b) > math.MaxInt32 {
		return nil, errTooLarge
	}
	return b, nil
}

// callee is a function that has been inlined.
type callee struct {
	index  wasm.FuncIndex
	base   wasm.CodeOffset // the first offset that a site needs in it
	based  bool
	uses   int
	number int32
}

type encoder struct {
	layers  Layers
	callees map[wasm.FuncIndex]*callee
	ranges  rangeWriter
	sites   siteWriter
	chain   []Inline
}

// keeps reports whether the table says anything about spans of the given kind.
func (e *encoder) keeps(kind SpanKind) bool {
	return e.layers.Covers(kind) || kind != Plain && e.layers&Funcs != 0 || kind == Trap && e.layers.callsToTraps()
}

func (e *encoder) countCallees(f *Function) {
	var last InlineID
	for _, s := range f.Spans {
		if !e.keeps(s.Kind) {
			continue
		}
		for o := s.Origin; o.Inline != 0; {
			in := f.Inlines[o.Inline-1]
			c := e.callees[in.Callee]
			if c == nil {
				c = &callee{index: in.Callee}
				e.callees[in.Callee] = c
			}
			if s.Origin.Inline != last {
				c.uses++
			}
			if !c.based && (e.layers.Covers(s.Kind) || e.layers.callsToTraps() && o != s.Origin) {
				c.base, c.based = o.Offset, true
			}
			o = Origin{in.Site, in.Parent}
		}
		last = s.Origin.Inline
	}
}

func (e *encoder) appendCallees(b []byte) []byte {
	callees := slices.SortedFunc(maps.Values(e.callees), func(a, b *callee) int {
		return cmp.Or(cmp.Compare(b.uses, a.uses), cmp.Compare(a.index, b.index))
	})
	var indexWidth, baseWidth int
	for _, c := range callees {
		if e.layers&Funcs != 0 {
			indexWidth = max(indexWidth, bits.Len32(uint32(c.index)))
		}
		baseWidth = max(baseWidth, bits.Len32(uint32(c.base)))
	}
	var w bitWriter
	for i, c := range callees {
		c.number = int32(i)
		w.write(uint32(c.index), indexWidth)
		w.write(uint32(c.base), baseWidth)
	}
	return wire.AppendBytes(append(b, byte(indexWidth), byte(baseWidth)), w.bytes)
}

func (e *encoder) addFunc(start uint32, f *Function) {
	if e.layers&Funcs != 0 {
		e.ranges.move(start, f.Index, nil, e.callees)
	}
	for i, s := range f.Spans {
		if !e.keeps(s.Kind) {
			continue
		}
		e.chain = e.chain[:0]
		for id := s.Origin.Inline; id != 0; id = f.Inlines[id-1].Parent {
			e.chain = append(e.chain, f.Inlines[id-1])
		}
		slices.Reverse(e.chain)
		pc := start + f.SitePC(i)
		if e.layers.Covers(s.Kind) {
			e.sites.addSite(pc, e.chain, s.Origin.Offset, e.callees)
		} else {
			e.ranges.addSite(pc, e.chain, e.callees)
		}
	}
}

// rangeWriter writes the stream of ranges. Its fields are what a reader would have.
type rangeWriter struct {
	streamWriter
	at       uint32
	function wasm.FuncIndex
	chain    []Inline
	lastSite uint32
	// withCalls adds where each inlined function was called.
	withCalls bool
	lastCall  wasm.CodeOffset
}

// sharedCallees counts the inlined calls that chain keeps.
func (w *rangeWriter) sharedCallees(chain []Inline) int {
	n := 0
	for n < len(chain) && n < len(w.chain) && chain[n].Callee == w.chain[n].Callee &&
		(!w.withCalls || chain[n].Site == w.chain[n].Site) {
		n++
	}
	return n
}

func (w *rangeWriter) addSite(pc uint32, chain []Inline, callees map[wasm.FuncIndex]*callee) {
	// Any offset since the last site would do for a change, and the nearest is the cheapest.
	if n := w.sharedCallees(chain); n < len(w.chain) {
		w.move(w.lastSite+1, w.function, chain, callees)
	} else if n < len(chain) {
		w.move(pc, w.function, chain, callees)
	}
	w.lastSite = pc
}

// move says that from offset at on, the code belongs to function and the calls inlined in it.
func (w *rangeWriter) move(at uint32, function wasm.FuncIndex, chain []Inline, callees map[wasm.FuncIndex]*callee) {
	advance := func(o op) {
		w.add(o, int32(at-w.at))
		w.at = at
	}
	if w.startEntry(at, rangesPerBlock) {
		w.at, w.function, w.lastCall = at, math.MaxUint32, 0
	}
	if function != w.function {
		if skip := function - w.function - 1; skip != 0 {
			w.add(opSkipFuncs, int32(skip))
		}
		advance(opNextFunc)
		w.function, w.chain = function, w.chain[:0]
	}
	shared := w.sharedCallees(chain)
	for range len(w.chain) - shared {
		advance(opLeaveAt)
	}
	for depth := shared; depth < len(chain); depth++ {
		if at != w.at {
			advance(opEnterAt)
		}
		in := chain[depth]
		w.add(opCallee, callees[in.Callee].number)
		switch {
		case !w.withCalls:
		case depth == 0:
			w.add(opCalledAt, int32(in.Site-w.lastCall))
			w.lastCall = in.Site
		default:
			w.add(opCalledAt, int32(in.Site-callees[chain[depth-1].Callee].base))
		}
	}
	w.chain = append(w.chain[:0], chain...)
}

// siteWriter writes the stream of sites. Its fields are what a reader would have.
type siteWriter struct {
	streamWriter
	pc     uint32
	offset wasm.CodeOffset
	chain  []Inline
}

func (w *siteWriter) addSite(pc uint32, chain []Inline, offset wasm.CodeOffset, callees map[wasm.FuncIndex]*callee) {
	bit := bits.Len32(pc^w.pc) - 1
	if w.startEntry(pc, sitesPerBlock) {
		w.offset, w.chain, bit = 0, w.chain[:0], 0
	}
	shared := 0
	for shared < len(chain) && shared < len(w.chain) &&
		chain[shared].Site == w.chain[shared].Site && chain[shared].Callee == w.chain[shared].Callee {
		shared++
	}
	if shared < len(w.chain) {
		w.add(opLeave, int32(len(w.chain)-shared))
		w.offset = w.chain[shared].Site
	}
	for _, in := range chain[shared:] {
		c := callees[in.Callee]
		w.add(opEnter, int32(in.Site-w.offset))
		w.add(opCallee, c.number)
		w.offset = c.base
	}
	w.add(opSite+op(bit), int32(offset-w.offset))
	w.pc, w.offset, w.chain = pc, offset, append(w.chain[:0], chain...)
}
