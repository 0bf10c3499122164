// Package components adds components to package launch: it runs a command with WASI 0.2, and serves HTTP. It is
// what pith-run-component has more than pith-run, so it too links no compiler and no debug information.
package components

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/preview2"
)

// A Program is one whose image is of a component.
type Program struct {
	*launch.Program
	Component *component.Component
	settings  *Settings
}

// Program returns nil if the image of p is of a core module. It refuses the flags that are for the other kind.
func (s *Settings) Program(p *launch.Program) (*Program, error) {
	c, err := component.FromImage(p.Image)
	switch isModule := errors.Is(err, component.ErrModule); {
	case isModule:
		return nil, s.CheckModule(p.Path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", p.Path, err)
	case len(p.Listen) > 0:
		return nil, fmt.Errorf("--tcplisten applies only to a core module, and %s is a component: use --allow-listen", p.Path)
	}
	return &Program{p, c, s}, nil
}

// CheckModule refuses any of the settings for a core module.
func (s *Settings) CheckModule(path string) error {
	switch {
	case len(s.Network.Connect)+len(s.Network.Listen) > 0:
		return fmt.Errorf("--allow-connect and --allow-listen apply only to a component, and %s is a core module: use --tcplisten", path)
	case s.forServing():
		return fmt.Errorf("%s is a core module, and only a component can serve HTTP", path)
	}
	return nil
}

// Run does what a runner does with any image.
func (s *Settings) Run(ctx context.Context, general *launch.Program) error {
	p, err := s.Program(general)
	if err != nil {
		return err
	} else if p == nil {
		return general.Run(ctx)
	}
	if err := p.CheckForRunner(); err != nil {
		return err
	} else if p.serves() {
		return p.Serve(ctx)
	}
	p.SetEntry(preview2.Start)
	return p.Run(ctx)
}

func (p *Program) exports(name string) bool {
	return slices.ContainsFunc(p.Component.Exports(), func(e component.Export) bool { return strings.HasPrefix(e.Name, name+"@0.2.") })
}

// IsCommand reports whether the component exports wasi:cli/run.
func (p *Program) IsCommand() bool { return p.exports("wasi:cli/run") }

// serves reports whether a runner is to serve. One that could do either needs a flag for that.
func (p *Program) serves() bool { return p.settings.forServing() || !p.IsCommand() }

// CheckForRunner refuses what a runner could not run on any machine. The image can be for any target.
func (p *Program) CheckForRunner() error {
	switch isServer := p.exports("wasi:http/incoming-handler"); {
	case p.settings.forServing() && !isServer:
		return fmt.Errorf("--addr and --max-requests are for a server, and %s does not export wasi:http/incoming-handler", p.Path)
	case p.serves() && !isServer:
		return fmt.Errorf("%s is neither a command nor a server, since it exports neither wasi:cli/run nor wasi:http/incoming-handler", p.Path)
	}
	system, err := preview2.New(preview2.Config{Network: p.settings.Network})
	if err != nil {
		return err
	}
	_, err = p.link()
	return errors.Join(err, system.Close())
}

// link returns WASI and, if the settings say so, a trap for each other function.
func (p *Program) link() (*component.Imports, error) {
	imports := new(component.Imports)
	preview2.Define(imports)
	err := p.Component.CheckImports(imports)
	unlinked, ok := errors.AsType[*component.LinkError](err)
	if !ok {
		return imports, err
	}
	for _, im := range unlinked.Imports {
		switch {
		case im.Found != "":
			return nil, err
		case !p.TrapUnknownImports:
			return nil, fmt.Errorf("%w\nIf the guest can do without those, use --trap-unknown-imports", err)
		case im.Type.Kind() == "resource":
			imports.DefineResource(im.Name, nil)
		default:
			imports.Define(im.Name, func(*pith.Caller, []component.Value) (component.Value, error) {
				return nil, fmt.Errorf("called the unknown import %q", im.Name)
			})
		}
	}
	return imports, nil
}

// An Entry calls a new instance.
type Entry func(context.Context, *component.Instance) error

// SetEntry makes Run instantiate the component, and call enter.
func (p *Program) SetEntry(enter Entry) {
	p.OpenGuest = func(config wasi.Config) (launch.Guest, error) {
		system, err := preview2.New(p.systemConfig(config))
		return guest{system, p, enter}, err
	}
}

func (p *Program) systemConfig(config wasi.Config) preview2.Config {
	config.MaxThreads = 0
	return preview2.Config{Config: config, Network: p.settings.Network}
}

// A guest is a launch.Guest.
type guest struct {
	*preview2.System
	program *Program
	enter   Entry
}

func (g guest) Run(ctx context.Context, store *pith.Store) (*pith.Instance, error) {
	imports, err := g.program.link()
	if err != nil {
		return nil, err
	}
	inst, err := g.Instantiate(ctx, g.program.Component, imports, pith.WithStore(store))
	if err != nil {
		return nil, err
	}
	return inst.Core(), g.enter(ctx, inst)
}
