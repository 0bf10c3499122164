package scenario

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/pithwasm/pith/internal/wat"
)

const i32, i64 = api.ValueTypeI32, api.ValueTypeI64

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func module(fields string) []byte { return must(wat.Assemble("(module " + fields + ")")) }

// A host is a runtime with WASI, for one test.
type host struct {
	wazero.Runtime
	t   *testing.T
	ctx context.Context
}

func newHost(t *testing.T, config wazero.RuntimeConfig) *host {
	if config == nil {
		config = wazero.NewRuntimeConfig()
	}
	h := &host{wazero.NewRuntimeWithConfig(t.Context(), config), t, t.Context()}
	t.Cleanup(func() { equal(t, h.Close(context.WithoutCancel(t.Context())), nil) })
	wasi_snapshot_preview1.MustInstantiate(h.ctx, h.Runtime)
	return h
}

// define makes a module "env" that has one function, "f".
func (h *host) define(f any) {
	must(h.NewHostModuleBuilder("env").NewFunctionBuilder().WithFunc(f).Export("f").Instantiate(h.ctx))
}

func (h *host) guest(name, fields string) api.Module {
	return h.guestWith(wazero.NewModuleConfig().WithName(name), fields)
}

func (h *host) guestWith(config wazero.ModuleConfig, fields string) api.Module {
	return must(h.InstantiateWithConfig(h.ctx, module(fields), config))
}

func (h *host) call(m api.Module, name string, args ...uint64) []uint64 {
	return must(m.ExportedFunction(name).Call(h.ctx, args...))
}

func (h *host) fail(m api.Module, name string, args ...uint64) error {
	_, err := m.ExportedFunction(name).Call(h.ctx, args...)
	return err
}

// equal compares values by how they print.
func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func all(values ...any) []any { return values }

func startsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

// isNil allows for the nil pointers that wazero puts in interfaces.
func isNil(v any) bool { return v == nil || reflect.ValueOf(v).IsNil() }
