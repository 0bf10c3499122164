package pith

import (
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/vm"
)

// An Extern is something that can be imported or exported: a [*Func], [*Memory], [*Table],
// [*Global] or [*Tag].
type Extern interface {
	// extern returns nil for a nil pointer.
	extern() vm.Extern
}

// Imports is a set of definitions for modules to import. The zero value is empty and ready to use.
//
// Once nothing more is defined in it, any number of goroutines can instantiate with it. Host
// functions and shared memories serve every store; any other definition serves only the store that holds it.
type Imports struct {
	definitions map[importName]vm.Extern
}

type importName struct{ module, name string }

// Define offers def under a module and a name, in place of any earlier definition. A nil def
// removes the definition.
func (im *Imports) Define(module, name string, def Extern) {
	if im.definitions == nil {
		im.definitions = make(map[importName]vm.Extern)
	}
	if def == nil {
		delete(im.definitions, importName{module, name})
		return
	}
	im.definitions[importName{module, name}] = def.extern()
}

// DefineInstance offers every export of inst under the given module name.
func (im *Imports) DefineInstance(module string, inst *Instance) {
	for _, name := range inst.vm().ExportNames() {
		im.Define(module, name, inst.Export(name))
	}
}

// Func returns the function that is defined under a module and a name, or nil if there is none.
func (im *Imports) Func(module, name string) *Func {
	f, _ := im.resolve(module, name).(*vm.Func)
	return (*Func)(f)
}

func (im *Imports) resolve(module, name string) vm.Extern {
	if im == nil {
		return nil
	}
	return im.definitions[importName{module, name}]
}

// An Import is something that a module needs.
type Import struct {
	Module, Name string
	Type         ExternType
}

// An Export is something that a module offers.
type Export struct {
	Name string
	Type ExternType
}

// Imports lists the module's imports in order.
func (img *Image) Imports() []Import {
	var list []Import
	for _, im := range img.module.Imports() {
		list = append(list, Import{im.Module, im.Name, externType(im.Type)})
	}
	return list
}

// Exports lists the module's exports in order.
func (img *Image) Exports() []Export {
	var list []Export
	for _, ex := range img.module.Exports() {
		list = append(list, Export{ex.Name, externType(ex.Type)})
	}
	return list
}

// A LinkError lists every import that could not be satisfied.
type LinkError struct {
	Imports []UnresolvedImport
}

// An UnresolvedImport is an import whose definition is missing or cannot be used.
type UnresolvedImport struct {
	Import
	// Found is the type of the definition, or nil if there is none.
	Found ExternType
	// OtherStore says that the definition belongs to another store.
	OtherStore bool
}

// Error gives one line to each import.
func (e *LinkError) Error() string {
	var b strings.Builder
	b.WriteString("cannot link the module's imports:")
	for _, im := range e.Imports {
		fmt.Fprintf(&b, "\n  %q %q: ", im.Module, im.Name)
		switch {
		case im.Found == nil:
			fmt.Fprintf(&b, "unknown import: define a %v", im.Type)
		case im.OtherStore:
			b.WriteString("the definition belongs to another store: instantiate with WithStore")
		default:
			fmt.Fprintf(&b, "incompatible import type: the module needs %v, but the definition is %v", im.Type, im.Found)
		}
	}
	return b.String()
}

func newLinkError(from *vm.LinkError) *LinkError {
	e := new(LinkError)
	for _, im := range from.Imports {
		u := UnresolvedImport{Import: Import{im.Module, im.Name, externType(im.Type)}, OtherStore: im.OtherStore}
		if im.Found != nil {
			u.Found = externType(im.Found.ExternType())
		}
		e.Imports = append(e.Imports, u)
	}
	return e
}
