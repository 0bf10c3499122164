package tooling

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/wave"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/launch/components"
	"github.com/pithwasm/pith/wasi/preview2"
)

// findComponent sets r.component if the image is of one, and refuses the flags that are for the other kind.
func (r *run) findComponent() (err error) {
	r.component, err = r.Components.Program(&r.Program.Program)
	if r.component != nil && (r.TraceWASI || r.CoreDump != "") {
		return fmt.Errorf("--trace-wasi and --coredump apply only to a core module, and %s is a component", r.Path)
	}
	return err
}

// Serve is that of package components, whose stacks then have all the names and lines that can be found.
func (p *Program) Serve(ctx context.Context) error {
	return p.loaded(ctx, func(r *run) error {
		if r.component == nil {
			return fmt.Errorf("%s is a core module, and only a component can serve HTTP", p.Path)
		}
		r.Hooks = launch.Hooks{Prepare: r.prepare, Symbolize: r.prepareTrace}
		return r.component.Serve(ctx)
	})
}

func (r *run) setComponentHooks() error {
	enter, err := r.componentEntry()
	r.component.SetEntry(enter)
	return err
}

func (r *run) componentEntry() (components.Entry, error) {
	if r.Invoke == "" && r.component.IsCommand() {
		return preview2.Start, nil
	} else if r.Invoke == "" {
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

// wasmtimeName spells "wasi:cli/run@0.2.0#run" as "wasi:cli/run.run@0.2.0".
func wasmtimeName(path string) string {
	instance, function, _ := strings.Cut(path, "#")
	name, version, hasVersion := strings.Cut(instance, "@")
	if hasVersion {
		version = "@" + version
	}
	return name + "." + function + version
}

// findFunction takes an export's whole name in either spelling, or the end of it if no other export has that.
func (r *run) findFunction(name string) (component.Export, error) {
	var found []component.Export
	for _, e := range r.component.Component.Exports() {
		if e.Name == name || wasmtimeName(e.Name) == name {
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
	for _, e := range r.component.Component.Exports() {
		names = append(names, e.Name)
	}
	return describeNames(names)
}
