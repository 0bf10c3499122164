package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// extern is an import or an export. It has those of the fields after Type that its kind does.
type extern struct {
	Module *string `json:"module,omitzero"`
	Name   string  `json:"name"`
	Kind   string  `json:"kind"`
	Index  uint32  `json:"index"`
	Type   string  `json:"type"`

	Params  []string `json:"params,omitzero"`
	Results []string `json:"results,omitzero"`
	*limits
	Shared  *bool  `json:"shared,omitzero"`
	Value   string `json:"value_type,omitzero"`
	Mutable *bool  `json:"mutable,omitzero"`
}

type limits struct {
	Address string  `json:"address_type"`
	Min     uint64  `json:"min"`
	Max     *uint64 `json:"max,omitzero"`
}

func externs(imports []wasm.Import, exports []wasm.Export, typeOf typeFinder) (in, out []extern) {
	in, out = make([]extern, len(imports)), make([]extern, len(exports))
	for i, im := range imports {
		in[i] = extern{Module: &im.Module, Name: im.Name, Kind: im.Kind.String(), Index: im.Index}
		in[i].setType(typeOf(im.Kind, im.Index))
	}
	for i, ex := range exports {
		out[i] = extern{Name: ex.Name, Kind: ex.Kind.String(), Index: ex.Index}
		out[i].setType(typeOf(ex.Kind, ex.Index))
	}
	return in, out
}

func (e *extern) setType(t fmt.Stringer) {
	e.Type = t.String()
	switch t := t.(type) {
	case wasm.FuncType:
		e.Params, e.Results = typeNames(t.Params), typeNames(t.Results)
	case wasm.TableType:
		e.limits, e.Value = limitsOf(t.Limits), t.Elem.String()
	case wasm.MemoryType:
		e.limits, e.Shared = limitsOf(t.Limits), &t.Shared
	case wasm.GlobalType:
		e.Value, e.Mutable = t.Type.String(), &t.Mutable
	}
}

func typeNames(types []wasm.ValType) []string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return names
}

func limitsOf(l wasm.Limits) *limits {
	out := &limits{Address: "i32", Min: l.Min}
	if l.Is64 {
		out.Address = "i64"
	}
	if l.HasMax {
		out.Max = &l.Max
	}
	return out
}

// typeFinder returns the type of an entry of an index space.
type typeFinder func(kind wasm.ExternKind, index uint32) fmt.Stringer

func moduleTypes(m *wasm.Module) typeFinder {
	return func(kind wasm.ExternKind, index uint32) fmt.Stringer {
		switch kind {
		case wasm.ExternFunc:
			return *m.FuncType(wasm.FuncIndex(index))
		case wasm.ExternTable:
			return m.Tables[index].TableType
		case wasm.ExternMemory:
			return m.Memories[index]
		case wasm.ExternGlobal:
			return m.Globals[index].GlobalType
		}
		return m.Types[m.Tags[index]].Func
	}
}

func programTypes(p *image.Program) typeFinder {
	return func(kind wasm.ExternKind, index uint32) fmt.Stringer {
		switch kind {
		case wasm.ExternTable:
			return p.Tables[index].TableType
		case wasm.ExternMemory:
			return p.Memories[index].MemoryType
		case wasm.ExternGlobal:
			return p.Globals[index].GlobalType
		case wasm.ExternTag:
			return p.Types[p.Tags[index].Type].Func
		}
		i, _ := slices.BinarySearchFunc(p.Funcs, wasm.FuncIndex(index), func(f image.Func, index wasm.FuncIndex) int {
			return cmp.Compare(f.Index, index)
		})
		return p.Types[p.Funcs[i].Type].Func
	}
}
