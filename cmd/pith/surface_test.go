package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/size/render"
	sizereport "github.com/pithwasm/pith/internal/size/report"
	"github.com/pithwasm/pith/internal/testenv"
)

// A surface lists the commands and flags, one a line, and those of them that the user docs show.
type surface struct {
	docs       testenv.UserDocs
	all, shown []string
}

func (s *surface) add(line string, isShown bool) {
	s.all = append(s.all, line)
	if isShown {
		s.shown = append(s.shown, line)
	}
}

func (s *surface) addCommand(cmd *cobra.Command) {
	isShown := s.docs.Show(strings.Fields(cmd.CommandPath())...)
	s.add(cmd.CommandPath(), isShown)
	cmd.InitDefaultVersionFlag()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		names := []string{"--" + f.Name}
		if f.Shorthand != "" {
			names = append(names, "-"+f.Shorthand)
		}
		line := fmt.Sprintf("%s %s %s %q", cmd.CommandPath(), strings.Join(names, " "), f.Value.Type(), f.DefValue)
		s.add(line, isShown && slices.ContainsFunc(names, func(name string) bool { return s.docs.Show(name) }))
	})
	for _, sub := range cmd.Commands() {
		s.addCommand(sub)
	}
}

func (s *surface) addChoices(flag string, words []string) {
	for _, word := range words {
		s.add(flag+"="+word, s.docs.Show(flag, word))
	}
}

func TestWhatTheDocsShowOfTheCommandStays(t *testing.T) {
	root := newRootCommand()
	root.InitDefaultCompletionCmd()
	s := surface{docs: testenv.ReadUserDocs(t, "../..")}
	s.addCommand(root)
	s.addChoices("--target", arch.TargetNames())
	s.addChoices("--optimize", build.GoalNames())
	s.addChoices("--frames", build.FrameModeNames())
	s.addChoices("--call-stack-features", build.FeatureNames())
	s.addChoices("--trace-format", launch.TraceFormats())
	s.addChoices("--format", render.Formats())
	s.addChoices("--by", sizereport.Keys())
	s.addChoices("--sort", sizereport.Orders())
	testenv.Pinned(t, "testdata/commands.list", s.all, s.shown)
}
