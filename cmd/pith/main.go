// Pith compiles WebAssembly modules and components to native images, and runs them.
//
// Run "pith help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/printable"
	sizereport "github.com/pithwasm/pith/internal/size/report"
	"github.com/pithwasm/pith/internal/triage"
)

// exitLimit says that a size is over its limit, or that a crash is new. Go itself exits with 2.
const exitLimit = 3

func main() {
	os.Exit(report(os.Stderr, newRootCommand(os.Args[1:]...).Execute()))
}

// subcommands has what makes each, which takes about a tenth of a millisecond.
var subcommands = map[string]func() *cobra.Command{
	"build":     newBuildCommand,
	"run":       newRunCommand,
	"serve":     newServeCommand,
	"bundle":    newBundleCommand,
	"inspect":   newInspectCommand,
	"bindgen":   newBindgenCommand,
	"symbolize": newSymbolizeCommand,
	"triage":    newTriageCommand,
	"size":      newSizeCommand,
}

// newRootCommand leaves out the other subcommands if the arguments start with the name of one.
func newRootCommand(args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:   "pith",
		Short: "Compile WebAssembly to small, fast native images, and run them",
		Example: `  pith build app.wasm                  compile to app.pith and app.pith.debug
  pith run app.pith input.txt          run the image
  pith run --dir . app.wasm input.txt  compile in memory and run, with access to this folder
  pith bundle -o app app.pith          make one executable that runs the image
  pith symbolize -d app.pith.debug     turn the traces in a log into source lines
  pith triage -d symbols/ logs/        group the crashes in many logs
  pith size --by function app.pith     show what takes the room in an image
  pith inspect app.pith                show what an image imports and exports`,
		Version:       pith.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetContext(build.WithDecoder(context.Background(), fuse.Decode))
	root.SetVersionTemplate("pith {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	if len(args) > 0 && subcommands[args[0]] != nil {
		root.CompletionOptions.DisableDefaultCmd = true
		root.AddCommand(subcommands[args[0]]())
		return root
	}
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	return root
}

// report prints err if there is anything to say, and returns the exit code.
func report(stderr io.Writer, err error) int {
	code := launch.ExitCode(stderr, "pith", err)
	if _, ok := errors.AsType[*sizereport.LimitError](err); ok {
		return exitLimit
	}
	if _, ok := errors.AsType[triage.NewGroupsError](err); ok {
		return exitLimit
	}
	return code
}

// warner returns a function that prints a warning.
func warner(cmd *cobra.Command) func(error) {
	return func(err error) { cmd.PrintErrln("pith: warning:", printable.Lines(err.Error())) }
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nRun '%s --help' for more.", err, cmd.UseLine(), cmd.CommandPath()) //nolint:revive,staticcheck // It is printed as it is.
}

// oneFile accepts exactly one argument.
func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, fmt.Errorf("expected one file, but got %d", len(args)))
	}
	return nil
}

// filesEndingIn completes the first argument with the files that have one of the extensions.
func filesEndingIn(extensions ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return extensions, cobra.ShellCompDirectiveFilterFileExt
	}
}
