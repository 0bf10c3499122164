package engine

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/definition"
)

// A program is a guest's module once it has been compiled. Runtimes can share it.
type program struct {
	key     cacheKey
	image   *pith.Image
	cleanup runtime.Cleanup
	// users is guarded by its cache.
	users int

	name     string
	imports  []pith.Import
	index    *index
	memory   *definition.Memory // or nil
	sections []api.CustomSection
	// functions describes them all, by index.
	functions func() []*definition.Function
}

// featureIDs has Pith's name for each feature that it can refuse. Zero stands for those that wazero never accepts.
var featureIDs = map[api.CoreFeatures]string{
	api.CoreFeatureSIMD:                              "simd",
	experimental.CoreFeaturesThreads:                 "threads",
	experimental.CoreFeaturesTailCall:                "tail-call",
	experimental.CoreFeaturesExtendedConst:           "extended-const",
	experimental.CoreFeaturesExceptionHandling:       "exceptions",
	experimental.CoreFeaturesTypedFunctionReferences: "function-references",

	0: "relaxed-simd,gc,legacy-exceptions,memory64,multi-memory,stack-switching,wide-arithmetic,custom-page-sizes",
}

func (s Compilation) options() *pith.CompileOptions {
	options := &pith.CompileOptions{Checks: "explicit"}
	if s.GuardPages {
		options.Checks = ""
	}
	if s.NoDebugInfo {
		options.NoDebugInfo, options.CallStackFeatures = true, []string{"names"}
	}
	for feature, id := range featureIDs {
		if !s.Features.IsEnabled(feature) {
			options.RefuseFeatures = append(options.RefuseFeatures, id)
		}
	}
	return options
}

func compile(module []byte, key cacheKey, cacheDir string, workers int) (*program, error) {
	options := key.options()
	options.CacheDir, options.Workers = cacheDir, workers
	img, err := pith.Compile(context.Background(), module, options)
	if err != nil {
		return nil, err
	}
	p := &program{key: key, image: img, imports: img.Imports(), index: readIndex(module)}
	p.cleanup = runtime.AddCleanup(p, func(img *pith.Image) { _ = img.Close() }, img)
	if err := p.describe(module); err != nil {
		_ = p.close() // The first error says more.
		return nil, err
	}
	return p, nil
}

func (p *program) close() error {
	p.cleanup.Stop()
	return p.image.Close()
}

func (p *program) describe(module []byte) error {
	meta, err := pith.ReadMetadata(module)
	if err != nil {
		return err
	}
	p.name = meta.Name
	var names []byte
	for _, s := range meta.CustomSections {
		switch {
		case s.Name == "name":
			names = bytes.Clone(s.Data)
		case p.key.CustomSections:
			p.sections = append(p.sections, &definition.Section{Called: s.Name, Contents: bytes.Clone(s.Data)})
		}
	}
	p.functions = sync.OnceValue(func() []*definition.Function { return p.describeFunctions(names) })
	return p.describeMemory()
}

func (p *program) describeMemory() error {
	t, from := p.index.memory, (*definition.Import)(nil)
	for _, im := range p.imports {
		if imported, ok := im.Type.(pith.MemoryType); ok {
			t, from = &imported, &definition.Import{Module: im.Module, Name: im.Name}
		}
	}
	limit := uint64(p.key.LimitPages)
	switch {
	case t == nil:
		return nil
	case t.Min > limit:
		return fmt.Errorf("section memory: min %d pages over limit of %d pages", t.Min, limit)
	case t.HasMax:
		limit = min(limit, t.Max)
	}
	p.memory = &definition.Memory{Least: uint32(t.Min), Most: uint32(limit), HasMost: t.HasMax}
	p.memory.Export = definition.Export{Module: p.name, From: from}
	for _, e := range p.index.exports {
		if e.kind == api.ExternTypeMemory {
			p.memory.As = append(p.memory.As, e.name)
		}
	}
	return nil
}

func (p *program) describeFunctions(nameSection []byte) []*definition.Function {
	var all []*definition.Function
	add := func(sig definition.Signature, from *definition.Import) {
		export := definition.Export{Module: p.name, Position: uint32(len(all)), From: from}
		all = append(all, &definition.Function{Export: export, Signature: sig})
	}
	for _, im := range p.imports {
		if t, ok := im.Type.(pith.FuncType); ok {
			add(signatureOf(t), &definition.Import{Module: im.Module, Name: im.Name})
		}
	}
	for _, t := range p.index.functions {
		add(p.index.types[t].Signature, nil)
	}
	for _, e := range p.index.exports {
		if e.kind == api.ExternTypeFunc {
			all[e.index].As = append(all[e.index].As, e.name)
		}
	}
	readNames(nameSection, all)
	return all
}
