package tooling

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/wave"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/preview2"
)

// findComponent sets r.component if the image is of one, and refuses the flags that are for the other kind.
func (r *run) findComponent() (err error) {
	r.component, err = component.FromImage(r.Image)
	switch isModule := errors.Is(err, component.ErrModule); {
	case isModule && len(r.Network.Connect)+len(r.Network.Listen) > 0:
		return fmt.Errorf("--allow-connect and --allow-listen apply only to a component, and %s is a core module: use --tcplisten", r.Path)
	case isModule:
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", r.Path, err)
	case len(r.Listen) > 0:
		return fmt.Errorf("--tcplisten applies only to a core module, and %s is a component: use --allow-listen", r.Path)
	case r.TraceWASI, r.CoreDump != "":
		return fmt.Errorf("--trace-wasi and --coredump apply only to a core module, and %s is a component", r.Path)
	}
	return nil
}

// link has instantiate use WASI and, if the settings say so, a trap for each other function. Nothing of a guest
// runs until all is linked, so the first try costs nothing.
func (r *run) link(instantiate func(*component.Imports) error) error {
	imports := new(component.Imports)
	preview2.Define(imports)
	err := instantiate(imports)
	unlinked, ok := errors.AsType[*component.LinkError](err)
	if !ok {
		return err
	}
	for _, im := range unlinked.Imports {
		switch {
		case im.Found != "":
			return err
		case !r.TrapUnknownImports:
			return fmt.Errorf("%w\nIf the guest can do without those, use --trap-unknown-imports", err)
		case im.Type.Kind() == "resource":
			imports.DefineResource(im.Name, nil)
		default:
			imports.Define(im.Name, func(*pith.Caller, []component.Value) (component.Value, error) {
				return nil, fmt.Errorf("called the unknown import %q", im.Name)
			})
		}
	}
	return instantiate(imports)
}

// A componentGuest is a launch.Guest.
type componentGuest struct {
	*preview2.System
	run   *run
	enter func(context.Context, *component.Instance) error
}

func (r *run) setComponentHooks() error {
	enter, err := r.componentEntry()
	r.OpenGuest = func(config wasi.Config) (launch.Guest, error) {
		config.MaxThreads = 0
		system, err := preview2.New(preview2.Config{Config: config, Network: r.Network})
		return componentGuest{system, r, enter}, err
	}
	return err
}

func (g componentGuest) Run(ctx context.Context, store *pith.Store) (*pith.Instance, error) {
	var inst *component.Instance
	err := g.run.link(func(imports *component.Imports) (err error) {
		inst, err = g.Instantiate(ctx, g.run.component, imports, pith.WithStore(store))
		return err
	})
	if err != nil {
		return nil, err
	}
	return inst.Core(), g.enter(ctx, inst)
}

func (r *run) componentEntry() (func(context.Context, *component.Instance) error, error) {
	if r.Invoke == "" {
		for _, e := range r.component.Exports() {
			if strings.HasPrefix(e.Name, "wasi:cli/run@") {
				return preview2.Start, nil
			}
		}
		return nil, fmt.Errorf("%s is not a command, since it does not export wasi:cli/run: use --invoke 'NAME(ARGS)', or pith serve (%s)", r.Path, r.describeFunctions())
	}
	name, rest, hasArgs := strings.Cut(r.Invoke, "(")
	if !hasArgs {
		rest = ")"
	}
	export, err := r.findFunction(strings.TrimSpace(name))
	if err != nil {
		return nil, err
	}
	args, err := wave.ParseArguments(export.Type, "("+rest)
	if err != nil {
		return nil, fmt.Errorf("--invoke: %s is %v: %w", export.Name, export.Type, err)
	}
	return func(ctx context.Context, inst *component.Instance) error {
		result, err := inst.Call(ctx, export.Name, args...)
		if err == nil {
			_, err = io.WriteString(r.Stdout, wave.Format(export.Type.Elem(), result)+"\n")
		}
		return err
	}, nil
}

// findFunction takes an export's whole name, or the end of it if no other export has that.
func (r *run) findFunction(name string) (component.Export, error) {
	var found []component.Export
	for _, e := range r.component.Exports() {
		if e.Name == name {
			return e, nil
		} else if strings.HasSuffix(e.Name, "#"+name) {
			found = append(found, e)
		}
	}
	switch len(found) {
	case 0:
		return component.Export{}, fmt.Errorf("no function %q is exported (%s)", name, r.describeFunctions())
	case 1:
		return found[0], nil
	}
	return component.Export{}, fmt.Errorf("several functions are named %q: give the whole name, such as %s or %s", name, found[0].Name, found[1].Name)
}

func (r *run) describeFunctions() string {
	var names []string
	for _, e := range r.component.Exports() {
		names = append(names, e.Name)
	}
	return describeNames(names)
}
