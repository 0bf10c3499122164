package foreign

import (
	"fmt"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// Decoder decodes traces with one module. It is safe for concurrent use.
type Decoder struct {
	module *wasm.Module
	info   *source.Info
	// codeStarts are where the code may have been in the file that ran: here, or where stripping
	// the custom sections would move it.
	codeStarts []uint32

	mu     sync.Mutex
	bodies map[wasm.FuncIndex]*body
}

// body is what a function's instructions tell about the frames that it can have.
type body struct {
	starts    []wasm.CodeOffset // of all instructions
	calls     map[wasm.CodeOffset]callee
	tailCalls bool
}

type callee struct {
	index  wasm.FuncIndex
	direct bool
}

// NewDecoder returns a Decoder for a module and its source information.
func NewDecoder(m *wasm.Module, info *source.Info) *Decoder {
	d := &Decoder{module: m, info: info, codeStarts: []uint32{m.CodeStart}, bodies: map[wasm.FuncIndex]*body{}}
	stripped, end := m.CodeStart, uint32(len("\x00asm1234"))
	for _, s := range m.Sections {
		start := end
		if end = s.Offset + uint32(len(s.Contents)); s.ID == wasm.SectionCode {
			break
		} else if s.ID == wasm.SectionCustom {
			stripped -= end - start
		}
	}
	if stripped != m.CodeStart {
		d.codeStarts = append(d.codeStarts, stripped)
	}
	return d
}

// place is where a frame is in the module.
type place struct {
	f      wasm.FuncIndex
	known  bool
	offset wasm.CodeOffset // 0 if unknown
	callee callee
}

// Decode returns the source frames of each of a trace's frames, which must all be the module's.
// Those of a frame about which it knows no more than the engine are nil.
//
// It is an error unless every offset is the start of an instruction in the function that the
// engine gave, and a call in all but the innermost frame.
func (d *Decoder) Decode(frames []Frame) ([][]trace.Frame, error) {
	madeUp := d.madeUp(frames)
	places, err := d.place(frames, d.codeStarts[0], madeUp)
	if err != nil && len(d.codeStarts) > 1 {
		if moved, movedErr := d.place(frames, d.codeStarts[1], madeUp); movedErr == nil {
			places, err = moved, nil
		}
	}
	if err != nil {
		return nil, err
	}
	result := make([][]trace.Frame, len(frames))
	for i, p := range places {
		if !p.known && madeUp && i+1 < len(places) && frames[i+1].Number == frames[i].Number+1 {
			p.f, p.known = d.certainly(places[i+1].callee)
		}
		switch {
		case p.known:
			result[i] = d.frames(p, frames[i].Offset)
		case madeUp:
			result[i] = []trace.Frame{{}}
		}
	}
	return result, nil
}

// madeUp reports whether WAMR ran without func-idx, and so called every function by the name of
// function 0. Pith's form of its text gives no name then.
func (d *Decoder) madeUp(frames []Frame) bool {
	first := frames[0]
	return first.WAMR && (first.HasFunc && first.Func == 0 || first.Name == traces.UnknownWAMRFunc || slices.Contains(d.named(first.Name), 0)) &&
		!slices.ContainsFunc(frames, func(f Frame) bool { return f.Func != first.Func || f.Name != first.Name }) &&
		slices.ContainsFunc(frames, func(f Frame) bool { return f.Offset != 0 })
}

// named returns the functions that an engine may call by a name.
func (d *Decoder) named(name string) (funcs []wasm.FuncIndex) {
	for _, imp := range d.module.Imports {
		if imp.Kind == wasm.ExternFunc && imp.Name == name {
			funcs = append(funcs, wasm.FuncIndex(imp.Index))
		}
	}
	for _, export := range d.module.Exports {
		if export.Kind == wasm.ExternFunc && export.Name == name {
			funcs = append(funcs, wasm.FuncIndex(export.Index))
		}
	}
	for _, n := range d.module.Names().Funcs {
		if n.Name == name && int(n.Index) < len(d.module.Funcs) {
			funcs = append(funcs, wasm.FuncIndex(n.Index))
		}
	}
	slices.Sort(funcs)
	return slices.Compact(funcs)
}

func (d *Decoder) place(frames []Frame, codeStart uint32, madeUp bool) ([]place, error) {
	places := make([]place, len(frames))
	for i, frame := range frames {
		p := &places[i]
		switch {
		case frame.Offset != 0:
			var err error
			if *p, err = d.placeOffset(frame.Offset, codeStart, i == 0 && frame.Number <= 0); err != nil {
				return nil, err
			}
			if frame.HasFunc && !madeUp && uint32(p.f) != frame.Func {
				return nil, fmt.Errorf("offset %#x is in its function %d, not %d", frame.Offset, p.f, frame.Func)
			}
		case madeUp:
		case frame.HasFunc && int64(frame.Func) >= int64(len(d.module.Funcs)):
			return nil, fmt.Errorf("it has no function %d", frame.Func)
		case frame.HasFunc:
			p.f, p.known = wasm.FuncIndex(frame.Func), true
		default:
			if funcs := d.named(frame.Name); len(funcs) == 1 {
				p.f, p.known = funcs[0], true
			}
		}
	}
	return places, nil
}

func (d *Decoder) placeOffset(fileOffset, codeStart uint32, innermost bool) (place, error) {
	p, err := d.locate(fileOffset, codeStart)
	if err != nil {
		return place{}, err
	}
	b := d.body(p.f)
	target, isCall := b.calls[p.offset]
	// A stack overflow is reported before the function's first instruction.
	if i, isStart := slices.BinarySearch(b.starts, p.offset); !isStart && (i > 0 || !innermost) {
		return place{}, fmt.Errorf("offset %#x is in the middle of an instruction", fileOffset)
	}
	if !isCall && !innermost {
		return place{}, fmt.Errorf("it has no call at offset %#x", fileOffset)
	}
	p.callee = target
	return p, nil
}

// locate returns the place of any byte of a function, in a file whose code is at codeStart.
func (d *Decoder) locate(fileOffset, codeStart uint32) (place, error) {
	offset := wasm.CodeOffset(fileOffset - codeStart)
	f, ok := source.FuncAt(d.module, offset)
	if !ok || fileOffset < codeStart {
		return place{}, fmt.Errorf("offset %#x is in none of its functions", fileOffset)
	}
	return place{f: f, known: true, offset: offset}, nil
}

// certainly returns the function whose frame a call must have made.
func (d *Decoder) certainly(c callee) (wasm.FuncIndex, bool) {
	return c.index, c.direct && (d.module.IsImportedFunc(c.index) || !d.body(c.index).tailCalls)
}

// At returns the source frames of the instruction that holds an offset in the module's file.
func (d *Decoder) At(fileOffset uint32) ([]trace.Frame, error) {
	p, err := d.locate(fileOffset, d.module.CodeStart)
	if err != nil {
		return nil, err
	}
	return d.frames(p, fileOffset), nil
}

func (d *Decoder) frames(p place, fileOffset uint32) []trace.Frame {
	call := trace.Frame{Func: uint32(p.f), HasFunc: true, Offset: fileOffset}
	if p.offset == 0 {
		call.Name, call.Host = d.info.Function(p.f).Name, d.module.IsImportedFunc(p.f)
		return []trace.Frame{call}
	}
	var frames []trace.Frame
	for _, f := range d.info.AppendFrames(nil, p.f, p.offset) {
		call.Name, call.File, call.Line, call.Column, call.Inlined = f.Function.Name, f.File, f.Line, f.Column, trace.InlinedInModule
		frames = append(frames, call)
	}
	frames[len(frames)-1].Inlined = trace.NotInlined
	return frames
}

// body reads a function's instructions, up to the first that is malformed.
func (d *Decoder) body(f wasm.FuncIndex) *body {
	d.mu.Lock()
	defer d.mu.Unlock()
	if b := d.bodies[f]; b != nil {
		return b
	}
	b := &body{calls: map[wasm.CodeOffset]callee{}}
	d.bodies[f] = b
	var r wasm.Reader
	if r.ResetBody(d.module, f) != nil {
		return b
	}
	for r.More() {
		instr, err := r.Next()
		if err != nil {
			break
		}
		b.starts = append(b.starts, instr.Offset)
		switch instr.Op {
		case wasm.OpCall:
			// The module has not been validated.
			b.calls[instr.Offset] = callee{wasm.FuncIndex(instr.Index), int64(instr.Index) < int64(len(d.module.Funcs))}
		case wasm.OpCallIndirect, wasm.OpCallRef, wasm.OpResume, wasm.OpResumeThrow, wasm.OpResumeThrowRef:
			b.calls[instr.Offset] = callee{}
		case wasm.OpReturnCall, wasm.OpReturnCallIndirect, wasm.OpReturnCallRef:
			// An engine may keep the frame of a tail call to the host.
			b.calls[instr.Offset], b.tailCalls = callee{}, true
		}
	}
	return b
}
