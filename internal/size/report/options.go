package report

import (
	"context"
	"fmt"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/size"
)

// Option is the size of an image that is built with some flags.
type Option struct {
	Flags string `json:"flags"`
	// Gives says what a trace then shows without the debug file.
	Gives string `json:"gives"`
	Bytes int    `json:"bytes"`
	// Cost is Bytes less those of the first option, which has no flags.
	Cost int `json:"cost"`
}

// traceOptions are the lines of the report, as flags of "pith build". Those with native frames
// come first.
var traceOptions = []struct{ flags, gives string }{
	{"", "a build ID and addresses"},
	{"--call-stack-features=func-idx", "function indexes"},
	{"--call-stack-features=ip", "the wasm offsets of calls"},
	{"--call-stack-features=trap-ip", "the wasm offset of the trap"},
	{"--call-stack-features=func-idx,ip,trap-ip", "indexes and all offsets"},
	{"--call-stack-features=names", "indexes and function names"},
	{"--call-stack-features=lines", "offsets, files, lines and columns"},
	{"--call-stack-features=all", "all of the above"},
	{"--call-stack-features=all --obfuscate", "the same, with tokens for names"},
	{"--frames=per-function --call-stack-features=ip", "recorded offsets of calls"},
	{"--frames=per-function --call-stack-features=func-idx,ip", "recorded indexes and offsets of calls"},
	{"--call-stack-features=func-idx,ip,bounds-checks", "the same; a check finds stack overflow"},
	{"--call-stack-features=func-idx,ip,values", "those and arguments"},
	{"--call-stack-features=func-idx,ip,locals", "those, arguments and locals"},
	{"--frames=per-function", "recorded indexes and all offsets"},
	{"--enable-perf-profiling --call-stack-features=func-idx", "recorded indexes, and call counts"},
	{"--frames=per-call --call-stack-features=func-idx,ip", "recorded indexes and offsets of calls"},
	{"--frames=per-call --call-stack-features=func-idx,ip,values", "those and arguments"},
}

// PriceOptions reports what each trace option would cost the module that img was built from.
// Recorded frames change the code, so each such option takes a compilation, and without the module
// they are left out. So is counting calls, for a module that switches stacks.
func PriceOptions(ctx context.Context, img *size.Image, q *Query) (*Report, error) {
	if img.Debug == nil {
		return nil, fmt.Errorf("pricing the options of %s takes its debug file, or its .wasm", img.Path)
	}
	built, err := build.ParseOptions(img.File.Options)
	if err != nil || built.Frames != build.FramesNative {
		return nil, fmt.Errorf("the code of %s depends on its options (%s), so pricing others takes its .wasm", img.Path, img.File.Options)
	}
	r := newReport(KindOptions, q, img)
	var native, recorded []build.Options
	for _, line := range traceOptions {
		o, err := build.ParseOptions(line.flags)
		o.Code = built.Code
		switch {
		case err != nil:
			return nil, err
		case o.Frames == build.FramesNative:
			native = append(native, o)
		case !img.HasModule(), o.PerfProfiling && img.File.Program.Has(image.FeatureFibers):
			continue
		default:
			recorded = append(recorded, o)
		}
		r.Options = append(r.Options, Option{Flags: line.flags, Gives: line.gives})
	}
	sizes, err := build.Sizes(img.File, img.Debug, native)
	if err != nil {
		return nil, err
	}
	for _, o := range recorded {
		bytes, err := img.SizeWith(ctx, o)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, bytes)
	}
	for i, bytes := range sizes {
		r.Options[i].Bytes, r.Options[i].Cost = bytes, bytes-sizes[0]
	}
	return r, nil
}
