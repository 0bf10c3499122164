// Pith-run-component is pith-run for the images of components too. It runs a command, or serves HTTP.
//
// Run "pith-run-component --help" for its flags.
package main

import (
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/launch/components"
	"github.com/pithwasm/pith/internal/launch/runner"
)

func main() {
	var settings components.Settings
	runner.Main(&runner.Runner{
		Name: bundle.ComponentRunner, About: "Run the image of a component with WASI 0.2, or serve HTTP with it.",
		Own: bundle.OwnForComponents, AddFlags: settings.AddFlags, Run: settings.Run,
	})
}
