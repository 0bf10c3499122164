// Package fuse makes one core module of a whole component, so that all the rest of Pith can treat it as
// any other. docs/internals/components.md has the design.
//
// It works in three steps. Wiring (wire.go) does ahead of time what instantiating would, and so finds every
// core instance and what each of its imports is. Joining (join.go) gives those instances places in one set
// of index spaces. Then glue (glue.go) is written for each lift, lower and built-in that is in use.
package fuse

import (
	"fmt"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/component/decode"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// A component can be instantiated many times within another, and so on inwards. These bound the result.
const (
	maxSteps     = 10_000_000
	maxGlueBytes = 64 << 20
)

// What fusing keeps, in bytes.
const (
	stepBytes  = 200
	entryBytes = 460
)

// Options adjust fusing, for tests.
type Options struct {
	// BranchAll makes a branch of every core instance that can be one.
	BranchAll bool
}

// Decode fuses a component, and decodes anything else as a module. It is a build.Decoder.
func Decode(binary []byte, meter *budget.Meter) (*wasm.Module, error) {
	if !wasm.IsComponent(binary) {
		return wasm.DecodeMetered(binary, meter)
	}
	return Options{}.Fuse(binary, meter)
}

// Fuse decodes and validates a component, and returns the module that stands for it, which points into binary.
func (o Options) Fuse(binary []byte, meter *budget.Meter) (m *wasm.Module, err error) {
	file, err := decode.Decode(binary, meter)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			m, err = nil, p.error
		default:
			panic(p)
		}
	}()
	f := &fuser{Options: o, file: file, meter: meter, out: new(wasm.Module)}
	exports := f.wireRoot()
	f.join()
	f.liftAll("", f.manifest.World.Exports, exports)
	f.finish()
	f.out.Manifest = f.manifest.Encode()
	return f.out, nil
}

type fuser struct {
	Options
	file  *decode.File
	meter *budget.Meter
	steps int

	out      *wasm.Module
	manifest manifest.Manifest

	wiring
	joining
	gluing
}

// failure is the panic with which fusing stops.
type failure struct{ error }

// bound fails if the component as a whole has more than most of something.
func bound(what string, n, most int) {
	if n > most {
		panic(failure{fmt.Errorf("%w: the component has too many %s in all its instances: the limit is %d", limit.Err, what, most)})
	}
}

func (f *fuser) work(steps int) {
	f.steps += steps
	bound("definitions", f.steps, maxSteps)
	f.meter.Keep(steps * stepBytes)
	f.meter.Poll()
}

func (f *fuser) visit(t *wit.Type) { f.work(1 + len(t.Fields) + len(t.Imports) + len(t.Exports)) }

// cached returns the value for a key, which it makes the first time.
func cached[K comparable, V any](m *map[K]V, key K, create func() V) V {
	v, ok := (*m)[key]
	if ok {
		return v
	}
	v = create()
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = v
	return v
}
