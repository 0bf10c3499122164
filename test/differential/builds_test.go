//go:build cgo

package differential

import (
	"bytes"
	"context"
	"math/rand/v2"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	builder "github.com/pithwasm/pith/internal/build"
)

// A build is one way for Pith to compile and run a program. The verifier and the allocation checker
// are on unless it says otherwise.
type build struct {
	name    string
	options pith.CompileOptions
	stress  stress
	// inFrames treats every function as if it had too many live values for registers.
	inFrames bool
	// unverified turns the checks off, for an image that is too large for them.
	unverified bool
	guidance   guidance
}

// levels has a build for each level of optimisation. Every program gets both, in some kinds of code.
var levels = []build{
	{name: "speed"},
	{name: "size", options: pith.CompileOptions{Optimize: "size"}},
}

// recordings has the builds with recorded frames. One program in recordEvery gets one of them, at
// one of the levels.
var recordings = []build{
	{name: "per-function", options: pith.CompileOptions{Frames: "per-function"}},
	{name: "per-call", options: pith.CompileOptions{Frames: "per-call"}},
	{name: "locals", options: pith.CompileOptions{Frames: "per-function", CallStackFeatures: []string{"func-idx,ip,trap-ip,locals,bounds-checks"}}},
	{name: "counted", options: pith.CompileOptions{Frames: "per-call", CallStackFeatures: []string{"func-idx,ip,trap-ip,values"}, PerfProfiling: true}},
}

// One program in inFramesEvery also gets one of its builds with all variables in frames.
const recordEvery, inFramesEvery = 8, 16

func buildsOf(seed uint64, p program) []build {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	builds := g.someKinds(levels)
	for i := range builds {
		if p.bytePages {
			builds[i].options.Checks = string(builder.ChecksExplicit)
		}
		// An image's own table has only the instructions that the compiler thinks can trap.
		if g.oneIn(2) {
			builds[i].options.NoDebugInfo, builds[i].options.CallStackFeatures = true, []string{"func-idx,ip,trap-ip"}
		}
		builds[i].stress.Moves = !g.oneIn(4) && p.movable && builds[i].options.Checks == string(builder.ChecksExplicit)
	}
	if seed%guideEvery == 0 {
		builds = append(builds, (&generator{Rand: rand.New(rand.NewPCG(seed, 3))}).guidedBuilds(builds)...)
	}
	if g.oneIn(recordEvery) {
		b, recording := pick(g, builds...), pick(g, recordings...)
		b.name, b.options.NoDebugInfo = recording.name, false
		b.options.Frames, b.options.CallStackFeatures = recording.options.Frames, recording.options.CallStackFeatures
		b.options.PerfProfiling = recording.options.PerfProfiling
		builds = append(builds, b)
	}
	if g.oneIn(inFramesEvery) || p.Collects && g.oneIn(2) {
		b := pick(g, builds...)
		b.name, b.inFrames, b.stress.Collects = "in-frames", true, p.Collects
		builds = append(builds, b)
	}
	if p.Collects {
		b := pick(g, builds...)
		b.name, b.stress.Collects = "always-collecting", true
		builds = append(builds, b)
	}
	return builds
}

// run compiles p and runs it, in this process if that has the target's processor.
func (b build) run(ctx context.Context, p program) ([]effect, error) {
	if b.guidance != unguided {
		return b.runGuided(ctx, p)
	}
	if isEmulated() {
		return b.runEmulated(ctx, p)
	}
	return b.runHere(ctx, p)
}

func (b build) runHere(ctx context.Context, p program) ([]effect, error) {
	main, err := b.image(ctx, p.binary)
	if err != nil {
		return nil, err
	}
	defer main.Close()
	return b.runImage(ctx, p, main)
}

func (b build) runImage(ctx context.Context, p program, main *pith.Image) (_ []effect, err error) {
	var support *pith.Image
	b.options.PGO = nil
	if p.support != nil {
		if support, err = b.image(ctx, p.support); err != nil {
			return nil, err
		}
		defer support.Close()
	}
	return runInPith(ctx, p, main, support, b.stress)
}

func (b build) runEmulated(ctx context.Context, p program) (_ []effect, err error) {
	j := job{Program: p, Stress: b.stress}
	if j.Main, err = b.files(ctx, p.binary); err == nil && p.support != nil {
		b.options.PGO = nil
		j.Support, err = b.files(ctx, p.support)
	}
	if err != nil {
		return nil, err
	}
	return emulate(j)
}

func (b build) image(ctx context.Context, binary []byte) (*pith.Image, error) {
	if o := b.options; !b.inFrames {
		o.Workers, o.Verify = 1, !b.unverified
		return pith.Compile(ctx, binary, &o)
	}
	f, err := b.files(ctx, binary)
	if err != nil {
		return nil, err
	}
	return f.load()
}

// files compiles below the API, which has no option for inFrames, and gives a debug file only on disk.
func (b build) files(ctx context.Context, binary []byte) (f *files, err error) {
	o := b.options
	if b.inFrames {
		o.NoDebugInfo, o.CallStackFeatures = true, append([]string{"func-idx,ip,trap-ip"}, o.CallStackFeatures...)
	}
	config := builder.Config{Workers: 1, InFrames: b.inFrames, Verify: !b.unverified, NoDebugInfo: o.NoDebugInfo}
	if config.Target, err = arch.ParseTarget(*target); err != nil {
		return nil, err
	}
	request := builder.Request{
		Optimize: o.Optimize, Frames: o.Frames, Features: o.CallStackFeatures, PerfProfiling: o.PerfProfiling,
		Checks: o.Checks, CPU: o.CPU, Fuel: o.Fuel, CanonicalNaNs: o.CanonicalNaNs,
	}
	if config.Options, err = request.Options(); err != nil {
		return nil, err
	}
	if err := config.UseProfiles(o.PGO); err != nil {
		return nil, err
	}
	out, err := builder.Compile(ctx, binary, config)
	if err != nil {
		return nil, err
	}
	defer out.Image.Close()
	f = &files{Image: bytes.Clone(out.Image.Bytes())}
	if !o.NoDebugInfo {
		f.Debug, err = out.DebugFile()
	}
	return f, err
}
