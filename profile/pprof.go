package profile

import (
	"fmt"
	"math"

	"github.com/pithwasm/pith/internal/vm/callstack"

	pprof "github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/trace"
)

// A builder fills a profile. A native frame is a location, whose lines are the calls inlined
// there, and an image is a mapping, which is known by its build ID.
type builder struct {
	*pprof.Profile
	locations map[callstack.Frame]*pprof.Location
	functions map[function]*pprof.Function
	mappings  map[string]*pprof.Mapping
}

type function struct{ name, file string }

func newBuilder(p *pprof.Profile) *builder {
	return &builder{p, map[callstack.Frame]*pprof.Location{}, map[function]*pprof.Function{}, map[string]*pprof.Mapping{}}
}

func (b *builder) addSample(stack []callstack.Frame, values ...int64) *pprof.Sample {
	sample := &pprof.Sample{Value: values, Location: make([]*pprof.Location, len(stack))}
	for i, f := range stack {
		sample.Location[i] = b.location(f)
	}
	b.Sample = append(b.Sample, sample)
	return sample
}

func (b *builder) location(native callstack.Frame) *pprof.Location {
	if l := b.locations[native]; l != nil {
		return l
	}
	l := &pprof.Location{ID: uint64(len(b.Location) + 1)}
	b.locations[native], b.Location = l, append(b.Location, l)
	frames := native.Describe()
	for _, f := range frames {
		if name := functionName(f); name != "" {
			fn := b.function(function{name, f.File})
			l.Line = append(l.Line, pprof.Line{Function: fn, Line: int64(f.Line), Column: int64(f.Column)})
		}
	}
	if f := frames[0]; f.IsGuest() {
		l.Mapping, l.Address = b.mapping(f.BuildID), uint64(f.Address)
		if !f.Exact {
			l.Address-- // pprof wants an address within the call.
		}
		// pprof looks for the debug file of a mapping that says that it has no functions.
		m := l.Mapping
		m.HasFunctions = m.HasFunctions || f.Name != "" || f.HasFunc
		m.HasFilenames = m.HasFilenames || f.File != ""
		m.HasLineNumbers, m.HasInlineFrames = m.HasFilenames, m.HasFunctions
	}
	return l
}

func functionName(f trace.Frame) string {
	switch {
	case f.Name != "":
		return f.Name
	case f.Host:
		return "host function"
	case f.FiberBoundary:
		return "(fiber)"
	case f.HasFunc:
		return fmt.Sprint(f.Module, "$f", f.Func)
	}
	return ""
}

func (b *builder) function(key function) *pprof.Function {
	f := b.functions[key]
	if f == nil {
		// With a SystemName, pprof would cut "<T as Trait>::f" down to "::f".
		f = &pprof.Function{ID: uint64(len(b.Function) + 1), Name: printable.String(key.name), Filename: printable.String(key.file)}
		b.functions[key], b.Function = f, append(b.Function, f)
	}
	return f
}

func (b *builder) mapping(buildID string) *pprof.Mapping {
	m := b.mappings[buildID]
	if m == nil {
		// Addresses are the ELF file's own.
		m = &pprof.Mapping{ID: uint64(len(b.Mapping) + 1), Limit: math.MaxUint32, File: "wasm", BuildID: buildID}
		b.mappings[buildID], b.Mapping = m, append(b.Mapping, m)
	}
	return m
}
