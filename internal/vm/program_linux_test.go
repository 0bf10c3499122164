//go:build amd64 || arm64

package vm

import (
	"context"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// The tests of this package run machine code that no compiler would produce. Those that use real
// modules are in test/runtime.

// code is machine code under construction.
type code []byte

// instantiate makes a store whose one function has the given body.
func instantiate(t *testing.T, body code) (*Store, *Func) {
	t.Helper()
	c := function(body)
	img, err := image.New(image.Header{}, &image.Program{
		CPU:            image.FastestCPU(),
		Code:           c,
		ConstantsStart: uint32(len(c)),
		ContextSize:    uint32(abi.ContextHeaderSize),
		Types:          []wasm.SubType{{Final: true, GroupLen: 1}},
		Funcs:          []image.Func{{}},
		Exports:        []wasm.Export{{Name: "f"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	m, s := NewModule(img), NewStore(Limits{})
	defer m.Close()
	t.Cleanup(s.Close)
	inst, err := s.Instantiate(t.Context(), m, InstanceConfig{})
	if err != nil {
		t.Fatal(err)
	}
	return s, inst.Export("f").(*Func)
}

func run(ctx context.Context, s *Store, f *Func) error {
	if err := s.thread.Begin(ctx); err != nil {
		return err
	}
	defer s.thread.End()
	return s.Run(f)
}
