package build

import (
	"fmt"
	"sync"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// moduleSource is a module's own debug information as a debuginfo.Source.
type moduleSource struct {
	decoded     func() (*wasm.Module, error)
	info        func() *source.Info
	stackBottom func() (uint64, bool)
}

// lazySource returns the source of a module that is not decoded until something is asked about it.
func (c Config) lazySource(decode func() (*wasm.Module, error)) (s moduleSource) {
	s.decoded = sync.OnceValues(func() (*wasm.Module, error) {
		m, err := decode()
		if err != nil {
			err = fmt.Errorf("cannot read the module's names and lines: %w", err)
			c.Warn(err)
			return new(wasm.Module), err
		}
		return m, nil
	})
	s.info = sync.OnceValue(func() *source.Info {
		return source.New(s.module(), source.Options{Dir: c.SourceDir, File: c.SourceFile, Warn: c.Warn})
	})
	s.stackBottom = sync.OnceValues(func() (uint64, bool) { return findStackBottom(s.module()) })
	return s
}

// module is empty if it could not be decoded.
func (s moduleSource) module() *wasm.Module {
	m, _ := s.decoded()
	return m
}

func (s moduleSource) has(f wasm.FuncIndex) bool { return int(f) < len(s.module().Funcs) }

func (s moduleSource) FuncName(f wasm.FuncIndex) string {
	if !s.has(f) {
		return ""
	}
	return s.info().Function(f).Name
}

func (s moduleSource) AppendPositions(dst []debuginfo.Position, at wasm.CodeOffset) []debuginfo.Position {
	if !s.info().HasLines() {
		return dst
	}
	f, ok := source.FuncAt(s.module(), at)
	if !ok {
		return append(dst, debuginfo.Position{})
	}
	var room [16]source.Frame
	for _, frame := range s.info().AppendFrames(room[:0], f, at) {
		dst = append(dst, debuginfo.Position{Function: frame.Function.Name, File: frame.File, Line: frame.Line, Column: frame.Column})
	}
	return dst
}

func (s moduleSource) TypeNames() wasm.NameMap {
	return s.module().Names().Types
}

func (s moduleSource) TagNames() wasm.NameMap {
	return s.module().Names().Tags
}

func (s moduleSource) Access(at wasm.CodeOffset) string {
	return source.Access(s.module(), at)
}

func (s moduleSource) Locals(f wasm.FuncIndex) []debuginfo.Local {
	var r wasm.Reader
	if !s.has(f) || r.ResetBody(s.module(), f) != nil {
		return nil
	}
	named := s.info().Locals(f)
	locals := make([]debuginfo.Local, 0, len(named))
	add := func(t wasm.ValType, count uint32) {
		for _, local := range named[len(locals):min(len(locals)+int(count), len(named))] {
			var style debuginfo.Style
			if local.Pointer {
				style = debuginfo.StylePointer
			} else if local.Unsigned {
				style = debuginfo.StyleUnsigned
			}
			if style != 0 && t.Kind == wasm.KindI64 {
				style |= debuginfo.StyleWide
			}
			locals = append(locals, debuginfo.Local{Name: local.Name, Style: style})
		}
	}
	for _, t := range s.module().FuncType(f).Params {
		add(t, 1)
	}
	for _, run := range r.Locals {
		add(run.Type, run.Count)
	}
	return locals
}

// outline returns the record of the module's outline, given the functions that have code.
func (s moduleSource) outline(frames frametable.Full) []byte {
	hasCode := make(map[wasm.FuncIndex]bool, frames.Len())
	for i := range frames.Len() {
		hasCode[frames.Func(i).Frames.Index()] = true
	}
	return facts.NewOutline(s.module(), func(f wasm.FuncIndex) string {
		if hasCode[f] {
			return ""
		}
		return s.FuncName(f)
	}).Encode()
}
