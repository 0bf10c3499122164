package source

import (
	"fmt"

	"github.com/pithwasm/pith/internal/wasm"
)

// newParts gives each part of a joined module the information of the module that it is. The glue has none
// here, and gets its names from the joined module.
func newParts(m *wasm.Module, opts Options) map[*wasm.Module]*Info {
	parts := map[*wasm.Module]*Info{}
	var largest wasm.Part
	for _, p := range m.Parts {
		if p.Module != nil && (largest.Module == nil || len(p.Module.Code) > len(largest.Module.Code)) {
			largest = p
		}
	}
	for _, p := range m.Parts {
		if p.Module == nil || parts[p.Module] != nil {
			continue
		}
		own := Options{Dir: opts.Dir}
		if p.Module == largest.Module {
			own.File = opts.File
		}
		if opts.Warn != nil {
			own.Warn = func(err error) { opts.Warn(fmt.Errorf("core module %s: %w", p.Name, err)) }
		}
		parts[p.Module] = New(p.Module, own)
	}
	return parts
}

// partOf returns the part that has f with its information, or nil for both if the module itself knows best.
func (in *Info) partOf(f wasm.FuncIndex) (*wasm.Part, *Info) {
	if p := in.module.PartOf(f); p != nil && p.Module != nil {
		return p, in.parts[p.Module]
	}
	return nil, nil
}
