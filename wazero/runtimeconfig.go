package wazero

import (
	"fmt"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
)

// A RuntimeConfig never changes: each method returns a copy.
type RuntimeConfig interface {
	// WithCoreFeatures says what modules may use. The default is [api.CoreFeaturesV2].
	WithCoreFeatures(api.CoreFeatures) RuntimeConfig
	// WithMemoryLimitPages limits each memory. It panics for more than the default, which is 65536.
	WithMemoryLimitPages(memoryLimitPages uint32) RuntimeConfig
	// WithMemoryCapacityFromMax gives each memory room for its greatest size, so that it never moves.
	WithMemoryCapacityFromMax(memoryCapacityFromMax bool) RuntimeConfig
	// WithDebugInfoEnabled says whether traces have files and lines, as they do by default.
	WithDebugInfoEnabled(bool) RuntimeConfig
	// WithCompilationCache shares compiled code with the other runtimes that have the cache.
	WithCompilationCache(CompilationCache) RuntimeConfig
	// WithCustomSections keeps those for [CompiledModule].
	WithCustomSections(bool) RuntimeConfig
	// WithCloseOnContextDone stops a call when its context ends, and closes the module. On Pith it costs nothing.
	WithCloseOnContextDone(bool) RuntimeConfig
}

// NewRuntimeConfig returns the defaults.
func NewRuntimeConfig() RuntimeConfig {
	return &runtimeConfig{Compilation: engine.Compilation{Features: api.CoreFeaturesV2, LimitPages: engine.MaxPages}}
}

// NewRuntimeConfigCompiler is [NewRuntimeConfig].
func NewRuntimeConfigCompiler() RuntimeConfig { return NewRuntimeConfig() }

// NewRuntimeConfigInterpreter is [NewRuntimeConfig] too, since Pith has no interpreter.
func NewRuntimeConfigInterpreter() RuntimeConfig { return NewRuntimeConfig() }

// Its methods, and those of the other configs, get a copy of the value and return its address.
type runtimeConfig engine.Settings

func (c runtimeConfig) WithCoreFeatures(features api.CoreFeatures) RuntimeConfig {
	c.Features = features
	return &c
}

func (c runtimeConfig) WithMemoryLimitPages(pages uint32) RuntimeConfig {
	if pages > engine.MaxPages {
		panic(fmt.Errorf("memoryLimitPages invalid: %d > %d", pages, engine.MaxPages))
	}
	c.LimitPages = pages
	return &c
}

func (c runtimeConfig) WithMemoryCapacityFromMax(on bool) RuntimeConfig {
	c.CapacityFromMax = on
	return &c
}

func (c runtimeConfig) WithDebugInfoEnabled(on bool) RuntimeConfig {
	c.NoDebugInfo = !on
	return &c
}

func (c runtimeConfig) WithCompilationCache(cache CompilationCache) RuntimeConfig {
	c.Cache, _ = cache.(*engine.Cache)
	return &c
}

func (c runtimeConfig) WithCustomSections(on bool) RuntimeConfig {
	c.CustomSections = on
	return &c
}

func (c runtimeConfig) WithCloseOnContextDone(on bool) RuntimeConfig {
	c.CloseOnContextDone = on
	return &c
}

// WithGuardPages is for package pith.
func (c runtimeConfig) WithGuardPages() RuntimeConfig {
	c.GuardPages = true
	return &c
}
