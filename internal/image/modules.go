package image

import (
	"strconv"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// FeatureComponent says that the module was made of a component, and has a manifest.
const FeatureComponent Feature = "component"

// A CoreModule is the part of an image's code that one core module of a component gave, or the glue.
type CoreModule struct {
	// Name is a word.
	Name string
	// FirstFunc is the image's index of its first function with a body, which it calls OwnFirstFunc.
	FirstFunc, OwnFirstFunc wasm.FuncIndex
	// Its code section is at Code in the image's, and at FileOffset in the component. The glue's is 0.
	Code       wasm.CodeOffset
	FileOffset uint32
}

// CoreModules lists them in the order of their functions. It is empty unless the image is of a component.
type CoreModules []CoreModule

// CoreModulesOf describes the parts of m. Without names, a module has its number for a name.
func CoreModulesOf(m *wasm.Module, names bool) (list CoreModules) {
	for _, p := range m.Parts {
		c := CoreModule{Name: p.Name, FirstFunc: p.FirstFunc, OwnFirstFunc: p.OwnIndex(p.FirstFunc), Code: p.Code}
		if p.Module != nil {
			c.FileOffset = p.FileOffset + p.Module.CodeStart
		}
		if p.Module != nil && !names {
			c.Name = strconv.Itoa(int(p.Number))
		}
		list = append(list, c)
	}
	return list
}

// OfFunc returns the one that has a function, or nil.
func (list CoreModules) OfFunc(f wasm.FuncIndex) (found *CoreModule) {
	for i := 0; i < len(list) && list[i].FirstFunc <= f; i++ {
		found = &list[i]
	}
	return found
}

// At returns the one that has an offset of the image's code section, or nil.
func (list CoreModules) At(at wasm.CodeOffset) (found *CoreModule) {
	for i := 0; i < len(list) && list[i].Code <= at; i++ {
		found = &list[i]
	}
	return found
}

func appendCoreModule(b []byte, c CoreModule) []byte {
	b = wire.Append(wire.Append(wire.AppendBytes(b, c.Name), c.FirstFunc), c.OwnFirstFunc)
	return wire.Append(wire.Append(b, c.Code), c.FileOffset)
}

func readCoreModules(r *wire.Reader) (list CoreModules) {
	for r.More() {
		list = append(list, CoreModule{r.Text(), wasm.FuncIndex(r.Uint32()), wasm.FuncIndex(r.Uint32()), wasm.CodeOffset(r.Uint32()), r.Uint32()})
	}
	return list
}
