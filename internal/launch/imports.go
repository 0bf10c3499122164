package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/wasi"
)

// instantiate gives the guest WASI and, if the settings say so, a trap for each other function. Nothing of a
// guest runs until all is linked, so the first try costs nothing.
func (r *run) instantiate(ctx context.Context, system *wasi.System) (*pith.Instance, error) {
	var imports pith.Imports
	if r.DefineWASI != nil {
		r.DefineWASI(&imports)
	} else {
		wasi.Define(&imports)
	}
	inst, err := system.Instantiate(ctx, r.Image, &imports, pith.WithStore(r.store))
	unlinked, ok := errors.AsType[*pith.LinkError](err)
	if !ok {
		return inst, err
	}
	for _, im := range unlinked.Imports {
		t, isFunc := im.Type.(pith.FuncType)
		if !isFunc || im.Found != nil {
			continue
		}
		if !r.TrapUnknownImports {
			return nil, withAdvice(err)
		}
		imports.Define(im.Module, im.Name, pith.DynamicHostFunc(t, func(*pith.Caller, []pith.Value) ([]pith.Value, error) {
			return nil, fmt.Errorf("called the unknown import %q %q", im.Module, im.Name)
		}))
	}
	return system.Instantiate(ctx, r.Image, &imports, pith.WithStore(r.store))
}

func withAdvice(err error) error {
	return fmt.Errorf("%w\nIf the guest can do without those functions, use --trap-unknown-imports", err)
}

// CheckImports refuses an image that imports functions which a runner with these settings would not have.
func (s *Settings) CheckImports(path string, imports []wasm.Import) error {
	var known pith.Imports
	wasi.Define(&known)
	var unknown strings.Builder
	for _, im := range imports {
		if im.Kind == wasm.ExternFunc && known.Func(im.Module, im.Name) == nil {
			fmt.Fprintf(&unknown, "\n  %q %q", im.Module, im.Name)
		}
	}
	if unknown.Len() == 0 || s.TrapUnknownImports {
		return nil
	}
	return withAdvice(fmt.Errorf("%s imports functions that are not WASI's:%s", path, &unknown))
}
