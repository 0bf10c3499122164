// Pith-run runs the images of modules, and does nothing else. "pith bundle" joins it with one image, whose executable it then is.
//
// Run "pith-run --help" for its flags.
package main

import (
	"context"

	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/launch/runner"
)

func main() {
	runner.Main(&runner.Runner{
		Name: bundle.ModuleRunner, About: "Run an image that pith build has made, with WASI preview 1.",
		Own: bundle.Own, Run: func(ctx context.Context, p *launch.Program) error { return p.Run(ctx) },
	})
}
