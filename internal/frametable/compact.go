package frametable

import (
	"iter"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Layers chooses what a Compact table holds. Images hold these numbers.
type Layers uint8

// The layers.
const (
	// Funcs gives the function at any offset, and at a site the functions inlined there too.
	Funcs Layers = 1 << iota
	// Calls gives the wasm offsets of every Call span, and of the inlined calls that lead to a trap.
	Calls
	// Traps gives the wasm offsets of every Trap span.
	Traps
)

// Covers reports whether the layers hold wasm offsets for the given kind of span.
func (l Layers) Covers(kind SpanKind) bool {
	return kind == Call && l&Calls != 0 || kind == Trap && l&Traps != 0
}

// callsToTraps reports whether the stream of ranges has the offsets of inlined calls. A trap's
// callers must have theirs even if the trap has none, whether or not they were inlined.
func (l Layers) callsToTraps() bool {
	return l&(Calls|Traps) == Calls
}

// Compact is the table that an image keeps:
//
//	Layers
//	the widths in bits of a callee's index and of its base offset, 0 to 32
//	length, then for each inlined function, most used first:  index, base offset
//	length, then the stream of ranges
//	length, then the stream of sites
//
// The stream of ranges says at which exact offsets each function starts. Where a site that the
// layers do not cover is in inlined code, it also gives the range that an inlined function spans,
// and with Calls where it was called. Without Funcs, all code counts as function 0.
//
// The stream of sites has the covered sites in address order, but not their addresses. A lookup
// is always for an address that is in the table, so it is enough to tell each site from the one
// before, by the highest bit in which their addresses differ. That takes half the room of a
// distance. The bits describe a binary trie of the block's addresses, which a lookup descends as
// it reads them (Ferguson's bit-tree, CACM 35(6), 1992). Inlined calls are entered and left by
// items between the sites, so a chain is stored once for a run of sites, and others pay nothing.
type Compact struct {
	layers                Layers
	indexWidth, baseWidth int
	callees               []byte
	ranges, sites         stream
}

// The ops of the stream of ranges. A block starts at its key, after function -1.
const (
	opNextFunc  op = iota + 1 // the next function starts this many bytes on
	opSkipFuncs               // add this to the index of the next function
	opEnterAt                 // an inlined function starts this many bytes on
	opLeaveAt                 // the innermost one ends this many bytes on
	opCallee                  // in both streams: the number of the function just entered

	// opCalledAt: the function just entered was called this far from its caller's base. If that is
	// not inlined, it counts from the block's last such call instead, or from 0.
	opCalledAt = opSite
)

// The ops of the stream of sites. A block starts at wasm offset 0, outside any inlined call.
const (
	opEnter op = opCallee + 1 + iota // an inlined call is this far from the last offset; go to the callee's base
	opLeave                          // leave this many inlined calls, and go back to the outermost's offset
	opSite                           // plus the distinguishing bit: a site is this far from the last offset
)

// ReadCompact returns the table that EncodeCompact wrote in b, and reports whether it is well
// formed. Empty bytes are an empty table.
func ReadCompact(b []byte) (*Compact, bool) {
	if len(b) == 0 {
		return &Compact{}, true
	}
	const maxWidth = 32
	r := wire.NewReader(b)
	t := &Compact{layers: Layers(r.Uint32()), indexWidth: int(r.Below(maxWidth + 1)), baseWidth: int(r.Below(maxWidth + 1))}
	t.callees = r.Bytes()
	var rangesOK, sitesOK bool
	t.ranges, rangesOK = readStream(r.Bytes())
	t.sites, sitesOK = readStream(r.Bytes())
	if r.Failed() || !rangesOK || !sitesOK {
		return &Compact{}, false
	}
	return t, true
}

// Layers returns what the table holds.
func (t *Compact) Layers() Layers {
	return t.layers
}

func (t *Compact) callee(number int32) Frame {
	r := bitReader{t.callees, uint64(uint32(number)) * uint64(t.indexWidth+t.baseWidth)}
	return Frame{Func: wasm.FuncIndex(r.read(t.indexWidth)), Offset: wasm.CodeOffset(r.read(t.baseWidth)), HasFunc: t.layers&Funcs != 0}
}

// AppendFrames implements Table.
func (t *Compact) AppendFrames(dst []Frame, pc uint32, kind SpanKind) []Frame {
	start := len(dst)
	dst = t.appendRange(dst, pc)
	inFunc := len(dst) > start && t.layers&Funcs != 0
	switch {
	case t.layers.Covers(kind) && inFunc:
		f := dst[start].Func
		dst = t.appendSite(dst[:start], pc)
		if len(dst) > start {
			dst[start].Func, dst[start].HasFunc = f, true
		}
	case t.layers.Covers(kind) && t.layers&Funcs == 0:
		dst = t.appendSite(dst[:start], pc)
	case kind == Plain && inFunc:
		dst = append(dst[:start], Frame{Func: dst[start].Func, HasFunc: true}) // inlined ranges are exact only at sites
	case !inFunc && (kind == Plain || len(dst) == start+1):
		dst = dst[:start]
	}
	slices.Reverse(dst[start:])
	return dst
}

// appendRange appends the functions at pc, outermost first.
func (t *Compact) appendRange(dst []Frame, pc uint32) []Frame {
	at, r, ok := t.ranges.find(pc)
	if !ok {
		return dst
	}
	start := len(dst)
	var next wasm.FuncIndex
	var lastCall wasm.CodeOffset
	// calls says where each frame calls the next. Until the end, a frame's own offset is its base.
	calls := make([]wasm.CodeOffset, 0, 8)
	for it := r.next(); it.op != opEnd; it = r.next() {
		if it.op == opNextFunc || it.op == opEnterAt || it.op == opLeaveAt {
			at += uint32(it.value)
			if at > pc {
				break
			}
		}
		switch it.op {
		case opNextFunc:
			dst = append(dst[:start], Frame{Func: next, HasFunc: t.layers&Funcs != 0})
			next++
		case opSkipFuncs:
			next += wasm.FuncIndex(it.value)
		case opCallee:
			dst = append(dst, t.callee(it.value))
			calls = append(calls[:max(len(dst)-start-2, 0)], 0)
		case opCalledAt:
			if depth := len(dst) - start - 2; depth == 0 {
				lastCall += wasm.CodeOffset(it.value)
				calls[0] = lastCall
			} else if depth > 0 {
				calls[depth] = dst[start+depth].Offset + wasm.CodeOffset(it.value)
			}
		case opLeaveAt:
			dst = dst[:max(len(dst)-1, start)]
		}
	}
	for i := range dst[start:] {
		f := &dst[start+i]
		f.Offset = 0
		if t.layers.callsToTraps() && start+i+1 < len(dst) {
			f.Offset, f.HasOffset = calls[i], true
		}
	}
	return dst
}

// siteReader follows the stream of sites through one block.
type siteReader struct {
	blockReader
	table *Compact
	stack []Frame // outermost first
}

func (t *Compact) readSites(r blockReader, stack []Frame) siteReader {
	return siteReader{r, t, append(stack[:0], Frame{HasOffset: true})}
}

// nextSite moves stack to the next site, and returns the bit that tells it from the last.
func (r *siteReader) nextSite() (bit int, ok bool) {
	for it := r.next(); it.op != opEnd; it = r.next() {
		switch it.op {
		case opCallee:
			callee := r.table.callee(it.value)
			callee.HasOffset = true
			r.stack = append(r.stack, callee)
		case opLeave:
			r.stack = r.stack[:len(r.stack)-min(int(max(it.value, 0)), len(r.stack)-1)]
		default:
			r.stack[len(r.stack)-1].Offset += wasm.CodeOffset(it.value)
			if it.op >= opSite {
				return int(it.op - opSite), true
			}
		}
	}
	return 0, false
}

// appendSite appends the frames of the site at pc, outermost first.
func (t *Compact) appendSite(dst []Frame, pc uint32) []Frame {
	_, block, ok := t.sites.find(pc)
	if !ok {
		return dst
	}
	start := len(dst)
	r := t.readSites(block, make([]Frame, 0, 8))
	// A site's bit is set in its address and clear in the one before. Where pc has that bit clear,
	// it is none of the sites from there up to the next one with a higher bit.
	passing := -1
	for bit, ok := r.nextSite(); ok; bit, ok = r.nextSite() {
		switch {
		case bit < passing:
		case pc>>bit&1 != 0 || len(dst) == start:
			dst, passing = append(dst[:start], r.stack...), -1
		default:
			passing = bit
		}
	}
	return dst
}

// Funcs yields the start of each function, in address order. It is empty without the layer Funcs.
func (t *Compact) Funcs() iter.Seq2[uint32, wasm.FuncIndex] {
	return func(yield func(uint32, wasm.FuncIndex) bool) {
		last := int64(-1) // a block that starts inside a function names it again
		for i := 0; i < t.ranges.numBlocks() && t.layers&Funcs != 0; i++ {
			at, r := t.ranges.block(i)
			var next wasm.FuncIndex
			for it := r.next(); it.op != opEnd; it = r.next() {
				switch it.op {
				case opSkipFuncs:
					next += wasm.FuncIndex(it.value)
				case opEnterAt, opLeaveAt:
					at += uint32(it.value)
				case opNextFunc:
					at += uint32(it.value)
					if int64(next) != last && !yield(at, next) {
						return
					}
					last = int64(next)
					next++
				}
			}
		}
	}
}

// Sites yields the frames of each covered site in address order, innermost first. The outermost
// has no function, which takes the site's address to find. The slice is reused.
func (t *Compact) Sites() iter.Seq[[]Frame] {
	return func(yield func([]Frame) bool) {
		var frames []Frame
		for i := range t.sites.numBlocks() {
			_, block := t.sites.block(i)
			r := t.readSites(block, nil)
			for _, ok := r.nextSite(); ok; _, ok = r.nextSite() {
				frames = append(frames[:0], r.stack...)
				slices.Reverse(frames)
				if !yield(frames) {
					return
				}
			}
		}
	}
}
