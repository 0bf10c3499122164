package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/launch/tooling"
	"github.com/pithwasm/pith/profile"
)

func newRunCommand() *cobra.Command {
	var program tooling.Program
	cmd := &cobra.Command{
		Use:   "run [flags] FILE [ARGS...]",
		Short: "Run an image, a module or a component",
		Long: `Run an image, or compile a module in memory and run it, with WASI preview 1. A component gets WASI 0.2.

An image is native code, so it runs only if its name ends in .pith, or with --allow-precompiled.

Everything after FILE is the guest's. It gets the standard streams, and no files or
variables but those that the flags name. Its exit code is passed on. A trap, a timeout,
SIGQUIT (Ctrl-\) or SIGABRT prints the stack to standard error, and exits with 134.`,
		Example: `  pith run python.pith - < script.py
  pith run --dir ./data::/data --env LANG=C app.wasm /data/input.txt
  pith run --invoke add math.wasm 2 -3
  pith run --invoke 'add(2, -3)' component.wasm
  pith run --timeout 1.5s app.pith
  pith run --crash-dir crashes --coredump app.core app.pith
  pith run --cpuprofile cpu.pprof app.pith`,
		ValidArgsFunction: filesEndingIn("pith", "wasm"),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch err := program.Check(); {
			case err != nil:
				return usageError(cmd, err)
			case len(args) == 0:
				return usageError(cmd, errors.New("expected a file to run"))
			case program.MemProfileRate < 1:
				return usageError(cmd, errors.New("--memprofilerate must be at least 1"))
			case program.MemProfile == "" && cmd.Flags().Changed("memprofilerate"):
				return usageError(cmd, errors.New("--memprofilerate needs --memprofile"))
			}
			program.Command, program.Exits, program.Path, program.Args = "pith", true, args[0], args[1:]
			program.Stdin, program.Stdout, program.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			return program.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	addRunFlags(cmd, &program.Settings)
	program.AddFlags(sharedFlags{flags})
	flags.StringVar(&program.Invoke, "invoke", "", "call the export `NAME` with ARGS, and print its results; for a component, NAME(ARG, ...)")
	program.Components.AddCommandFlags(sharedFlags{flags})
	addCompileMemoryFlag(cmd, &program.Compile.MemoryLimit)
	addRefuseFlag(cmd, &program.Compile.RefuseFeatures)
	addMachineFlags(cmd, &program.Compile.Checks, &program.Compile.CPU, &program.Compile.CanonicalNaNs, ", for a module")
	flags.BoolVar(&program.Cache.Off, "no-cache", false, "compile a module anew, and keep nothing in the user's cache folder")
	flags.Var(&program.Cache.Size, "max-cache", "let the compiled modules in that folder take `SIZE` (default 1GiB)")
	flags.BoolVar(&program.TraceWASI, "trace-wasi", false, "log each call of WASI to standard error")
	flags.StringVar(&program.CoreDump, "coredump", "", "on a crash, write a WebAssembly core dump to `FILE`")
	flags.StringArrayVarP(&program.DebugFiles, "debug", "d", nil, "look for the image's debug file in `FILE|DIR`, and not beside it; can be repeated")
	flags.StringVar(&program.Compile.DebugSource, "debug-source", "", "read a module's external DWARF or source map from `FILE`")
	flags.StringVar(&program.CPUProfile, "cpuprofile", "", "write a pprof profile of the guest to `FILE`")
	flags.StringVar(&program.PGOOut, "pgo-out", "", "count the module's branches and calls, and write them to `FILE`, for pith build --pgo")
	flags.StringVar(&program.MemProfile, "memprofile", "", "write a pprof profile of the guest's allocations to `FILE`")
	flags.Int64Var(&program.MemProfileRate, "memprofilerate", profile.DefaultMemoryRate, "sample one allocation in every `BYTES` on average; 1 counts them all")
	return cmd
}

// addRunFlags adds the flags that a runner has too.
func addRunFlags(cmd *cobra.Command, settings *launch.Settings) {
	settings.AddFlags(sharedFlags{cmd.Flags()})
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("dir"), cmd.MarkFlagDirname("read-only-dir"), cmd.MarkFlagDirname("crash-dir")))
	completeWith(cmd, "trace-format", launch.TraceFormats())
}

// sharedFlags is a launch.FlagSet.
type sharedFlags struct{ *pflag.FlagSet }

func (f sharedFlags) Var(value launch.Value, name, usage string) { f.FlagSet.Var(value, name, usage) }
