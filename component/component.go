// Package component compiles and runs WebAssembly components.
//
// A component is compiled whole, to one [pith.Image], so saving, debug files, limits, fuel and traps are as
// in package pith. Its functions are called, and its imports defined, in either of two ways: with a [Value]
// for each argument, or through an [In] and an [Out], which need neither reflection nor allocation.
//
// Imports and exports have paths for names. A function of an interface is "wasi:cli/run@0.2.0#run", and a
// method of a resource "wasi:io/poll@0.2.0#[method]pollable.block". Where no version is the very same, any
// compatible one serves: every 0.2.x is as good as another, and so is every 1.x.y.
package component

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/facade"
)

// A Component is a compiled component. It is safe for concurrent use, and serves any number of instances.
type Component struct {
	image      *pith.Image
	manifest   *manifest.Manifest
	countsFuel bool
	// core defines the imports of the image's module, for every instance.
	core    pith.Imports
	imports []Import
	exports byVersion[*manifest.Lift]
	// linked is the last result of link.
	linked atomic.Pointer[linkage]
}

// Compile validates a component in the binary format and compiles it, as [pith.Compile] does a module. The
// error for one that needs asynchronous functions or a later feature matches [errors.ErrUnsupported].
func Compile(ctx context.Context, binary []byte, opts *pith.CompileOptions) (*Component, error) {
	return adopt(pith.Compile(build.WithDecoder(ctx, fuse.Options{}.Fuse), binary, opts))
}

// Open is [pith.Open] for the image of a component.
func Open(path string, opts *pith.OpenOptions) (*Component, error) {
	return adopt(pith.Open(path, opts))
}

// Load is [pith.Load] for the image of a component.
func Load(image []byte, opts *pith.OpenOptions) (*Component, error) {
	return adopt(pith.Load(image, opts))
}

func adopt(img *pith.Image, err error) (*Component, error) {
	if err != nil {
		return nil, err
	}
	c, err := FromImage(img)
	if err != nil {
		return nil, errors.Join(err, img.Close())
	}
	return c, nil
}

// ErrModule is the error for an image that is of a core module.
var ErrModule = errors.New("the image is of a core module, not of a component")

// FromImage returns the component that img is of, or [ErrModule]. Closing either closes both.
func FromImage(img *pith.Image) (*Component, error) {
	module := facade.Module(img)
	if err := module.Acquire(); err != nil {
		return nil, err
	}
	defer module.Release()
	if len(module.Manifest()) == 0 {
		return nil, ErrModule
	}
	m, err := manifest.Decode(module.Manifest(), len(module.Exports()))
	if err != nil {
		return nil, err
	}
	c := &Component{image: img, manifest: m, countsFuel: module.CountsFuel()}
	c.listImports("", m.World.Imports)
	for i := range m.Lifts {
		c.exports.set(m.Lifts[i].Path, &m.Lifts[i])
	}
	c.defineCoreImports(module.Imports())
	return c, nil
}

// Image returns the component's image, which saves it, loads its debug file and says how it was built.
func (c *Component) Image() *pith.Image { return c.image }

// Close is [pith.Image.Close].
func (c *Component) Close() error { return c.image.Close() }

// An Import is a function or a resource that a component needs.
type Import struct {
	Name string
	Type Type
}

// An Export is a function that a component offers.
type Export struct {
	Name string
	Type Type
}

func (c *Component) listImports(prefix string, externs []wit.Extern) {
	for _, e := range externs {
		switch {
		case e.Type.Kind == wit.Instance:
			c.listImports(prefix+e.Name+manifest.Separator, e.Type.Exports)
		case e.Type.Kind == wit.Func, e.Abstract:
			c.imports = append(c.imports, Import{prefix + e.Name, Type{e.Type}})
		}
	}
}

// Imports lists the component's imports in order.
func (c *Component) Imports() []Import { return append([]Import(nil), c.imports...) }

// Exports lists the component's functions in order.
func (c *Component) Exports() (list []Export) {
	for _, lift := range c.manifest.Lifts {
		list = append(list, Export{lift.Path, Type{lift.Type}})
	}
	return list
}

// WIT returns the component's world, and the interfaces in it, as a WIT file.
func (c *Component) WIT() string { return wit.Document(c.manifest.World) }

// byVersion is a map from paths, in which a compatible version stands in for one that is missing.
type byVersion[T any] struct{ exact, compatible map[string]T }

func (m *byVersion[T]) set(path string, v T) {
	if m.exact == nil {
		m.exact, m.compatible = map[string]T{}, map[string]T{}
	}
	m.exact[path], m.compatible[compatiblePath(path)] = v, v
}

func (m *byVersion[T]) get(path string) (T, bool) {
	v, ok := m.exact[path]
	if !ok {
		v, ok = m.compatible[compatiblePath(path)]
	}
	return v, ok
}

// compatiblePath cuts the version in a path after its first number that is not 0. A pre-release is
// compatible with nothing else.
func compatiblePath(path string) string {
	instance, rest, _ := strings.Cut(path, manifest.Separator)
	name, version, _ := strings.Cut(instance, "@")
	version, _, _ = strings.Cut(version, "+")
	if strings.Contains(version, "-") {
		return path
	}
	numbers := strings.Split(version, ".")
	for i, n := range numbers {
		if n != "0" {
			numbers = numbers[:i+1]
			break
		}
	}
	return name + "@" + strings.Join(numbers, ".") + manifest.Separator + rest
}
