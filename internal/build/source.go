package build

import (
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// moduleSource is a module's own debug information as a debuginfo.Source.
type moduleSource struct {
	module *wasm.Module
	info   *source.Info
}

func (s moduleSource) FuncName(f wasm.FuncIndex) string {
	return s.info.Function(f).Name
}

func (s moduleSource) AppendPositions(dst []debuginfo.Position, at wasm.CodeOffset) []debuginfo.Position {
	if !s.info.HasLines() {
		return dst
	}
	f, ok := source.FuncAt(s.module, at)
	if !ok {
		return append(dst, debuginfo.Position{})
	}
	var room [16]source.Frame
	for _, frame := range s.info.AppendFrames(room[:0], f, at) {
		dst = append(dst, debuginfo.Position{Function: frame.Function.Name, File: frame.File, Line: frame.Line, Column: frame.Column})
	}
	return dst
}

// outline returns the record of the module's outline, given the functions that have code.
func (s moduleSource) outline(frames frametable.Full) []byte {
	hasCode := make(map[wasm.FuncIndex]bool, frames.Len())
	for i := range frames.Len() {
		hasCode[frames.Func(i).Frames.Index()] = true
	}
	return facts.NewOutline(s.module, func(f wasm.FuncIndex) string {
		if hasCode[f] {
			return ""
		}
		return s.FuncName(f)
	}).Encode()
}
