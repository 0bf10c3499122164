package callstack

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// Frames is a place in a chain of frames that wait for calls. It is the one way along such a chain:
//
//	for f := frames; f.More(); f = f.Next() {
type Frames struct {
	// Return holds the address at which the frame goes on, and FP is its frame pointer.
	Return *uint64
	FP     uint64
	// End is the frame pointer that ends the chain, and is no frame of it.
	End uint64
	// Floor, unless it is zero, says that the frames lie in order from there up to End. One that does
	// not ends the chain.
	Floor uint64
}

// More reports whether there is a frame at this place.
func (f Frames) More() bool {
	return f.FP != f.End && (f.Floor == 0 || f.Floor <= f.FP && f.FP < f.End)
}

// Next returns the place of the frame's caller.
func (f Frames) Next() Frames {
	record := sys.At[abi.FrameRecord](f.FP)
	if f.Floor != 0 {
		f.Floor = f.FP + 1
	}
	f.Return, f.FP = &record.ReturnAddress, record.FP
	return f
}

func (f Frames) count() (n int) {
	for ; f.More(); f = f.Next() {
		n++
	}
	return n
}
