// Package debuginfo turns offsets in an image's code into frames with names and source positions,
// and writes and reads the debug file that holds all that an image leaves out.
//
// A [Resolver] joins a frame table to a [Source]. Both may come from the image's own layers, from
// a debug file, or straight from the compiler and the module. Package source reads a module's
// debug information; it is not imported here, so that a host that only runs images lacks it.
package debuginfo

import (
	"bytes"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Position is a place in a function of the source. What is not known has its zero value.
type Position struct {
	Function, File string
	Line, Column   uint32
}

// Source says what a module's code was compiled from. It is safe for concurrent use.
type Source interface {
	// FuncName returns the demangled name of f, or "". A table that was saved in a file must be
	// asked only about the functions that its frame table gives.
	FuncName(f wasm.FuncIndex) string
	// AppendPositions appends the source frames of the instruction at an offset, innermost first,
	// or nothing if the module has no positions at all. A table that was saved in a file knows
	// only the offsets that its frame table gives.
	AppendPositions(dst []Position, at wasm.CodeOffset) []Position
}

// Frame is one wasm frame, with as much as is known about it.
type Frame struct {
	// Func is the image's index. In a component, OwnFunc is that in the core module with the name Module.
	Func, OwnFunc wasm.FuncIndex
	Module        string
	// Offset counts from the start of the .wasm file.
	Offset             uint32
	HasFunc, HasOffset bool
	Name               string
	// Source has more than one position if the module's compiler inlined a call. The innermost
	// comes first.
	Source []Position
	// Locals is left for whoever has values to name: see Resolver.Locals.
	Locals []Local
}

// Resolver looks up frames. It is safe for concurrent use.
type Resolver struct {
	Table  frametable.Table
	Source Source
	// CodeStart is the file offset of the contents of the module's code section.
	CodeStart uint32
	// Joined is the Modules of the header.
	Joined image.CoreModules
}

// ForImage returns a Resolver of what img itself holds, which stays valid when img is closed.
// A table that is malformed, which only skipping the checksum lets through, counts as absent.
func ForImage(img *image.Image) *Resolver {
	frames, _ := frametable.ReadCompact(bytes.Clone(img.Frames))
	sources, _ := readSourceTable(bytes.Clone(img.Sources))
	return &Resolver{frames, sources, img.WasmCodeStart, img.Modules}
}

// Resolve returns the frames at offset pc of the code, innermost first: those of the functions
// that Pith inlined, then that of the function that holds pc. It returns none if the table has
// nothing on pc. [frametable.Table] says how pc and kind go together.
func (r *Resolver) Resolve(pc uint32, kind frametable.SpanKind) []Frame {
	found := r.Table.AppendFrames(nil, pc, kind)
	frames := make([]Frame, len(found))
	for i, f := range found {
		frames[i] = r.Describe(f)
	}
	return frames
}

// Describe adds the source to a frame that a table or a record gave.
func (r *Resolver) Describe(f frametable.Frame) (frame Frame) {
	if f.HasFunc {
		frame.Func, frame.OwnFunc, frame.HasFunc, frame.Name = f.Func, f.Func, true, r.Source.FuncName(f.Func)
		if m := r.Joined.OfFunc(f.Func); m != nil {
			frame.Module, frame.OwnFunc = m.Name, f.Func-m.FirstFunc+m.OwnFirstFunc
		}
	}
	if f.HasOffset {
		frame.Offset, frame.HasOffset = r.CodeStart+uint32(f.Offset), true
		if m := r.Joined.At(f.Offset); m != nil {
			frame.Module, frame.Offset = m.Name, m.FileOffset+uint32(f.Offset-m.Code)
			if m.FileOffset == 0 {
				frame.Offset, frame.HasOffset = 0, false
			}
		}
		frame.Source = r.Source.AppendPositions(nil, f.Offset)
	}
	return frame
}
