package debuginfo

import (
	"math"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Locator is a Source that may know where things are in the module and its memory. A debug file keeps
// that in a record: one more than the stack's bottom, or 0, and then for each function the distance
// from the start of the body before.
type Locator interface {
	// StackBottom returns an address below which the stack in linear memory has overflowed, if there is one.
	StackBottom() (uint64, bool)
	// BodyStarts returns where each function's body starts, by index. That of an import is 0.
	BodyStarts() []wasm.CodeOffset
}

// StackBottom returns the least value that the stack pointer can have without an overflow, which is any if
// no stack is known. It reports false if r has only what an image keeps.
func (r *Resolver) StackBottom() (int64, bool) {
	if locator, ok := r.Source.(Locator); ok {
		if bottom, ok := locator.StackBottom(); ok {
			return int64(bottom), true
		}
	}
	_, isFull := r.Table.(frametable.Full)
	return math.MinInt64, isFull
}

// BodyStarts is as for a Locator, with 0 for what is not known. A debug file without the record knows
// only the functions that have code of their own, and an image none.
func (r *Resolver) BodyStarts() (starts []wasm.CodeOffset) {
	if locator, ok := r.Source.(Locator); ok {
		starts = locator.BodyStarts()
	}
	if full, ok := r.Table.(frametable.Full); ok && starts == nil {
		for _, f := range full.All() {
			starts = append(starts, make([]wasm.CodeOffset, max(int(f.Index)+1-len(starts), 0))...)
			starts[f.Index] = f.Body
		}
	}
	return starts
}

func encodePlaces(src Source) []byte {
	locator, ok := src.(Locator)
	if !ok {
		return nil
	}
	bottom, ok := locator.StackBottom()
	if ok {
		bottom++
	}
	b := wire.Append(nil, bottom)
	var last wasm.CodeOffset
	for _, start := range locator.BodyStarts() {
		b, last = wire.Append(b, start-last), start
	}
	return b
}

func (s *fileSource) StackBottom() (uint64, bool) {
	r := wire.NewReader(s.places)
	n := r.Uint64()
	return n - 1, n != 0 && !r.Failed()
}

func (s *fileSource) BodyStarts() (starts []wasm.CodeOffset) {
	r := wire.NewReader(s.places)
	r.Uint64()
	for start := wasm.CodeOffset(0); r.More(); starts = append(starts, start) {
		start += wasm.CodeOffset(r.Uint32())
	}
	return starts
}
