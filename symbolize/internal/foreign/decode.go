package foreign

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// Decoder decodes traces with one module. It is safe for concurrent use.
type Decoder struct {
	path   string
	module *wasm.Module
	info   *source.Info
	// codeStarts are where the code may have been in the file that ran: here, or where stripping
	// the custom sections would move it.
	codeStarts []uint32
	identity   func() identity
	// named has the functions that an engine may call by each name.
	named func() map[string][]wasm.FuncIndex

	mu     sync.Mutex
	bodies map[wasm.FuncIndex]*body
}

// NewDecoder returns a Decoder for the module m that was decoded from binary, the file at path.
func NewDecoder(path string, binary []byte, m *wasm.Module, info *source.Info) *Decoder {
	d := &Decoder{
		path: path, module: m, info: info, codeStarts: []uint32{m.CodeStart}, bodies: map[wasm.FuncIndex]*body{},
		identity: sync.OnceValue(func() identity { return identify(binary) }),
		named:    sync.OnceValue(func() map[string][]wasm.FuncIndex { return funcsByName(m) }),
	}
	stripped, end := m.CodeStart, uint32(len("\x00asm1234"))
	for _, s := range m.Sections {
		start := end
		end = s.Offset + uint32(len(s.Contents))
		if s.ID == wasm.SectionCode {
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

func funcsByName(m *wasm.Module) map[string][]wasm.FuncIndex {
	funcs := map[string][]wasm.FuncIndex{}
	add := func(name string, f uint32) {
		if int64(f) < int64(len(m.Funcs)) && name != "" {
			funcs[name] = append(funcs[name], wasm.FuncIndex(f))
		}
	}
	for _, imp := range m.Imports {
		if imp.Kind == wasm.ExternFunc {
			add(imp.Name, imp.Index)
		}
	}
	for _, export := range m.Exports {
		if export.Kind == wasm.ExternFunc {
			add(export.Name, export.Index)
		}
	}
	for _, n := range m.Names().Funcs {
		add(n.Name, n.Index)
	}
	for name, list := range funcs {
		slices.Sort(list)
		funcs[name] = slices.Compact(list)
	}
	return funcs
}

// place is where a frame is in the module.
type place struct {
	f     wasm.FuncIndex
	known bool
	// offset is 0 if it is unknown. So is fileOffset, which is that in the file that ran.
	offset     wasm.CodeOffset
	fileOffset uint32
	instr      instruction
	// madeUp is set if the engine's name for the function is worthless.
	madeUp bool
}

// funcOnly forgets where in its function p is.
func (p place) funcOnly() place {
	return place{f: p.f, known: p.known}
}

// offsetReader returns the place that an engine means by an offset in a file whose code is at codeStart.
type offsetReader func(fileOffset, codeStart uint32, innermost bool) (place, error)

// fit places the frames of a trace, which must all be the module's. It is an error unless every
// offset is the start of an instruction in the function that the engine gave, and a call in all
// but the innermost frame.
func (d *Decoder) fit(frames []Frame) ([]place, error) {
	if frames[0].dialect == wamr {
		return d.fitWAMR(frames)
	}
	places, err := d.place(frames, d.placeOffset, false)
	// Deno gives every frame the index 0.
	if err != nil && !slices.ContainsFunc(frames, func(f Frame) bool { return f.dialect != standardInParentheses || f.Func != 0 }) {
		return d.place(frames, d.placeOffset, true)
	}
	return places, err
}

// place tries each start of the code, and returns the error for the first if none will do.
func (d *Decoder) place(frames []Frame, read offsetReader, offsetsOnly bool) (_ []place, firstErr error) {
	places := make([]place, len(frames))
	for _, codeStart := range d.codeStarts {
		var err error
		for i := 0; i < len(frames) && err == nil; i++ {
			switch frame := &frames[i]; {
			case frame.Offset != 0:
				places[i], err = read(frame.Offset, codeStart, i == 0 && frame.Number <= 0)
				if err == nil && !offsetsOnly {
					err = d.checkFunc(frame, places[i].f)
				}
			case !offsetsOnly:
				places[i], err = d.placeFunc(frame)
			}
		}
		if err == nil {
			return places, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// checkFunc refuses a frame whose offset is in f, and which says that it is in another function.
func (d *Decoder) checkFunc(frame *Frame, f wasm.FuncIndex) error {
	if frame.HasFunc && uint32(f) != frame.Func {
		return fmt.Errorf("offset %#x is in its function %d, not %d", frame.Offset, f, frame.Func)
	}
	if frame.dialect != wamr {
		return nil // other engines rewrite names, and one may then be another function's
	}
	if funcs := d.named()[frame.Name]; funcs != nil && !slices.Contains(funcs, f) {
		return fmt.Errorf("offset %#x is in its function %d, not in %q", frame.Offset, f, frame.Name)
	}
	return nil
}

// placeFunc places a frame by its function's index or name.
func (d *Decoder) placeFunc(frame *Frame) (place, error) {
	switch {
	case frame.HasFunc && int64(frame.Func) >= int64(len(d.module.Funcs)):
		return place{}, fmt.Errorf("it has no function %d", frame.Func)
	case frame.HasFunc:
		return place{f: wasm.FuncIndex(frame.Func), known: true}, nil
	}
	if funcs := d.named()[frame.Name]; len(funcs) == 1 {
		return place{f: funcs[0], known: true}, nil
	}
	return place{}, nil
}

// placeOffset is the offsetReader of an engine that gives the instruction's own offset.
func (d *Decoder) placeOffset(fileOffset, codeStart uint32, innermost bool) (place, error) {
	p, err := d.locate(fileOffset, codeStart)
	if err != nil {
		return place{}, err
	}
	b := d.body(p.f)
	i, isStart := b.search(p.offset)
	if isStart {
		p.instr = b.instrs[i]
	} else if i > 0 || !innermost { // a stack overflow is reported before the function's first instruction
		return place{}, fmt.Errorf("offset %#x is in the middle of an instruction", fileOffset)
	}
	if !p.instr.isCall && !innermost {
		return place{}, fmt.Errorf("it has no call at offset %#x", fileOffset)
	}
	return p, nil
}

// locate returns the place of any byte of a function, in a file whose code is at codeStart.
func (d *Decoder) locate(fileOffset, codeStart uint32) (place, error) {
	offset := wasm.CodeOffset(fileOffset - codeStart)
	f, ok := source.FuncAt(d.module, offset)
	if !ok || fileOffset < codeStart {
		return place{}, fmt.Errorf("offset %#x is in none of its functions", fileOffset)
	}
	return place{f: f, known: true, offset: offset, fileOffset: fileOffset}, nil
}

// At returns the source frames of the instruction that holds an offset in the module's file.
func (d *Decoder) At(fileOffset uint32) ([]trace.Frame, error) {
	p, err := d.locate(fileOffset, d.module.CodeStart)
	if err != nil {
		return nil, err
	}
	return d.frames(p), nil
}

// describe returns the source frames at each place. A function that the module does not name keeps
// the name that the engine gave it.
func (d *Decoder) describe(frames []Frame, places []place) [][]trace.Frame {
	result := make([][]trace.Frame, len(frames))
	for i, p := range places {
		switch {
		case p.known:
			result[i] = d.frames(p)
			if name := frames[i].Name; name != "" && !p.madeUp && !d.info.HasName(p.f) {
				result[i][len(result[i])-1].Name = source.Readable(name)
			}
		case p.madeUp:
			result[i] = []trace.Frame{{}}
		}
	}
	return result
}

func (d *Decoder) frames(p place) []trace.Frame {
	call := trace.Frame{Func: uint32(p.f), HasFunc: true, Offset: p.fileOffset}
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
