package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bytesize"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/wasm"
)

type buildFlags struct {
	request  build.Request
	config   build.Config
	save     build.Destination
	refuse   []string
	profiles []string
	init     initFlags
	// dumpCallStack is wamrc's way to ask for exact traces.
	dumpCallStack bool
}

func newBuildCommand() *cobra.Command {
	var b buildFlags
	cmd := &cobra.Command{
		Use:   "build [flags] APP.wasm",
		Short: "Compile a module to an image",
		Long: `Compile a WebAssembly module to a native image, which runs without the module.

The image holds no names or offsets. They go to OUT.debug, which turns the image's stack
traces into source lines: keep it, but there is no need to ship it.`,
		Example: `  pith build app.wasm
  pith build --target linux/arm64 app.wasm
  pith build --init load_library --read-only-dir lib::/lib app.wasm
  pith build -o dist/app.pith --split-debug-info symbols app.wasm
  pith build --call-stack-features=func-idx,ip,names --no-debug-info app.wasm`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("wasm"),
		RunE:              func(cmd *cobra.Command, args []string) error { return b.build(cmd, args[0]) },
	}
	cmd.Flags().StringVarP(&b.save.Path, "output", "o", "", "write the image to `OUT` (default APP.pith)")
	addFuelFlag(cmd, &b.request.Fuel, "")
	b.addFlags(cmd)
	b.init.addFlags(cmd)
	return cmd
}

// addFlags adds those that pith bundle has too.
func (b *buildFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&b.config.Workers, "jobs", "j", 0, "compile `N` functions at once (default: one for each core)")
	flags.StringVarP(&b.request.Optimize, "optimize", "O", "", "optimise for `GOAL`: speed (the default) or size")
	flags.StringArrayVar(&b.profiles, "pgo", nil, "optimise by the counts in `FILE`, from pith run --pgo-out; can be repeated")
	flags.StringVar(&b.save.DebugDir, "split-debug-info", "", "file the debug file by its build ID in `DIR`")
	flags.BoolVar(&b.save.NoDebugFile, "no-debug-info", false, "write no debug file")
	flags.StringVar(&b.config.SourceFile, "debug-source", "", "read the module's external DWARF or source map from `FILE`")
	flags.StringArrayVar(&b.request.Features, "call-stack-features", nil,
		"keep a `LIST` in the image: func-idx, ip, trap-ip, names, lines, all, values, locals, bounds-checks")
	flags.StringVar(&b.request.Frames, "frames", "", "the `KIND` of frames: native (the default), per-function or per-call")
	flags.BoolVar(&b.dumpCallStack, "enable-dump-call-stack", false, "keep func-idx, ip and trap-ip, unless a list is given")
	flags.BoolVar(&b.request.PerfProfiling, "enable-perf-profiling", false, "count and time every call, for a table that run prints at exit")
	flags.BoolVar(&b.request.Obfuscate, "obfuscate", false, "replace the names and paths in the image with tokens")
	flags.StringVar(&b.save.ObfuscationMap, "save-obfuscation-map", "", "write the tokens and their originals to `FILE`")
	addTargetFlag(cmd, &b.config.Target, "compile for `OS/ARCH`: "+targetChoices())
	addMachineFlags(cmd, &b.request.Checks, &b.request.CPU, &b.request.CanonicalNaNs, "")
	addCompileMemoryFlag(cmd, &b.config.MemoryLimit)
	addRefuseFlag(cmd, &b.refuse)
	cmd.MarkFlagsMutuallyExclusive("split-debug-info", "no-debug-info")
	cobra.CheckErr(cmd.MarkFlagDirname("split-debug-info"))
	completeWith(cmd, "optimize", build.GoalNames())
	completeWith(cmd, "frames", build.FrameModeNames())
	completeWith(cmd, "call-stack-features", build.FeatureNames())
}

// addCompileMemoryFlag is for every command that may compile a module.
func addCompileMemoryFlag(cmd *cobra.Command, bytes *uint64) {
	cmd.Flags().Var((*bytesize.Positive)(bytes), "max-compile-memory",
		"refuse a module that needs more than `SIZE` of memory to compile (default 2GiB)")
}

func (b *buildFlags) build(cmd *cobra.Command, input string) error {
	start := time.Now()
	if b.save.Path == "" {
		b.save.Path = strings.TrimSuffix(input, ".wasm") + ".pith"
	}
	if err := b.check(cmd, input); err != nil {
		return err
	}
	if err := b.init.check(cmd); err != nil {
		return usageError(cmd, err)
	}
	module, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	out, err := b.compile(cmd, input, module)
	if err != nil {
		return err
	}
	if out, err = b.init.apply(cmd, out, input, module, b.config); err != nil {
		return err
	}
	if err := out.Save(b.save); err != nil {
		return err
	}
	info, err := os.Stat(b.save.Path)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d bytes for %v from %d bytes of wasm in %.2fs, build ID %v\n",
		printable.String(b.save.Path), info.Size(), out.Image.Target, len(module), time.Since(start).Seconds(), out.Image.BuildID)
	return err
}

func (b *buildFlags) check(cmd *cobra.Command, input string) error {
	switch {
	case b.config.Workers < 0:
		return usageError(cmd, errors.New("the number of jobs is negative"))
	case b.save.ObfuscationMap != "" && !b.request.Obfuscate:
		return usageError(cmd, errors.New("--save-obfuscation-map needs --obfuscate"))
	}
	for _, output := range []string{b.save.Path, b.save.Path + ".debug", b.save.ObfuscationMap} {
		if atomicfile.Same(input, output) {
			return fmt.Errorf("%s is the input, and would be overwritten", input)
		}
		if slices.ContainsFunc(b.profiles, func(path string) bool { return atomicfile.Same(path, output) }) {
			return fmt.Errorf("%s is a profile, and would be overwritten", output)
		}
		// A module's external DWARF is often called *.debug too.
		if atomicfile.Same(b.config.SourceFile, output) {
			return fmt.Errorf("%s is the debug source, and would be overwritten", output)
		}
	}
	return nil
}

func (b *buildFlags) compile(cmd *cobra.Command, input string, module []byte) (out *build.Output, err error) {
	if b.dumpCallStack && len(b.request.Features) == 0 {
		b.request.Features = []string{"func-idx", "ip", "trap-ip"}
	}
	config := b.config
	config.Target = cmp.Or(config.Target, image.DefaultTarget()) // The image is to be saved, so this process does not matter.
	config.SourceDir, config.NoDebugInfo, config.Warn = filepath.Dir(input), b.save.NoDebugFile, warner(cmd)
	if config.Refuse, err = wasm.ParseFeatures(b.refuse); err != nil {
		return nil, usageError(cmd, err)
	}
	if config.Options, err = b.request.Options(); err == nil {
		if err := config.UseProfiles(b.profiles); err != nil {
			return nil, err
		}
		var finishProgress func()
		config.Progress, finishProgress = progressBar()
		out, err = build.Compile(cmd.Context(), module, config)
		finishProgress()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input, err)
	}
	return out, nil
}

// progressBar returns functions to draw and to erase a bar, if standard error is a terminal. A bar
// that cannot be drawn is no reason to fail a build.
func progressBar() (update func(done, total int), finish func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	const steps = 1000
	bar := progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("compiling"),
		progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish())
	update = func(done, total int) { _ = bar.Set(int(int64(done) * steps / int64(max(total, 1)))) }
	return update, func() { _ = bar.Finish() }
}
