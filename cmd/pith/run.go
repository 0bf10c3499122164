package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/profile"
	"github.com/pithwasm/pith/wasi"
)

func newRunCommand() *cobra.Command {
	program := launch.Program{TraceFormat: launch.FormatText}
	var dirs, readOnlyDirs, env []string
	cmd := &cobra.Command{
		Use:   "run [flags] FILE [ARGS...]",
		Short: "Run an image or a module",
		Long: `Run an image, or compile a module in memory and run it, with WASI preview 1.

An image is native code, so it runs only if its name ends in .pith, or with --allow-precompiled.

Everything after FILE is the guest's. It gets the standard streams, and no files or
variables but those that the flags name. Its exit code is passed on. A trap, a timeout,
SIGQUIT (Ctrl-\) or SIGABRT prints the stack to standard error, and exits with 134.`,
		Example: `  pith run python.pith - < script.py
  pith run --dir ./data::/data --env LANG=C app.wasm /data/input.txt
  pith run --invoke add math.wasm 2 -3
  pith run --timeout 1.5s app.pith
  pith run --crash-dir crashes --coredump app.core app.pith
  pith run --cpuprofile cpu.pprof app.pith`,
		ValidArgsFunction: filesEndingIn("pith", "wasm"),
		RunE: func(cmd *cobra.Command, args []string) error {
			writable, writableErr := launch.Mounts(dirs, false)
			readOnly, readOnlyErr := launch.Mounts(readOnlyDirs, true)
			switch err := errors.Join(writableErr, readOnlyErr); {
			case err != nil:
				return usageError(cmd, err)
			case len(args) == 0:
				return usageError(cmd, errors.New("expected a file to run"))
			case program.MemProfileRate < 1:
				return usageError(cmd, errors.New("--memprofilerate must be at least 1"))
			case program.MemProfile == "" && cmd.Flags().Changed("memprofilerate"):
				return usageError(cmd, errors.New("--memprofilerate needs --memprofile"))
			case program.MaxMemory == 0 && cmd.Flags().Changed("max-memory"):
				return usageError(cmd, errors.New("--max-memory must be more than 0"))
			case program.MaxHeap == 0 && cmd.Flags().Changed("max-heap"):
				return usageError(cmd, errors.New("--max-heap must be more than 0"))
			case program.Timeout < 0:
				return usageError(cmd, errors.New("the timeout is negative"))
			}
			program.Path, program.Args, program.Warn = args[0], args[1:], warner(cmd)
			program.System = wasi.Config{
				Env: launch.Environment(env), Mounts: append(writable, readOnly...),
				Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			}
			program.Exit = func(err error) { os.Exit(report(cmd.ErrOrStderr(), err)) }
			return program.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringArrayVar(&dirs, "dir", nil, "give the guest a directory, `HOST[::GUEST]`; can be repeated")
	flags.StringArrayVar(&readOnlyDirs, "read-only-dir", nil, "like --dir, for a `HOST[::GUEST]` that it cannot change")
	flags.StringArrayVar(&env, "env", nil, "set a variable, `NAME[=VALUE]`, by default to its value here; can be repeated")
	flags.BoolVar(&program.AllowPrecompiled, "allow-precompiled", false, "let FILE be an image, which is trusted native code, though its name does not end in .pith")
	flags.StringVar(&program.Invoke, "invoke", "", "call the export `NAME` with ARGS, and print its results")
	flags.DurationVar(&program.Timeout, "timeout", 0, "stop the guest after a `DURATION`, such as 500ms or 2m")
	flags.Var(&program.Fuel, "fuel", "stop the guest with a trap after about `N` instructions, at the same one in every run")
	flags.Var(&program.MaxMemory, "max-memory", "let the guest's linear memories grow to no more than `SIZE`, such as 64MiB")
	addCompileMemoryFlag(cmd, &program.Compile.MemoryLimit)
	addMachineFlags(cmd, &program.Compile.Checks, &program.Compile.CPU, &program.Compile.CanonicalNaNs, ", for a module")
	flags.Var(&program.MaxHeap, "max-heap", "trap if the guest's reachable structs and arrays pass `SIZE`")
	flags.Var(&program.TraceFormat, "trace-format", "print stacks in `FORMAT`: text, raw (with no debug information), wamr or json")
	flags.BoolVar(&program.TraceExit, "trace-exit", false, "print the stack also when the guest exits with a code other than 0")
	flags.StringVar(&program.CrashDir, "crash-dir", "", fmt.Sprintf(
		"also write each crash as a JSON file in `DIR`, with the end of the guest's standard error; the last %d are kept", launch.MaxCrashFiles))
	flags.StringVar(&program.CoreDump, "coredump", "", "on a crash, write a WebAssembly core dump to `FILE`")
	flags.StringArrayVarP(&program.DebugFiles, "debug", "d", nil, "look for the image's debug file in `FILE|DIR`, and not beside it; can be repeated")
	flags.StringVar(&program.Compile.DebugSource, "debug-source", "", "read a module's external DWARF or source map from `FILE`")
	flags.StringVar(&program.CPUProfile, "cpuprofile", "", "write a pprof profile of the guest to `FILE`")
	flags.StringVar(&program.MemProfile, "memprofile", "", "write a pprof profile of the guest's allocations to `FILE`")
	flags.Int64Var(&program.MemProfileRate, "memprofilerate", profile.DefaultMemoryRate, "sample one allocation in every `BYTES` on average; 1 counts them all")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("dir"), cmd.MarkFlagDirname("read-only-dir"), cmd.MarkFlagDirname("crash-dir"),
		cmd.RegisterFlagCompletionFunc("trace-format", cobra.FixedCompletions(launch.TraceFormats(), cobra.ShellCompDirectiveNoFileComp))))
	return cmd
}
