package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith/internal/launch/tooling"
)

func newServeCommand() *cobra.Command {
	var program tooling.Program
	var address string
	var maxRequests int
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
			case program.Timeout == 0 || maxRequests < 1:
				return usageError(cmd, errors.New("--timeout and --max-requests must be more than 0"))
			}
			program.Command, program.Path, program.Stdout, program.Stderr = "pith", args[0], cmd.OutOrStdout(), cmd.ErrOrStderr()
			return program.Serve(cmd.Context(), address, maxRequests)
		},
	}
	flags, ofRun := cmd.Flags(), pflag.NewFlagSet("run", pflag.ContinueOnError)
	program.Settings.AddFlags(sharedFlags{ofRun})
	for _, name := range []string{"dir", "read-only-dir", "env", "trap-unknown-imports", "fuel", "max-memory", "max-heap", "max-stack"} {
		flags.AddFlag(ofRun.Lookup(name))
	}
	program.AddFlags(sharedFlags{flags})
	flags.StringVar(&address, "addr", "127.0.0.1:8080", "listen at `ADDRESS`")
	flags.DurationVar(&program.Timeout, "timeout", 30*time.Second, "stop the guest of a request after a `DURATION`")
	flags.IntVar(&maxRequests, "max-requests", 128, "run the guests of at most `N` requests at once, while others wait")
	addConnectFlag(cmd, &program)
	addCompileMemoryFlag(cmd, &program.Compile.MemoryLimit)
	flags.BoolVar(&program.Cache.Off, "no-cache", false, "compile a component anew, and keep nothing in the user's cache folder")
	flags.StringArrayVarP(&program.DebugFiles, "debug", "d", nil, "look for the image's debug file in `FILE|DIR`, and not beside it; can be repeated")
	return cmd
}

func addConnectFlag(cmd *cobra.Command, program *tooling.Program) {
	cmd.Flags().StringArrayVar(&program.Network.Connect, "allow-connect", nil,
		"let a component connect and make requests to `HOST:PORT`, such as example.com:443 or 10.0.0.0/8:*; can be repeated")
}
