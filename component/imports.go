package component

import (
	"fmt"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/component/wit"
)

// Imports is a set of definitions for components to import. The zero value is empty and ready to use.
// Once nothing more is defined in it, any number of goroutines can instantiate with it. A later definition
// takes the place of an earlier one.
//
// A definition belongs to no instance. What differs between them goes in [pith.WithState], and a function
// finds it with [pith.State] and its caller's Instance. A function may block or fail as a host function of
// package pith may, but cannot call the instance that has called it.
type Imports struct {
	definitions byVersion[*definition]
	// changes counts the definitions that have been made.
	changes int
}

type definition struct {
	signature string
	call      func(*pith.Caller, In, Out) error

	isResource bool
	drop       func(Value)
}

func (im *Imports) define(name string, d *definition) {
	im.definitions.set(name, d)
	im.changes++
}

// Define offers a function of whatever type the component gives it. It returns nil if it has no result.
// A result that is not of the type counts as an error of fn.
func (im *Imports) Define(name string, fn func(c *pith.Caller, args []Value) (Value, error)) {
	im.define(name, &definition{call: func(c *pith.Caller, in In, out Out) error {
		result, err := fn(c, in.fields())
		if err != nil {
			return err
		}
		if err := out.side.inst.check(out.t, result); err != nil {
			return fmt.Errorf("the result of %s: %w", name, err)
		}
		out.set(result)
		return nil
	}})
}

// DefineTyped offers a function to components that give it a type with this [Type.Signature]. The arguments
// are the fields of args. It must set all of result, unless it fails.
func (im *Imports) DefineTyped(name, signature string, fn func(c *pith.Caller, args In, result Out) error) {
	im.define(name, &definition{signature: signature, call: fn})
}

// DefineResource offers a resource, each of which is a Go value. Unless drop is nil, it is given each value
// that a guest owns when it drops that, or when its instance is closed. So is one for which it has no handle left.
func (im *Imports) DefineResource(name string, drop func(Value)) {
	im.define(name, &definition{isResource: true, drop: drop})
}

// A LinkError lists every import that could not be satisfied.
type LinkError struct {
	Imports []UnresolvedImport
}

// An UnresolvedImport is an import whose definition is missing or cannot be used.
type UnresolvedImport struct {
	Import
	// Found is the signature of the definition, "func" if it has none, "resource", or empty if there is none.
	Found string
}

// Error gives one line to each import.
func (e *LinkError) Error() string {
	var b strings.Builder
	b.WriteString("cannot link the component's imports:")
	for _, im := range e.Imports {
		fmt.Fprintf(&b, "\n  %q: ", im.Name)
		switch t := im.Type.t; {
		case t.Kind == wit.Resource:
			b.WriteString("unknown import: define a resource")
		case im.Found == "":
			fmt.Fprintf(&b, "unknown import: define a %v", t)
		default:
			fmt.Fprintf(&b, "incompatible import type: the component needs %s, but the definition is %s", t.Signature(), im.Found)
		}
	}
	return b.String()
}

// linkage is the definitions that an Imports has for a component.
type linkage struct {
	imports *Imports
	changes int
	// funcs is parallel to the manifest's lowers, and resources to its resources.
	funcs, resources []*definition
}

// CheckImports returns the [*LinkError] that instantiating with imports would, or nil. It runs nothing.
func (c *Component) CheckImports(imports *Imports) error {
	_, err := c.link(imports)
	return err
}

func (c *Component) link(imports *Imports) (*linkage, error) {
	if imports == nil {
		imports = new(Imports)
	}
	if l := c.linked.Load(); l != nil && l.imports == imports && l.changes == imports.changes {
		return l, nil
	}
	var unresolved []UnresolvedImport
	for _, im := range c.imports {
		switch d, ok := imports.definitions.get(im.Name); {
		case !ok:
			unresolved = append(unresolved, UnresolvedImport{Import: im})
		case d.isResource && im.Type.t.Kind != wit.Resource:
			unresolved = append(unresolved, UnresolvedImport{im, "resource"})
		case !d.isResource && im.Type.t.Kind == wit.Resource:
			unresolved = append(unresolved, UnresolvedImport{im, "func"})
		case d.signature != "" && im.Type.Signature() != d.signature:
			unresolved = append(unresolved, UnresolvedImport{im, d.signature})
		}
	}
	if unresolved != nil {
		return nil, &LinkError{unresolved}
	}
	l := &linkage{imports: imports, changes: imports.changes}
	for _, lower := range c.manifest.Lowers {
		d, _ := imports.definitions.get(lower.Path)
		l.funcs = append(l.funcs, d)
	}
	for _, r := range c.manifest.Resources {
		d, _ := imports.definitions.get(r.Path)
		l.resources = append(l.resources, d)
	}
	c.linked.Store(l)
	return l, nil
}
