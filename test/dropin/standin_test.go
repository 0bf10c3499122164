package dropin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/table"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	standin "github.com/tetratelabs/wazero/pith"
	"github.com/tetratelabs/wazero/sys"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wat"
)

// These tests are of what the stand-in does otherwise than wazero.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRuntime(t testing.TB, config wazero.RuntimeConfig) wazero.Runtime {
	r := wazero.NewRuntimeWithConfig(t.Context(), config)
	t.Cleanup(func() { r.Close(context.WithoutCancel(t.Context())) })
	return r
}

func instantiate(ctx context.Context, r wazero.Runtime, fields string) (api.Module, error) {
	return r.Instantiate(ctx, must(wat.Assemble("(module "+fields+")")))
}

func define(ctx context.Context, r wazero.Runtime, f api.GoModuleFunc) {
	must(r.NewHostModuleBuilder("env").NewFunctionBuilder().WithGoModuleFunction(f, nil, nil).Export("f").Instantiate(ctx))
}

const callsHost = `(import "env" "f" (func $f)) (memory 1) (func (export "f") (call $f)) (func (export "nothing"))`

func TestATrapHasPithsTrace(t *testing.T) {
	for _, config := range []wazero.RuntimeConfig{wazero.NewRuntimeConfig(), wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)} {
		r := newRuntime(t, config)
		define(t.Context(), r, func(ctx context.Context, m api.Module, _ []uint64) { must(m.ExportedFunction("inner").Call(ctx)) })
		m := must(instantiate(t.Context(), r, `(import "env" "f" (func $f)) (func $inner (export "inner") unreachable) (func $outer (export "f") (call $f))`))
		_, err := m.ExportedFunction("f").Call(t.Context())
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok || trap.Kind != pith.TrapUnreachable {
			t.Fatalf("got %v", err)
		}
		for _, want := range []string{"#0 inner [pith:", "#1 env.f", "#2 outer [pith:"} {
			if strings.Count(err.Error(), want) != 1 {
				t.Errorf("%q is not once in %v", want, err)
			}
		}
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	r := newRuntime(t, wazero.NewRuntimeConfig())
	define(t.Context(), r, func(context.Context, api.Module, []uint64) {})
	f := must(instantiate(t.Context(), r, callsHost)).ExportedFunction("f")
	if n := testing.AllocsPerRun(100, func() { must(0, f.CallWithStack(t.Context(), nil)) }); n != 0 {
		t.Errorf("a call makes %v allocations", n)
	}
}

func BenchmarkCall(b *testing.B) {
	r := newRuntime(b, wazero.NewRuntimeConfig())
	define(b.Context(), r, func(context.Context, api.Module, []uint64) {})
	m := must(instantiate(b.Context(), r, callsHost))
	for _, name := range []string{"nothing", "f"} {
		b.Run(name, func(b *testing.B) {
			for f, ctx := m.ExportedFunction(name), b.Context(); b.Loop(); {
				must(0, f.CallWithStack(ctx, nil))
			}
		})
	}
}

func TestModulesAreFreed(t *testing.T) {
	firstByte := func(r wazero.Runtime, end func(api.Module)) weak.Pointer[byte] {
		var m api.Module
		define(t.Context(), r, func(context.Context, api.Module, []uint64) { runtime.KeepAlive(m) })
		m = must(instantiate(t.Context(), r, callsHost))
		must(m.ExportedFunction("f").Call(t.Context()))
		view, _ := m.Memory().Read(0, 1)
		end(m)
		return weak.Make(&view[0])
	}
	open := newRuntime(t, wazero.NewRuntimeConfig())
	for name, memory := range map[string]weak.Pointer[byte]{
		"closed": firstByte(open, func(m api.Module) {
			m.Close(t.Context())
			open.Module("env").Close(t.Context())
		}),
		"of a runtime that was dropped": firstByte(wazero.NewRuntime(t.Context()), func(api.Module) {}),
	} {
		for tries := 0; memory.Value() != nil; tries++ {
			if tries == 1000 {
				t.Fatalf("the memory of a module %s is still there", name)
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}
}

func TestGuardPages(t *testing.T) {
	r := newRuntime(t, standin.WithGuardPages(wazero.NewRuntimeConfig()).WithMemoryLimitPages(50))
	m := must(instantiate(t.Context(), r, `(memory 1) (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))`))
	view, _ := m.Memory().Read(0, 1)
	_, grown := m.Memory().Grow(49)
	_, past := m.Memory().Grow(1)
	view[0] = 7
	if got := must(m.ExportedFunction("load").Call(t.Context(), 0)); got[0] != 7 || !grown || past {
		t.Errorf("loaded %v; growing gave %v and %v", got, grown, past)
	}
	_, err := m.ExportedFunction("load").Call(t.Context(), 50<<16)
	if text := err.Error(); !strings.HasPrefix(text, "wasm error: out of bounds") || runtime.GOOS == "linux" && strings.Contains(text, "--checks=explicit") {
		t.Errorf("got %v", err)
	}
	m.Close(t.Context())
	if _, ok := m.Memory().Read(0, 1); ok {
		t.Error("the memory can be read once it is closed")
	}
}

func TestWhatCannotWorkSaysSo(t *testing.T) {
	ctx, r := t.Context(), newRuntime(t, wazero.NewRuntimeConfig())
	var do func(context.Context, api.Module)
	define(ctx, r, func(ctx context.Context, m api.Module, _ []uint64) { do(ctx, m) })
	m := must(instantiate(ctx, r, callsHost+"(table 1 funcref)"))
	for want, f := range map[string]func(context.Context, api.Module){
		"cannot restore a snapshot": func(ctx context.Context, _ api.Module) { experimental.GetSnapshotter(ctx).Snapshot().Restore(nil) },
		"table that is exported":    func(_ context.Context, m api.Module) { table.LookupFunction(m, 0, 0, nil, nil) },
		`both "a" and "b"`: func(ctx context.Context, _ api.Module) {
			must(instantiate(ctx, r, `$a (memory (export "m") 1)`)).Memory()
			must(instantiate(ctx, r, `$b (global (export "g") (mut i32) (i32.const 0))`)).ExportedGlobal("g")
			must(instantiate(ctx, r, `(import "a" "m" (memory 1)) (import "b" "g" (global (mut i32)))`))
		},
	} {
		do = f
		if _, err := m.ExportedFunction("f").Call(experimental.WithSnapshotter(ctx)); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoPathLeavesAMountWithLinks(t *testing.T) {
	const errnoPerm = 63
	ctx, r, dir := t.Context(), newRuntime(t, wazero.NewRuntimeConfig()), t.TempDir()
	must(0, errors.Join(os.Mkdir(filepath.Join(dir, "mount"), 0o777), os.Symlink("..", filepath.Join(dir, "mount", "up"))))
	wasi_snapshot_preview1.MustInstantiate(ctx, r)
	m := must(r.InstantiateWithConfig(ctx, must(wat.Assemble(`(module
		(import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))
		(memory 1) (data (i32.const 0) "up/new")
		(func (export "f") (result i32) (call $mkdir (i32.const 3) (i32.const 0) (i32.const 6))))`)),
		wazero.NewModuleConfig().WithFSConfig(wazero.NewFSConfig().WithDirMount(filepath.Join(dir, "mount"), "/"))))
	if got := must(m.ExportedFunction("f").Call(ctx)); got[0] != errnoPerm {
		t.Errorf("got errno %v", got)
	}
}

func TestSleepingUntilATimeOfTheGuestsClock(t *testing.T) {
	ctx, r := t.Context(), newRuntime(t, wazero.NewRuntimeConfig())
	wasi_snapshot_preview1.MustInstantiate(ctx, r)
	sleeper := must(wat.Assemble(`(module
		(import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
		(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32))) (memory 1)
		(func $now (result i64) (drop (call $time (i32.const 1) (i64.const 0) (i32.const 200))) (i64.load (i32.const 200)))
		(func (export "f") (result i32 i64)
			(i32.store (i32.const 16) (i32.const 1)) (i32.store (i32.const 40) (i32.const 1))
			(i64.store (i32.const 24) (i64.add (call $now) (i64.const 5_000_000)))
			(call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 96)) (call $now)))`))
	var slept time.Duration
	fake := wazero.NewModuleConfig().WithNanosleep(func(ns int64) { slept = time.Duration(ns) })
	for _, c := range []struct {
		config       wazero.ModuleConfig
		sleep, after time.Duration
	}{
		{fake, 4 * time.Millisecond, time.Millisecond},
		{fake.WithNanotime(func() int64 { return int64(time.Hour) }, 1), 5 * time.Millisecond, time.Hour},
	} {
		got := must(must(r.InstantiateWithConfig(ctx, sleeper, c.config)).ExportedFunction("f").Call(ctx))
		if after := time.Duration(got[1]); got[0] != 0 || slept != c.sleep || after != c.after {
			t.Errorf("errno %d: slept %v, and then it was %v; want %v and %v", got[0], slept, after, c.sleep, c.after)
		}
	}
}

func TestAContextsErrorInAHostFunctionClosesTheModule(t *testing.T) {
	r := newRuntime(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	ctx, cancel := context.WithCancel(t.Context())
	define(ctx, r, func(ctx context.Context, _ api.Module, _ []uint64) {
		cancel()
		panic(ctx.Err())
	})
	m := must(instantiate(ctx, r, callsHost))
	_, first := m.ExportedFunction("f").Call(ctx)
	_, second := m.ExportedFunction("nothing").Call(t.Context())
	if !errors.Is(first, context.Canceled) || !errors.Is(second, sys.NewExitError(sys.ExitCodeContextCanceled)) {
		t.Errorf("got %v, and then %v", first, second)
	}
}

func TestListenersHearOfExceptions(t *testing.T) {
	var aborted []string
	listener := aborts{names: &aborted}
	ctx := experimental.WithFunctionListenerFactory(t.Context(), experimental.FunctionListenerFactoryFunc(
		func(api.FunctionDefinition) experimental.FunctionListener { return listener }))
	r := newRuntime(t, wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesExceptionHandling))
	m := must(instantiate(ctx, r, `(tag $e) (func $thrower (throw $e)) (func $middle (call $thrower))
		(func $catcher (export "f") (block $out (try_table (catch_all $out) (call $middle))))`))
	must(m.ExportedFunction("f").Call(ctx))
	if got := strings.Join(aborted, " "); got != "thrower middle" {
		t.Errorf("aborted %q", got)
	}
}

type aborts struct {
	experimental.FunctionListenerFunc
	names *[]string
}

func (aborts) Before(context.Context, api.Module, api.FunctionDefinition, []uint64, experimental.StackIterator) {
}

func (a aborts) Abort(_ context.Context, _ api.Module, def api.FunctionDefinition, _ error) {
	*a.names = append(*a.names, def.Name())
}
