package runner

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/launch"
)

// flagSet is a launch.FlagSet.
type flagSet struct{ *flag.FlagSet }

func newFlags(name string) flagSet {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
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

func (f flagSet) usage() string { return "Usage: " + f.Name() + " [flags] FILE [ARGS...]" }

// help shows the flags with two dashes, as the pith command has them.
func (f flagSet) help(about string) string {
	var b strings.Builder
	b.WriteString(about + " Everything after FILE is the guest's.\n\n" + f.usage() + "\n\n")
	f.VisitAll(func(one *flag.Flag) {
		value, text := flag.UnquoteUsage(one)
		fmt.Fprintf(&b, "  %-30s %s\n", "--"+one.Name+" "+value, text)
	})
	return b.String()
}

func (f flagSet) usageError(err error) error {
	return fmt.Errorf("%w\n%s\nRun '%s --help' for more.", err, f.usage(), f.Name()) //nolint:revive,staticcheck // It is printed as it is.
}
