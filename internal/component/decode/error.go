package decode

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/wasm"
)

// Error says why a binary is not a valid component, or not one that Pith can compile.
type Error struct {
	Offset  uint32 // in the file
	Message string
	// Feature is set in place of Message if the component needs what Pith lacks.
	Feature Feature
}

func (e *Error) Error() string {
	if e.Feature != "" {
		return fmt.Sprintf("the component needs %s, which Pith does not compile (at offset %#x); build it for WASI 0.2", e.Feature, e.Offset)
	}
	return fmt.Sprintf("invalid component at offset %#x: %s", e.Offset, e.Message)
}

// Is matches errors.ErrUnsupported if a Feature is what is wrong.
func (e *Error) Is(target error) bool { return e.Feature != "" && target == errors.ErrUnsupported }

// A Feature is an extension of the component model that this package knows only well enough to name.
type Feature string

// The features.
const (
	FeatureAsync          Feature = "asynchronous functions (WASI 0.3)"
	FeatureStreams        Feature = "streams and futures (WASI 0.3)"
	FeatureErrorContext   Feature = "error contexts"
	FeatureThreads        Feature = "the component model's threads"
	FeatureValues         Feature = "value definitions and start functions"
	FeatureFixedLists     Feature = "lists of fixed length"
	FeatureMemory64       Feature = "the canonical ABI for 64-bit memories"
	FeatureCanonicalNames Feature = "canonical interface names"
)

// featureOfBuiltin goes by the first byte of a canonical definition.
func featureOfBuiltin(code byte) Feature {
	switch {
	case code >= 0x0e && code <= 0x1b:
		return FeatureStreams
	case code >= 0x1c && code <= 0x1e:
		return FeatureErrorContext
	case code == 0x05, code == 0x06, code >= 0x09 && code <= 0x0d, code >= 0x1f && code <= 0x25:
		return FeatureAsync
	case code >= 0x26 && code <= 0x2d, code >= 0x40 && code <= 0x42:
		return FeatureThreads
	}
	return ""
}

// failure is the panic with which a decoder stops.
type failure struct{ error }

// fail stops at the start of the definition that is being read.
func (d *decoder) fail(format string, args ...any) { d.failAt(d.at, format, args...) }

func (d *decoder) failAt(offset uint32, format string, args ...any) {
	panic(failure{&Error{Offset: offset, Message: fmt.Sprintf(format, args...)}})
}

// malformed stops at the byte that has just been read.
func (d *decoder) malformed(what string, code byte) {
	d.failAt(d.in.Offset()-1, "malformed %s %#02x", what, code)
}

func (d *decoder) refuse(f Feature) { panic(failure{&Error{Offset: d.at, Feature: f}}) }

// failInModule stops with the error of a core module.
func (d *decoder) failInModule(m *Module, err error) {
	cause, ok := errors.AsType[*wasm.Error](err)
	switch {
	case !ok || errors.Is(err, errors.ErrUnsupported):
		panic(failure{fmt.Errorf("core module %d of the component, at offset %#x: %w", m.Index, m.Offset, err)})
	case cause.InFunc && cause.FuncName != "":
		d.failAt(m.Offset+cause.Offset, "in function %d %q of core module %d: %s", cause.Func, cause.FuncName, m.Index, cause.Message)
	case cause.InFunc:
		d.failAt(m.Offset+cause.Offset, "in function %d of core module %d: %s", cause.Func, m.Index, cause.Message)
	}
	d.failAt(m.Offset+cause.Offset, "in core module %d: %s", m.Index, cause.Message)
}
