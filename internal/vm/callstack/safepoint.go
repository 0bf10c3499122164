package callstack

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/sys"
)

// A safepoint is a frametable.Safepoint that has been looked up, with addresses for offsets.
type safepoint struct {
	returnAddress, pad uint64
	roots              []uint32
}

// safepointCache is direct-mapped. Stacks repeat few calls, and a walker never loses code.
type safepointCache [1 << safepointCacheBits]safepoint

const safepointCacheBits = 8

// VisitRoots shows visit each slot of the frames that holds a reference.
func (w *Walker) VisitRoots(frames Frames, visit func(*abi.Ref)) {
	for f := frames; f.More(); f = f.Next() {
		for _, distance := range w.safepoint(*f.Return).roots {
			visit(sys.At[abi.Ref](f.FP - uint64(distance)))
		}
	}
}

// FindHandler returns the first of the frames whose call has a landing pad, and the pad. That is zero if none has.
func (w *Walker) FindHandler(frames Frames) (_ Frames, pad uint64) {
	for ; frames.More(); frames = frames.Next() {
		pad = w.safepoint(*frames.Return).pad
		if pad != 0 {
			break
		}
	}
	return frames, pad
}

// safepoint looks up a call. The result is valid until the next lookup.
func (w *Walker) safepoint(returnAddress uint64) *safepoint {
	if w.safepoints == nil {
		w.safepoints = new(safepointCache)
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	p := &w.safepoints[returnAddress*goldenRatio>>(64-safepointCacheBits)]
	if p.returnAddress == returnAddress {
		return p
	}
	*p = safepoint{returnAddress: returnAddress, roots: p.roots[:0]}
	if c, offset := w.Locate(returnAddress - 1); c != nil {
		table := frametable.Safepoints(c.Image.Program.Safepoints)
		pad, roots := table.Find(offset + 1)
		p.roots = table.AppendRoots(p.roots, roots)
		if pad != 0 {
			p.pad = c.Address + uint64(pad)
		}
	}
	return p
}
