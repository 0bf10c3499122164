package debuginfo

import (
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/pithwasm/pith/internal/wire"
)

var le = binary.LittleEndian

// rows is a table of places by rising key, searched in place:
//
//	length, then for each block:  key of its first row u32, offset of its first byte u32
//	length, then for each row:    (key less the last)<<5 | a bit for each column that changes,
//	                              then the zigzag change in each of those columns
//
// A block starts from its key and a row of zeros.
type rows struct {
	index, data []byte
}

// place is a Position in numbers.
type place [numColumns]uint32

// The columns of a place.
const (
	colLine = iota
	colColumn
	colFile     // a string's number
	colFunction // a string's number
	colCaller   // the number of the place into which the function was inlined, or zero
	numColumns
)

const (
	rowsPerBlock = 8
	rowIndexSize = 8
)

type rowsWriter struct {
	rows
	count int
	key   uint32
	last  place
}

func (w *rowsWriter) add(key uint32, p place) {
	if w.count%rowsPerBlock == 0 {
		w.index = le.AppendUint32(le.AppendUint32(w.index, key), uint32(len(w.data)))
		w.key, w.last = key, place{}
	}
	head := uint64(key-w.key) << numColumns
	for c := range p {
		if p[c] != w.last[c] {
			head |= 1 << c
		}
	}
	w.data = wire.Append(w.data, head)
	for c := range p {
		if p[c] != w.last[c] {
			w.data = wire.Append(w.data, wire.Delta(w.last[c], p[c]))
		}
	}
	w.count, w.key, w.last = w.count+1, key, p
}

func (t *rows) appendTo(b []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(b, t.index), t.data)
}

func readRows(r *wire.Reader) rows {
	return rows{r.Bytes(), r.Bytes()}
}

// find returns the last row whose key is not above key.
func (t *rows) find(key uint32) (p place, ok bool) {
	n := sort.Search(len(t.index)/rowIndexSize, func(i int) bool { return le.Uint32(t.index[i*rowIndexSize:]) > key })
	if n == 0 {
		return p, false
	}
	entry := t.index[(n-1)*rowIndexSize:]
	at := uint64(le.Uint32(entry))
	r := wire.NewReader(t.data)
	r.Take(uint64(le.Uint32(entry[4:])))
	for i := 0; i < rowsPerBlock && r.More(); i++ {
		head := r.Uint64()
		at += head >> numColumns
		if at > uint64(key) {
			break
		}
		p.step(&r, head)
	}
	return p, !r.Failed()
}

// places returns every row in order, up to the first that is damaged.
func (t *rows) places() []place {
	places := make([]place, 0, min(len(t.index)/rowIndexSize*rowsPerBlock, len(t.data)))
	var p place
	for r := wire.NewReader(t.data); r.More(); places = append(places, p) {
		if len(places)%rowsPerBlock == 0 {
			p = place{}
		}
		p.step(&r, r.Uint64())
		if r.Failed() {
			break
		}
	}
	return places
}

// step reads the changes of the row that starts with head.
func (p *place) step(r *wire.Reader, head uint64) {
	for changed := head & (1<<numColumns - 1); changed != 0; changed &= changed - 1 {
		c := bits.TrailingZeros64(changed)
		p[c] = wire.Step(p[c], r.Uint32())
	}
}
