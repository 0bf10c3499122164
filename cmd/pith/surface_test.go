package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/size/render"
	sizereport "github.com/pithwasm/pith/internal/size/report"
	"github.com/pithwasm/pith/internal/testenv"
)

func listCommand(lines []string, cmd *cobra.Command) []string {
	lines = append(lines, cmd.CommandPath())
	cmd.InitDefaultVersionFlag()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		short := ""
		if f.Shorthand != "" {
			short = " -" + f.Shorthand
		}
		lines = append(lines, fmt.Sprintf("%s --%s%s %s %q", cmd.CommandPath(), f.Name, short, f.Value.Type(), f.DefValue))
	})
	for _, sub := range cmd.Commands() {
		lines = listCommand(lines, sub)
	}
	return lines
}

func TestCommandsAndFlagsArePinned(t *testing.T) {
	root := newRootCommand()
	root.InitDefaultCompletionCmd()
	lines := listCommand(nil, root)
	choices := func(flag string, words []string) {
		for _, word := range words {
			lines = append(lines, flag+"="+word)
		}
	}
	choices("--optimize", build.GoalNames())
	choices("--frames", build.FrameModeNames())
	choices("--call-stack-features", build.FeatureNames())
	choices("--trace-format", launch.TraceFormats())
	choices("--format", render.Formats())
	choices("--by", sizereport.Keys())
	choices("--sort", sizereport.Orders())
	testenv.Pinned(t, "testdata/commands.list", lines)
}
