package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bytesize"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
)

type buildFlags struct {
	output  string
	target  arch.Target
	compile pith.CompileOptions
	save    pith.SaveOptions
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
  pith build -o dist/app.pith --split-debug-info symbols app.wasm
  pith build --call-stack-features=func-idx,ip,names --no-debug-info app.wasm`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("wasm"),
		RunE:              func(cmd *cobra.Command, args []string) error { return b.build(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&b.output, "output", "o", "", "write the image to `OUT` (default APP.pith)")
	flags.IntVarP(&b.compile.Workers, "jobs", "j", 0, "compile `N` functions at once (default: one for each core)")
	flags.StringVarP(&b.compile.Optimize, "optimize", "O", "", "optimise for `GOAL`: speed (the default) or size")
	flags.StringVar(&b.save.DebugInfoDir, "split-debug-info", "", "file the debug file by its build ID in `DIR`")
	flags.BoolVar(&b.save.NoDebugInfo, "no-debug-info", false, "write no debug file")
	flags.StringVar(&b.compile.DebugSource, "debug-source", "", "read the module's external DWARF or source map from `FILE`")
	flags.StringArrayVar(&b.compile.CallStackFeatures, "call-stack-features", nil,
		"keep a `LIST` in the image: func-idx, ip, trap-ip, names, lines, all, values, locals, bounds-checks")
	flags.StringVar(&b.compile.Frames, "frames", "", "the `KIND` of frames: native (the default), per-function or per-call")
	flags.BoolVar(&b.dumpCallStack, "enable-dump-call-stack", false, "keep func-idx, ip and trap-ip, unless a list is given")
	flags.BoolVar(&b.compile.PerfProfiling, "enable-perf-profiling", false, "count and time every call, for a table that run prints at exit")
	flags.BoolVar(&b.compile.Obfuscate, "obfuscate", false, "replace the names and paths in the image with tokens")
	flags.StringVar(&b.save.ObfuscationMap, "save-obfuscation-map", "", "write the tokens and their originals to `FILE`")
	addTargetFlag(cmd, &b.target, "compile for `OS/ARCH`: "+targetChoices())
	addMachineFlags(cmd, &b.compile.Checks, &b.compile.CPU, &b.compile.CanonicalNaNs, "")
	addFuelFlag(cmd, &b.compile.Fuel, "")
	addCompileMemoryFlag(cmd, &b.compile.MemoryLimit)
	cmd.MarkFlagsMutuallyExclusive("split-debug-info", "no-debug-info")
	cobra.CheckErr(cmd.MarkFlagDirname("split-debug-info"))
	completeWith(cmd, "optimize", build.GoalNames())
	completeWith(cmd, "frames", build.FrameModeNames())
	completeWith(cmd, "call-stack-features", build.FeatureNames())
	return cmd
}

// addCompileMemoryFlag is for every command that may compile a module.
func addCompileMemoryFlag(cmd *cobra.Command, bytes *uint64) {
	cmd.Flags().Var(positiveSize{(*bytesize.Size)(bytes)}, "max-compile-memory",
		"refuse a module that needs more than `SIZE` of memory to compile (default 2GiB)")
}

// positiveSize is a flag that is 0 only if it is not given.
type positiveSize struct{ *bytesize.Size }

func (s positiveSize) Set(text string) error {
	if err := s.Size.Set(text); err != nil || *s.Size > 0 {
		return err
	}
	return errors.New("it must be more than 0")
}

func (b *buildFlags) build(cmd *cobra.Command, input string) error {
	start := time.Now()
	if b.output == "" {
		b.output = strings.TrimSuffix(input, ".wasm") + ".pith"
	}
	if b.dumpCallStack && len(b.compile.CallStackFeatures) == 0 {
		b.compile.CallStackFeatures = []string{"func-idx", "ip", "trap-ip"}
	}
	switch {
	case b.compile.Workers < 0:
		return usageError(cmd, errors.New("the number of jobs is negative"))
	case b.save.ObfuscationMap != "" && !b.compile.Obfuscate:
		return usageError(cmd, errors.New("--save-obfuscation-map needs --obfuscate"))
	}
	for _, output := range []string{b.output, b.output + ".debug", b.save.ObfuscationMap} {
		if atomicfile.Same(input, output) {
			return fmt.Errorf("%s is the input, and would be overwritten", input)
		}
		// A module's external DWARF is often called *.debug too.
		if atomicfile.Same(b.compile.DebugSource, output) {
			return fmt.Errorf("%s is the debug source, and would be overwritten", output)
		}
	}
	module, err := os.ReadFile(input)
	if err != nil {
		return err
	}

	b.compile.Target = pith.Target(cmp.Or(b.target, image.DefaultTarget()).String()) // The image is to be saved, so this process does not matter.
	var finishProgress func()
	b.compile.Progress, finishProgress = progressBar()
	b.compile.ModuleDir, b.compile.NoDebugInfo, b.compile.Warn = filepath.Dir(input), b.save.NoDebugInfo, warner(cmd)
	img, err := pith.Compile(cmd.Context(), module, &b.compile)
	finishProgress()
	if err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	defer img.Close()
	if err := img.Save(b.output, &b.save); err != nil {
		return err
	}
	info, err := os.Stat(b.output)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d bytes for %s from %d bytes of wasm in %.2fs, build ID %s\n",
		printable.String(b.output), info.Size(), img.Target(), len(module), time.Since(start).Seconds(), img.BuildID())
	return err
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
