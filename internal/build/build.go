// Package build makes an image and its debug file from a module: it runs the compiler, or finds
// its work in a cache, chooses the trace information that the image keeps, and names the result.
package build

import (
	"context"
	"sync"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/pgo"
	"github.com/pithwasm/pith/internal/wasm"
)

// Config says how to build. Only its Target, its Options and the source information that it points to
// change the result's bytes.
type Config struct {
	// Target is zero for this machine. What Options leave open is then the fastest that this process can run.
	Target arch.Target
	Options
	// Workers, InFrames, Verify and Progress go to the compiler. Only tests may set InFrames, which
	// changes the code.
	Workers  int
	InFrames bool
	Verify   bool
	Progress func(done, total int)
	// Profiles has the files that PGO names.
	Profiles Profiles
	// NoHints gives the code of the module as it would be if it were stripped of its branch hints.
	NoHints bool
	// Refuse is features that the module must not use.
	Refuse wasm.Features
	// MemoryLimit is in bytes. Zero means the default of package budget.
	MemoryLimit uint64
	// Borrowed is set if the module's bytes may change once Compile has returned.
	Borrowed bool
	// NoDebugInfo keeps nothing from which a debug file could be made.
	NoDebugInfo bool
	// SourceDir and SourceFile are the Dir and File of source.Options.
	SourceDir, SourceFile string
	// CacheDir, if set, is a folder of earlier builds.
	CacheDir string
	// Warn, if set, is told of debug information or a cache that cannot be used.
	Warn func(error)

	// shortcut, if set, is the path of the module's in the cache.
	shortcut string
	decode   Decoder
}

// builder is one build in progress.
type builder struct {
	Config
	budget *budget.Budget
	binary []byte
	source moduleSource
	// input waits for the digest of the input, which is worked out beside the compiler.
	input   func() digest
	profile *pgo.Profile
	counts  *pgo.Table
	hints   wasm.BranchHints
}

// Compile builds the module in binary. If ctx ends it returns at once, and its work stops soon after.
func Compile(ctx context.Context, binary []byte, config Config) (*Output, error) {
	config.decode = decoderOf(ctx)
	memory := budget.New(ctx, config.MemoryLimit)
	err := memory.Do(func(meter *budget.Meter) error {
		meter.Keep(len(binary))
		if config.Borrowed && (!config.NoDebugInfo || ctx.Done() != nil) {
			binary = copyOf(binary, meter)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return untilDone(ctx, config, func(config Config) (*Output, error) { return build(memory, binary, config) })
}

func build(memory *budget.Budget, binary []byte, config Config) (*Output, error) {
	var m *wasm.Module
	err := memory.Do(func(meter *budget.Meter) (err error) {
		m, err = config.decode(binary, meter)
		return err
	})
	if err != nil {
		return nil, err
	}
	if config, err = config.settled(addressSpace(m)); err != nil {
		return nil, err
	}
	b := builder{Config: config, budget: memory, binary: binary}
	b.source = config.lazySource(func() (*wasm.Module, error) { return m, nil })
	if !config.NoHints {
		b.hints = m.BranchHints()
	}
	b.input = sync.OnceValue(func() digest { return inputDigest(m, config.Target, config.Options, len(b.hints) > 0) })
	var hashing sync.WaitGroup
	hashing.Go(func() { b.input() })
	defer hashing.Wait() // The caller may change binary once a failure is returned.

	if err := b.prepareCounts(m); err != nil {
		return nil, err
	}
	produce := b.compile
	if config.CacheDir != "" && !config.Counting {
		produce = b.compileCached
	}
	img, layout, err := produce()
	if err != nil {
		return nil, err
	}
	out := config.output(img, layout, b.source)
	out.MemoryNeeded, out.Counts = memory.Needed(), b.counts
	return out, nil
}

// settled fills in all that c leaves open, for a module whose memories take that address space if they have guards.
func (c Config) settled(space uint64) (_ Config, err error) {
	if c.Warn == nil {
		c.Warn = func(error) {}
	}
	if c.Target == 0 {
		c.Target, c.Code = image.DefaultTarget(), c.forThisMachine(space)
	}
	c.Code, err = c.forTarget(c.Target, space)
	return c, err
}

func (c Config) output(img *image.Image, layout *debuginfo.Layout, src moduleSource) *Output {
	out := &Output{Image: img}
	if c.Obfuscate {
		_, out.renamings = debuginfo.EncodeSources(layout.Frames, src, c.sourceLayers())
	}
	if !c.NoDebugInfo {
		out.layout, out.resolver = layout, layout.WithSource(src)
		out.debugFile = func(p *image.Program) ([]byte, error) {
			if _, err := src.decoded(); err != nil {
				return nil, err
			}
			outlined := *layout
			outlined.Outline = src.outline(layout.Frames)
			return outlined.DebugFile(p, src)
		}
	}
	return out
}

func (b *builder) compile() (*image.Image, *debuginfo.Layout, error) {
	opts := compiler.Options{Arch: b.Target.Arch(), CPU: b.CPU, Options: b.Plan(), Record: b.recording(), Refuse: b.Refuse, Workers: b.Workers, InFrames: b.InFrames, Verify: b.Verify, Progress: b.Progress}
	opts.Links = !b.NoDebugInfo || b.CacheDir != ""
	opts.NoFrames = !opts.Links && b.Layers == 0
	m := b.source.module()
	opts.Counting, opts.Profile, opts.Hints = b.counts, b.profile, b.hints
	result, err := compiler.Compile(b.budget, m, opts)
	if err != nil {
		return nil, nil, err
	}

	layout := &debuginfo.Layout{Links: result.Links, Header: image.Header{
		BuildID:       buildID(b.input(), result.Program.Code, b.source.info().Digest()),
		Target:        b.Target,
		Version:       Version,
		Options:       b.String(),
		WasmFeatures:  result.Features.Names(),
		WasmCodeStart: m.CodeStart,
		WasmCodeSize:  uint32(len(m.Code)),
		Modules:       image.CoreModulesOf(m, true),
	}}
	for _, s := range result.Stubs {
		layout.Stubs = append(layout.Stubs, debuginfo.Stub{Name: s.Name, Kind: s.Kind, Start: s.Start, Size: s.Size})
	}
	if !opts.NoFrames {
		funcs := make([]frametable.Placed, len(result.Funcs))
		for i, f := range result.Funcs {
			funcs[i] = frametable.Placed{Start: f.Start, Frames: f.Frames}
		}
		if layout.Frames, err = frametable.NewFull(funcs); err != nil {
			return nil, nil, err
		}
	}

	contents := image.Contents{Header: layout.Header, Program: result.Program}
	contents.Program.Manifest, contents.Modules = m.Manifest, image.CoreModulesOf(m, b.sourceLayers().Names && !b.Obfuscate)
	if contents.Frames, err = frametable.EncodeCompact(layout.Frames, b.tables()); err != nil {
		return nil, nil, err
	}
	contents.Sources, _ = debuginfo.EncodeSources(layout.Frames, b.source, b.sourceLayers())
	img, err := contents.Build()
	return img, layout, err
}
