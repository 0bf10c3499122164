package foreign

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/wasm"
)

// WAMR's three engines print alike, and mean different things by an offset:
//
//	AOT code             the instruction's own
//	classic interpreter  that of the next instruction
//	fast interpreter     one in the function's translation to a private bytecode
//
// So each reading is tried. WAMR also prints the frames of imports, which leaves no gaps, so each
// frame must be able to have called the one before it.

// fitWAMR is fit for WAMR's frames.
func (d *Decoder) fitWAMR(frames []Frame) ([]place, error) {
	aot, aotErr := d.placeWAMR(frames, d.placeOffset)
	if d.lacksFuncIdx(frames) {
		if aot, aotErr = d.placeWithoutFuncIdx(frames); aotErr == nil {
			return aot, nil
		}
	}
	classic, classicErr := d.placeWAMR(frames, d.placeNextOffset)
	if classicErr == nil && frames[0].Number == 0 && d.mayBeStale(classic[0], frames[0].Message) {
		classic[0] = classic[0].funcOnly()
	}
	switch {
	case aotErr != nil && classicErr != nil:
		if places, err := d.placeFast(frames); err == nil {
			return places, nil
		}
		return nil, aotErr
	case aotErr != nil || classicErr == nil && aot[0].instr.cannotTrap:
		return classic, nil
	case classicErr == nil && slices.ContainsFunc(classic, func(p place) bool { return p.offset != 0 }):
		// Nothing tells which of two neighbouring instructions is meant.
		for i := range aot {
			aot[i] = aot[i].funcOnly()
		}
	}
	return aot, nil
}

// lacksFuncIdx reports whether the code may have been compiled without func-idx, so that every
// function goes by the name of function 0. Pith's form of WAMR's text gives no name then.
func (d *Decoder) lacksFuncIdx(frames []Frame) bool {
	first := frames[0]
	return (first.HasFunc && first.Func == 0 || first.Name == traces.UnknownWAMRFunc || slices.Contains(d.named()[first.Name], 0)) &&
		!slices.ContainsFunc(frames, func(f Frame) bool { return f.Func != first.Func || f.Name != first.Name }) &&
		slices.ContainsFunc(frames, func(f Frame) bool { return f.Offset != 0 })
}

// placeWithoutFuncIdx takes the function of a frame that has no offset from the call that led there.
func (d *Decoder) placeWithoutFuncIdx(frames []Frame) ([]place, error) {
	places, err := d.place(frames, d.placeOffset, true)
	for i := range places {
		p := &places[i]
		if !p.known && hasCaller(frames, i) {
			p.f, p.known = d.callee(places[i+1].instr)
		}
		p.madeUp = true
	}
	return places, err
}

// hasCaller reports whether frame i is followed by its caller's, whose line a log may have lost.
func hasCaller(frames []Frame, i int) bool {
	return i+1 < len(frames) && frames[i+1].Number == frames[i].Number+1
}

func (d *Decoder) placeWAMR(frames []Frame, read offsetReader) ([]place, error) {
	places, err := d.place(frames, read, false)
	for i, p := range places {
		if p.known && hasCaller(frames, i) && places[i+1].offset != 0 && !d.mayReach(places[i+1].instr, p.f) {
			return nil, fmt.Errorf("the call at offset %#x is not of function %d", frames[i+1].Offset, p.f)
		}
	}
	return places, err
}

// mayReach reports whether a frame of f can follow an instruction. An import may be another module's.
func (d *Decoder) mayReach(call instruction, f wasm.FuncIndex) bool {
	callee, certain := d.callee(call)
	return call.isCall && (!certain || callee == f || d.module.IsImportedFunc(callee) && !d.module.IsImportedFunc(f))
}

// placeNextOffset is the offsetReader of the classic interpreter.
func (d *Decoder) placeNextOffset(fileOffset, codeStart uint32, innermost bool) (place, error) {
	p, err := d.locate(fileOffset, codeStart)
	if err != nil {
		return place{}, err
	}
	b := d.body(p.f)
	next, isStart := b.search(p.offset)
	if !isStart {
		return place{}, errOtherEngine
	}
	if next > 0 {
		p.instr = b.instrs[next-1]
	}
	if !p.instr.isCall && (!innermost || p.instr.cannotTrap) {
		return place{}, errOtherEngine
	}
	if next == 0 {
		return p.funcOnly(), nil
	}
	p.fileOffset -= uint32(p.offset - p.instr.offset)
	p.offset = p.instr.offset
	return p, nil
}

// mayBeStale reports whether the classic interpreter's innermost frame may be at a call that had
// returned. When a guard page catches a load or a store, it does not note where it is.
func (d *Decoder) mayBeStale(p place, message string) bool {
	if message != "" && !strings.Contains(message, "out of bounds memory access") {
		return false
	}
	return p.instr.isCall && p.offset < d.body(p.f).accessesUntil
}

// errOtherEngine rules out an interpreter. Users are told why the trace is not that of AOT code.
var errOtherEngine = errors.New("the trace is not this interpreter's")

// placeFast places the frames of the fast interpreter by their functions alone. It must not take
// in the trace that another engine printed for another build.
func (d *Decoder) placeFast(frames []Frame) ([]place, error) {
	// An instruction of a byte or two becomes a pointer and its operands, of two bytes each.
	const maxExpansion = 16
	places, likeFileOffsets := make([]place, len(frames)), true
	for i := range frames {
		frame := &frames[i]
		p, err := d.placeFunc(frame)
		places[i] = p
		if err != nil || frame.Offset != 0 && p.known && d.module.IsImportedFunc(p.f) {
			return nil, errOtherEngine
		}
		if frame.Offset == 0 || !p.known {
			continue
		}
		body := d.module.Body(p.f)
		if uint64(frame.Offset) > maxExpansion*uint64(body.End-body.Start) {
			return nil, errOtherEngine
		}
		likeFileOffsets = likeFileOffsets && slices.ContainsFunc(d.codeStarts, func(codeStart uint32) bool {
			at, err := d.locate(frame.Offset, codeStart)
			return err == nil && at.f == p.f
		})
	}
	for i, p := range places {
		reaches := func(call instruction) bool { return d.mayReach(call, p.f) }
		if p.known && hasCaller(frames, i) && places[i+1].known && frames[i+1].Offset != 0 && !slices.ContainsFunc(d.body(places[i+1].f).instrs, reaches) {
			return nil, errOtherEngine
		}
	}
	if likeFileOffsets {
		return nil, errOtherEngine
	}
	return places, nil
}
