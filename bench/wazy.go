package main

import (
	"context"

	"github.com/samyfodil/wazy"
	"github.com/samyfodil/wazy/api"
	wasip1 "github.com/samyfodil/wazy/imports/wasi_snapshot_preview1"
)

func newWazy(dir string) (engine, error) {
	ctx := context.Background()
	cache, err := wazy.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, err
	}
	r := wazy.NewRuntimeWithConfig(ctx, wazy.NewRuntimeConfigCompiler().WithCompilationCache(cache))
	if _, err := wasip1.Instantiate(ctx, r); err != nil {
		return nil, err
	}
	i32 := []api.ValueType{api.ValueTypeI32}
	next := api.GoFunc(func(_ context.Context, stack []uint64) { stack[0] = uint64(uint32(stack[0]) + 1) })
	_, err = r.NewHostModuleBuilder("env").NewFunctionBuilder().WithGoFunction(next, i32, i32).Export("next").Instantiate(ctx)
	return newWazeroEngine(r, wazy.NewModuleConfig(), wazy.NewFSConfig()), err
}
