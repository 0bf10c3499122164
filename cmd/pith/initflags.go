package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/launch/tooling"
)

// initFlags are --init and those that only it uses.
type initFlags struct {
	tooling.Init
	grants []string
}

func (i *initFlags) addFlags(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &i.Settings
	flags.StringVar(&i.Export, "init", "", "call `EXPORT` now, and have the image start from the state that it leaves")
	i.grants = flagsAddedBy(flags, func() {
		flags.StringArrayVar(&s.Dirs, "dir", nil, "with --init, give the guest a directory, `HOST[::GUEST]`; can be repeated")
		flags.StringArrayVar(&s.ReadOnlyDirs, "read-only-dir", nil, "like --dir, for a `HOST[::GUEST]` that it cannot change")
		flags.StringArrayVar(&s.Env, "env", nil, "with --init, set a variable, `NAME[=VALUE]`, by default to its value here; can be repeated")
		flags.DurationVar(&s.Timeout, "timeout", 0, "with --init, stop the guest after a `DURATION`, such as 500ms or 2m")
		flags.Var(&s.MaxMemory, "max-memory", "with --init, let the guest's linear memories grow to no more than `SIZE`")
		flags.Var(&s.MaxHeap, "max-heap", "with --init, trap if the guest's reachable structs and arrays pass `SIZE`")
		flags.Var(&s.MaxStack, "max-stack", "with --init, trap if the guest's native stack passes `SIZE` (default 8MiB)")
	})
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("dir"), cmd.MarkFlagDirname("read-only-dir")))
}

func (i *initFlags) check(cmd *cobra.Command) error {
	for _, name := range i.grants {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed("init") {
			return fmt.Errorf("--%s needs --init, since nothing else runs in a build", name)
		}
	}
	return i.Settings.Check()
}

// apply returns out itself unless there is an --init.
func (i *initFlags) apply(cmd *cobra.Command, out *build.Output, input string, module []byte, config build.Config) (*build.Output, error) {
	if !cmd.Flags().Changed("init") {
		return out, nil
	}
	i.Output = cmd.ErrOrStderr()
	out, err := i.Apply(cmd.Context(), out, module, pith.CompileOptions{
		Workers: config.Workers, MemoryLimit: config.MemoryLimit, ModuleDir: filepath.Dir(input), DebugSource: config.SourceFile,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: --init %s: %w", input, i.Export, err)
	}
	return out, nil
}
