//go:build cgo

package differential

import (
	"math/rand/v2"
	"slices"

	"github.com/pithwasm/pith"
)

// A build is one way for Pith to compile and run a program. The verifier and the allocation checker
// are on in all of them.
type build struct {
	name    string
	options pith.CompileOptions
	// stress makes every allocation collect.
	stress bool
	// inFrames treats every function as if it had too many live values for registers.
	inFrames bool
}

// levels has the builds that every program gets: one for each level of optimisation.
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
	g, builds := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}, slices.Clone(levels)
	for i := range builds {
		// An image's own table has only the instructions that the compiler thinks can trap.
		if g.oneIn(2) {
			builds[i].options.NoDebugInfo, builds[i].options.CallStackFeatures = true, []string{"func-idx,ip,trap-ip"}
		}
	}
	if g.oneIn(recordEvery) {
		b, recording := pick(g, levels...), pick(g, recordings...)
		b.name = recording.name
		b.options.Frames, b.options.CallStackFeatures = recording.options.Frames, recording.options.CallStackFeatures
		b.options.PerfProfiling = recording.options.PerfProfiling
		builds = append(builds, b)
	}
	if g.oneIn(inFramesEvery) || p.collects && g.oneIn(2) {
		b := pick(g, builds...)
		b.name, b.inFrames, b.stress = "in-frames", true, p.collects
		builds = append(builds, b)
	}
	if p.collects {
		b := pick(g, builds...)
		b.name, b.stress = "always-collecting", true
		builds = append(builds, b)
	}
	return builds
}
