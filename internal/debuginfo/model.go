package debuginfo

import (
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// model is the part of a Source that a frame table needs, with everything numbered. Both the
// source table and the DWARF are written from it, so they agree.
type model struct {
	strings []string  // string 0 is empty
	names   []uint32  // the string of each function that has frames
	lines   []lineRow // by rising offset
	callers []place   // caller n is callers[n-1]
	locals  rowsWriter
	// accesses has a row wherever the text of AccessNamer changes.
	accesses rowsWriter

	// starts has the offsets of lines, so that a lookup is a count of bits.
	starts      bitSet
	startsBelow []uint32

	stringNumbers map[string]uint32
	callerNumbers map[place]uint32
}

type lineRow struct {
	from  wasm.CodeOffset
	place place
}

// selection says what a model holds.
type selection struct {
	names, locals, accesses bool
	// lines says which kinds of span need positions.
	lines func(frametable.SpanKind) bool
}

func newModel(frames frametable.Full, src Source, want selection) *model {
	m := &model{strings: []string{""}, stringNumbers: map[string]uint32{"": 0}, callerNumbers: map[place]uint32{}}
	var funcs, offsets bitSet
	for _, f := range frames.All() {
		funcs.add(uint32(f.Index))
		for _, s := range f.Spans {
			if want.lines(s.Kind) {
				offsets.add(uint32(s.Origin.Offset))
			}
		}
		for _, in := range f.Inlines {
			funcs.add(uint32(in.Callee))
			if want.lines(frametable.Call) || want.lines(frametable.Trap) {
				offsets.add(uint32(in.Site))
			}
		}
	}
	if want.names {
		for f := range funcs.all {
			m.names = append(m.names, make([]uint32, int(f)-len(m.names))...)
			m.names = append(m.names, m.number(src.FuncName(wasm.FuncIndex(f))))
		}
	}
	m.addLines(offsets, src, want.names)
	if want.locals {
		m.addLocals(funcs, src)
	}
	if want.accesses {
		m.addAccesses(offsets, src)
	}
	return m
}

func (m *model) number(s string) uint32 {
	n, ok := m.stringNumbers[s]
	if !ok {
		n = uint32(len(m.strings))
		m.strings, m.stringNumbers[s] = append(m.strings, s), n
	}
	return n
}

// addLines numbers the positions of each offset. Neighbouring offsets mostly share their outer
// frames, their function and their file, so only what differs from the last is looked up.
func (m *model) addLines(offsets bitSet, src Source, withNames bool) {
	var chain, last []Position // outermost first
	var places []place         // for last
	for at := range offsets.all {
		chain = src.AppendPositions(chain[:0], wasm.CodeOffset(at))
		slices.Reverse(chain)
		same := 0
		for same < len(chain) && same < len(last) && chain[same] == last[same] {
			same++
		}
		if len(chain) == 0 || same == len(chain) && same == len(last) {
			continue
		}
		places = append(places, make([]place, max(len(chain)-len(places), 0))...)
		for i := same; i < len(chain); i++ {
			pos, p := &chain[i], &places[i]
			p[colLine], p[colColumn] = pos.Line, pos.Column
			if i >= len(last) || pos.File != last[i].File {
				p[colFile] = m.number(pos.File)
			}
			if withNames && (i >= len(last) || pos.Function != last[i].Function) {
				p[colFunction] = m.number(pos.Function)
			}
			if i > 0 && (i > same || i >= len(last)) {
				p[colCaller] = m.callerNumber(places[i-1])
			}
		}
		if p := places[len(chain)-1]; len(m.lines) == 0 || m.lines[len(m.lines)-1].place != p {
			m.lines = append(m.lines, lineRow{wasm.CodeOffset(at), p})
			m.starts.add(at)
		}
		chain, last = last, chain
	}

	var below uint32
	for _, word := range m.starts {
		m.startsBelow = append(m.startsBelow, below)
		below += uint32(bits.OnesCount64(word))
	}
}

func (m *model) callerNumber(p place) uint32 {
	n, ok := m.callerNumbers[p]
	if !ok {
		m.callers = append(m.callers, p)
		n = uint32(len(m.callers))
		m.callerNumbers[p] = n
	}
	return n
}

// placeAt returns the innermost place of an offset that the model was asked to hold.
func (m *model) placeAt(at wasm.CodeOffset) place {
	n := len(m.lines)
	if word := int(at / 64); word < len(m.starts) {
		n = int(m.startsBelow[word]) + bits.OnesCount64(m.starts[word]<<(63-at%64))
	}
	if n == 0 {
		return place{}
	}
	return m.lines[n-1].place
}

// bitSet is a set of small numbers.
type bitSet []uint64

func (s *bitSet) add(n uint32) {
	if missing := int(n/64) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]uint64, missing)...)
	}
	(*s)[n/64] |= 1 << (n % 64)
}

// all yields the members in order.
func (s bitSet) all(yield func(uint32) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(uint32(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
