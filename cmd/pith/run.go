package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/wasi"
)

func newRunCommand() *cobra.Command {
	var program launch.Program
	var dirs, readOnlyDirs, env []string
	cmd := &cobra.Command{
		Use:   "run [flags] FILE [ARGS...]",
		Short: "Run an image or a module",
		Long: `Run an image, or compile a module in memory and run it, with WASI preview 1.

Everything after FILE is the guest's. It gets the standard streams, and no files or
variables but those that the flags name. Its exit code is passed on. A trap or a timeout
prints the stack to standard error, and exits with 134.`,
		Example: `  pith run python.pith - < script.py
  pith run --dir ./data::/data --env LANG=C app.wasm /data/input.txt
  pith run --invoke add math.wasm 2 -3
  pith run --timeout 1.5s app.pith`,
		ValidArgsFunction: filesEndingIn("pith", "wasm"),
		RunE: func(cmd *cobra.Command, args []string) error {
			writable, writableErr := launch.Mounts(dirs, false)
			readOnly, readOnlyErr := launch.Mounts(readOnlyDirs, true)
			switch err := errors.Join(writableErr, readOnlyErr); {
			case err != nil:
				return usageError(cmd, err)
			case len(args) == 0:
				return usageError(cmd, errors.New("expected a file to run"))
			case program.Timeout < 0:
				return usageError(cmd, errors.New("the timeout is negative"))
			}
			program.Path, program.Args, program.Warn = args[0], args[1:], warner(cmd)
			program.System = wasi.Config{
				Env: launch.Environment(env), Mounts: append(writable, readOnly...),
				Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			}
			return program.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringArrayVar(&dirs, "dir", nil, "give the guest a directory, `HOST[::GUEST]`; can be repeated")
	flags.StringArrayVar(&readOnlyDirs, "read-only-dir", nil, "like --dir, for a `HOST[::GUEST]` that it cannot change")
	flags.StringArrayVar(&env, "env", nil, "set a variable, `NAME[=VALUE]`, by default to its value here; can be repeated")
	flags.StringVar(&program.Invoke, "invoke", "", "call the export `NAME` with ARGS, and print its results")
	flags.DurationVar(&program.Timeout, "timeout", 0, "stop the guest after a `DURATION`, such as 500ms or 2m")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("dir"), cmd.MarkFlagDirname("read-only-dir")))
	return cmd
}
