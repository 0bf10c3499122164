package frametable

import (
	"errors"
	"iter"
	"math"
	"sort"
)

// Full is the table of every span of every function:
//
//	count u32
//	for each function, by address:  start in the code u32, end of its Packed in the table u32
//	the Packed functions
//
// The zero value is an empty table.
type Full []byte

// Placed is a function at its offset in the code.
type Placed struct {
	Start  uint32
	Frames Packed
}

const (
	fullHeaderSize = 4
	fullEntrySize  = 8
)

var errTooLarge = errors.New("the frame table would be larger than its 32-bit offsets allow")

// NewFull returns the table of funcs, which are in address order.
func NewFull(funcs []Placed) (Full, error) {
	end := uint64(fullHeaderSize + fullEntrySize*len(funcs))
	size := end
	for _, f := range funcs {
		size += uint64(len(f.Frames))
	}
	if size > math.MaxInt32 {
		return nil, errTooLarge
	}
	t := le.AppendUint32(make([]byte, 0, size), uint32(len(funcs)))
	for _, f := range funcs {
		end += uint64(len(f.Frames))
		t = le.AppendUint32(le.AppendUint32(t, f.Start), uint32(end))
	}
	for _, f := range funcs {
		t = append(t, f.Frames...)
	}
	return t, nil
}

// Len returns the number of functions.
func (t Full) Len() int {
	if len(t) < fullHeaderSize {
		return 0
	}
	return int(min(uint64(le.Uint32(t)), uint64(len(t)-fullHeaderSize)/fullEntrySize))
}

// Func returns the i'th function in address order.
func (t Full) Func(i int) Placed {
	entry := fullHeaderSize + fullEntrySize*i
	from, to := uint64(fullHeaderSize+fullEntrySize*t.Len()), uint64(le.Uint32(t[entry+4:]))
	if i > 0 {
		from = uint64(le.Uint32(t[entry-4:]))
	}
	f := Placed{Start: le.Uint32(t[entry:])}
	if from <= to && to <= uint64(len(t)) {
		f.Frames = Packed(t[from:to])
	}
	return f
}

// All yields each function, unpacked, with its start. The Function is reused.
func (t Full) All() iter.Seq2[uint32, *Function] {
	return func(yield func(uint32, *Function) bool) {
		var f Function
		for i := range t.Len() {
			p := t.Func(i)
			p.Frames.Unpack(&f)
			if !yield(p.Start, &f) {
				return
			}
		}
	}
}

// AppendFrames implements Table. Every kind of place has the same, complete answer.
func (t Full) AppendFrames(dst []Frame, pc uint32, _ SpanKind) []Frame {
	n := sort.Search(t.Len(), func(i int) bool { return le.Uint32(t[fullHeaderSize+fullEntrySize*i:]) > pc })
	if n == 0 {
		return dst
	}
	f := t.Func(n - 1)
	return f.Frames.appendFrames(dst, pc-f.Start)
}
