package main

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/launch"
)

const usage = "Usage: pith-run [flags] FILE [ARGS...]"

// flagSet is a launch.FlagSet.
type flagSet struct{ *flag.FlagSet }

func newFlags() flagSet {
	flags := flag.NewFlagSet("pith-run", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	return flagSet{flags}
}

func (f flagSet) Var(value launch.Value, name, usage string) { f.FlagSet.Var(value, name, usage) }

func (f flagSet) StringArrayVar(list *[]string, name string, _ []string, usage string) {
	f.Func(name, usage, func(text string) error {
		*list = append(*list, text)
		return nil
	})
}

// help shows the flags with two dashes, as the pith command has them.
func (f flagSet) help() string {
	var b strings.Builder
	b.WriteString("Run an image that pith build has made, with WASI preview 1. Everything after FILE is the guest's.\n\n" + usage + "\n\n")
	f.VisitAll(func(one *flag.Flag) {
		value, text := flag.UnquoteUsage(one)
		fmt.Fprintf(&b, "  %-30s %s\n", "--"+one.Name+" "+value, text)
	})
	return b.String()
}

func usageError(err error) error {
	return fmt.Errorf("%w\n%s\nRun 'pith-run --help' for more.", err, usage) //nolint:revive,staticcheck // It is printed as it is.
}
