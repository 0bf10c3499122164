package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/symbolize"
)

// symbolFlags are the flags that find debug information, for symbolize and triage.
type symbolFlags struct {
	options      symbolize.Options
	target       arch.Target
	request      build.Request
	allowMissing bool
}

func (s *symbolFlags) define(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.options.DebugFiles, "debug", "d", nil, "look for debug files in `FILE|DIR` (repeatable)")
	flags.StringArrayVar(&s.options.Modules, "wasm", nil, "use the module `APP.wasm` where there is no debug file (repeatable)")
	flags.BoolVar(&s.allowMissing, "allow-missing", false, "exit with 0 even if some frames cannot be resolved")
	flags.StringArrayVar(&s.options.ObfuscationMaps, "obfuscation-map", nil, "restore obfuscated names with the map in `FILE` (repeatable)")
	flags.StringArrayVar(&s.options.PGO, "pgo", nil, "the image was built with the profile in `FILE`, for --wasm (repeatable)")
	addCompileMemoryFlag(cmd, &s.options.CompileMemoryLimit)
	flags.StringVar(&s.options.DebugSource, "debug-source", "", "read the module's external DWARF or source map from `FILE`")
	flags.StringArrayVar(&s.request.Features, "call-stack-features", nil, "the `LIST` that the image was built with, if the trace has no header")
	flags.StringVarP(&s.request.Optimize, "optimize", "O", "", "the `GOAL` that the image was optimised for, if the trace has no header")
	flags.StringVar(&s.request.Frames, "frames", "", "the `KIND` of frames that the image was built with, if the trace has no header")
	flags.BoolVar(&s.request.PerfProfiling, "enable-perf-profiling", false, "the image was built with this flag, if the trace has no header")
	flags.BoolVar(&s.request.Obfuscate, "obfuscate", false, "the image was built with --obfuscate, if the trace has no header")
	addRequestFlags(cmd, &s.request, ", as built, if the trace has no header")
	addTargetFlag(cmd, &s.target, "the `OS/ARCH` that the image was built for, if the trace has no header (default: try each)")
	cobra.CheckErr(cmd.MarkFlagFilename("wasm", "wasm"))
}

func (s *symbolFlags) symbolizer(cmd *cobra.Command) (*symbolize.Symbolizer, error) {
	built, err := s.request.Options()
	if err != nil {
		return nil, err
	}
	s.options.Target, s.options.BuildOptions = s.target.String(), strings.Fields(built.String())
	s.options.Servers, s.options.Warn = locate.ServersFromEnv(), warner(cmd)
	return symbolize.New(s.options)
}

// excuse makes a warning of an error that --allow-missing covers.
func (s *symbolFlags) excuse(cmd *cobra.Command, err error) error {
	if _, missing := errors.AsType[*symbolize.MissingError](err); missing && s.allowMissing {
		warner(cmd)(err)
		return nil
	}
	return err
}
