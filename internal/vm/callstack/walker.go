package callstack

import (
	"iter"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Walker knows the code that can be on one thread's stacks. It serves one goroutine at a time.
type Walker struct {
	codes      []*Code
	safepoints *safepointCache
}

// Add makes code that has been placed known for good.
func (w *Walker) Add(c *Code) { w.codes = append(w.codes, c) }

// Codes returns all the code that it knows.
func (w *Walker) Codes() []*Code { return slices.Clone(w.codes) }

// Records reports whether any of the code records its frames.
func (w *Walker) Records() bool {
	return slices.ContainsFunc(w.codes, func(c *Code) bool { return c.recording.on })
}

// Locate returns the code that holds pc, or nil, and the offset in it.
func (w *Walker) Locate(pc uint64) (*Code, uint32) {
	for i, c := range w.codes {
		if offset := pc - c.Address; offset < uint64(len(c.Bytes)) {
			// The next frame is most likely in the same code.
			w.codes[0], w.codes[i] = c, w.codes[0]
			return c, uint32(offset)
		}
	}
	return nil, 0
}

// InHost walks a guest that waits for a host function, which was imported as im if that is not nil.
func (w *Walker) InHost(im *wasm.Import, frames Frames, outer *Segment) *Segment {
	stack := &Segment{Outer: outer, imported: im}
	stack.add(place{}, record{})
	w.addCallers(stack, frames, site{kind: frametable.Call})
	return stack
}

// InService walks a guest that waits for the runtime. It overwrites stack, and reuses its memory.
func (w *Walker) InService(stack *Segment, frames Frames, outer *Segment) *Segment {
	*stack = Segment{places: stack.places[:0], records: stack.records[:0], Outer: outer}
	w.addCallers(stack, frames, site{frametable.Call, true})
	return stack
}

// AtCheck walks a guest whose call of the runtime stands for no call, but for a site of another kind: a trap or a poll.
func (w *Walker) AtCheck(kind frametable.SpanKind, frames Frames, outer *Segment) *Segment {
	stack := &Segment{Outer: outer}
	w.addCallers(stack, frames, site{kind: kind})
	return stack
}

// Stopped walks a guest that a signal has stopped, at any instruction. Of frames, it takes only the bounds.
func (w *Walker) Stopped(r *native.Registers, kind frametable.SpanKind, frames Frames, outer *Segment) *Segment {
	c, offset := w.Locate(r.PC())
	if target, ok := r.Veneer(c.At(offset)); ok {
		c, offset = w.Locate(target)
	}
	if c.kind(offset) == abi.Fragment {
		r = new(*r)
		r.LeaveFragment(readStack)
		c, offset = w.Locate(r.PC())
	}
	part, stack := c.kind(offset), &Segment{Outer: outer}
	caller := r.Caller(part, c.At(offset), readStack)
	if part == abi.Function {
		if rec, ok := c.stoppedRecord(r, offset, caller.FP, kind); ok {
			stack.add(place{Code: c, Offset: offset, Kind: kind}, rec)
		}
	}
	frames.Return, frames.FP = &caller.ReturnAddress, caller.FP
	w.addCallers(stack, frames, site{frametable.Call, part != abi.Function && kind == frametable.Trap})
	return stack
}

func readStack(address uint64) uint64 { return *sys.At[uint64](address) }

// Saved returns the frames that count return addresses stood for when they were copied from a stack.
func (w *Walker) Saved(addresses iter.Seq[uint64], count int, outer *Segment) *Segment {
	stack := &Segment{places: make([]place, 0, count), Outer: outer}
	for address := range addresses {
		if address&skippedBit != 0 {
			stack.add(place{Offset: uint32(address), Skipped: true}, record{})
		} else if p, shown := w.placeOf(address); shown {
			stack.add(p, record{})
		}
	}
	return stack
}

// placeOf returns the place of the call that returns to an address, and whether traces show it.
func (w *Walker) placeOf(returnAddress uint64) (p place, shown bool) {
	c, offset := w.Locate(returnAddress - 1)
	if c != nil && c.kind(offset) == abi.Function {
		return place{Code: c, Offset: offset, Kind: frametable.Call}, true
	}
	return place{Boundary: true}, c != nil && c.endsFiber(offset)
}

// deepStack is the number of frames from which the rest on one stack are counted first. Growing by steps would leave
// several times their size in garbage.
const deepStack = 512

// A site says what the call of a chain's first function stands for. raised is as for callerRecord.
type site struct {
	kind   frametable.SpanKind
	raised bool
}

// addCallers appends a chain.
func (w *Walker) addCallers(stack *Segment, frames Frames, first site) {
	for f, n := frames, 0; f.More(); f, n = f.Next(), n+1 {
		var skipped uint32
		if f, skipped = w.skipMiddle(f, n); skipped != 0 {
			stack.add(place{Offset: skipped, Skipped: true}, record{})
		}
		if len(stack.places) == deepStack && f.Floor != 0 {
			stack.places = slices.Grow(stack.places, f.count())
		}
		switch p, shown := w.placeOf(*f.Return); {
		case !shown:
		case p.Boundary:
			stack.add(p, record{})
		default:
			switch {
			case p.Code.lacksRecord(p.Offset):
			case first.kind == frametable.Call:
				stack.add(p, p.Code.callerRecord(f.FP, first.raised))
			default:
				p.Offset, p.Kind = p.Offset-(native.CallSize-1), first.kind
				stack.add(p, p.Code.checkRecord(f.FP, first.kind))
			}
			first = site{kind: frametable.Call}
			if stack.Len() == 2 {
				stack.addImportRecord(f.FP)
			}
		}
	}
}

// A stack bounds the frames on it, but fibers can be nested until they fill gigabytes. Of such a chain, a
// trace keeps maxKept frames from its start and keptAtEnd from its end.
const (
	maxKept   = 1 << 20
	keptAtEnd = 100
)

// skipMiddle returns the place from which a walk goes on that has come by n frames, and how many it leaves out.
func (w *Walker) skipMiddle(f Frames, n int) (_ Frames, skipped uint32) {
	if n != maxKept || f.Floor != 0 {
		return f, 0
	}
	for left := f.count(); left > keptAtEnd; left-- {
		if _, shown := w.placeOf(*f.Return); shown {
			skipped++
		}
		f = f.Next()
	}
	return f, skipped
}

// skippedBit marks a count of frames among return addresses.
const skippedBit = 1 << 63

// AppendAddresses appends the chain in the form that Saved takes.
func (w *Walker) AppendAddresses(list []uint64, f Frames) []uint64 {
	for n := 0; f.More(); f, n = f.Next(), n+1 {
		var skipped uint32
		if f, skipped = w.skipMiddle(f, n); skipped != 0 {
			list = append(list, skippedBit|uint64(skipped))
		}
		list = append(list, *f.Return)
	}
	return list
}
