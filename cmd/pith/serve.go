package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith/internal/launch/components"
	"github.com/pithwasm/pith/internal/launch/tooling"
)

func newServeCommand() *cobra.Command {
	var program tooling.Program
	cmd := &cobra.Command{
		Use:   "serve [flags] FILE",
		Short: "Serve HTTP with a component",
		Long: `Serve HTTP with a component that exports wasi:http/incoming-handler, or with its image.

Each request gets a new instance, which reaches no files, variables or addresses but those that the
flags name. If it traps or runs out of time, the client gets a plain 500 and standard error the stack.
SIGINT or SIGTERM ends the server, once the requests in progress have been answered.`,
		Example: `  pith serve app.wasm
  pith serve --addr :8080 --timeout 5s --max-memory 64MiB app.pith
  pith serve --allow-connect api.example.com:443 app.pith`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("pith", "wasm"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch err := program.Check(); {
			case err != nil:
				return usageError(cmd, err)
			case program.Timeout == 0:
				return usageError(cmd, errors.New("--timeout must be more than 0"))
			}
			program.Command, program.Path, program.Stdout, program.Stderr = "pith", args[0], cmd.OutOrStdout(), cmd.ErrOrStderr()
			return program.Serve(cmd.Context())
		},
	}
	flags, ofRun := cmd.Flags(), pflag.NewFlagSet("run", pflag.ContinueOnError)
	program.Settings.AddFlags(sharedFlags{ofRun})
	for _, name := range []string{"dir", "read-only-dir", "env", "trap-unknown-imports", "fuel", "max-memory", "max-heap", "max-stack", "trace-format", "crash-dir"} {
		flags.AddFlag(ofRun.Lookup(name))
	}
	program.AddFlags(sharedFlags{flags})
	flags.DurationVar(&program.Timeout, "timeout", components.DefaultTimeout, "stop the guest of a request after a `DURATION`")
	program.Components.AddServerFlags(sharedFlags{flags})
	addCompileMemoryFlag(cmd, &program.Compile.MemoryLimit)
	flags.BoolVar(&program.Cache.Off, "no-cache", false, "compile a component anew, and keep nothing in the user's cache folder")
	flags.StringArrayVarP(&program.DebugFiles, "debug", "d", nil, "look for the image's debug file in `FILE|DIR`, and not beside it; can be repeated")
	return cmd
}
