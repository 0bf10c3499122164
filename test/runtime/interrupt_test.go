package runtime

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
)

// endless has exports that call env.started and then never return, each in its own way.
const endless = `(module
	(import "env" "started" (func $started))
	(import "env" "nop" (func $nop))
	(import "env" "block" (func $block))
	(memory 256)
	(func $spin (export "spin") (call $started) (loop (br 0)))
	(func $fill (export "fill") (call $started)
		(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x1000000)) (br 0)))
	(func $hostCalls (export "hostCalls") (call $started) (loop (call $nop) (br 0)))
	(func $services (export "services") (call $started) (loop (drop (memory.grow (i32.const 0))) (br 0)))
	(func $blocked (export "blocked") (call $started) (call $block))
	(func $once (export "once") (call $started)))`

var endlessExports = []string{"spin", "fill", "hostCalls", "services", "blocked"}

func endlessEnv(started func(*pith.Caller) error) env {
	return env{
		"started": action(started),
		"nop":     action(func(*pith.Caller) error { return nil }),
		"block": action(func(c *pith.Caller) error {
			<-c.Context().Done()
			return c.Context().Err()
		}),
	}
}

// soon returns a host function that has f run a little later, on another goroutine.
func soon(f func()) func(*pith.Caller) error {
	return func(*pith.Caller) error {
		time.AfterFunc(5*time.Millisecond, f)
		return nil
	}
}

func nothing(*pith.Caller) error { return nil }

func wantInterrupted(t *testing.T, err, cause error, export string) {
	t.Helper()
	wantIs(t, err, cause)
	if frames := names(wantTrap(t, err, pith.TrapInterrupted).Frames()); len(frames) > 0 && frames[len(frames)-1] != export {
		t.Errorf("%s was interrupted in %q", export, frames)
	}
}

func testEveryGuestStops(t *testing.T) {
	for _, export := range endlessExports {
		ctx, cancel := context.WithCancelCause(t.Context())
		inst := instantiate(t, endless, endlessEnv(soon(func() { cancel(fs.ErrPermission) })))
		err := invoke(ctx, inst, export)
		wantInterrupted(t, err, context.Canceled, export)
		wantIs(t, err, fs.ErrPermission)
		wantIs(t, invoke(t.Context(), inst, "once"), pith.ErrSpent)

		inst = instantiate(t, endless, endlessEnv(nothing))
		ctx, stop := context.WithTimeout(t.Context(), 30*time.Millisecond)
		wantIs(t, invoke(ctx, inst, export), context.DeadlineExceeded)
		stop()
	}
}

func testCollectorRunsBesideAGuest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	inst := instantiate(t, endless, endlessEnv(soon(func() {
		for range 3 {
			runtime.GC()
			runtime.Stack(make([]byte, 1<<16), true)
		}
		cancel()
	})))
	wantTrap(t, invoke(ctx, inst, "spin"), pith.TrapInterrupted, "spin")
}

func testPreemption(t *testing.T) {
	testEveryGuestStops(t)
	testCollectorRunsBesideAGuest(t)
}

func TestPreemption(t *testing.T) { testPreemption(t) }

func TestPreemptionOnOneProcessor(t *testing.T) { isolated(t, testPreemption, "GOMAXPROCS=1") }

func TestPreemptionWithoutGosSignals(t *testing.T) {
	isolated(t, testPreemption, "GODEBUG=asyncpreemptoff=1")
}

func TestEndedContextRunsNothing(t *testing.T) {
	calls := 0
	inst := instantiate(t, endless, endlessEnv(func(*pith.Caller) error { calls++; return nil }))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantIs(t, invoke(ctx, inst, "once"), context.Canceled)
	if must(inst.Call(t.Context(), "once")); calls != 1 {
		t.Errorf("%d calls ran", calls)
	}
}

func TestOuterContextEndsInnerCall(t *testing.T) {
	for _, export := range []string{"spin", "hostCalls"} {
		ctx, cancel := context.WithCancel(t.Context())
		nested := false
		inst := instantiate(t, endless, endlessEnv(func(c *pith.Caller) error {
			if nested = !nested; nested {
				return invoke(context.WithoutCancel(ctx), c.Instance(), export)
			}
			return soon(cancel)(c)
		}))
		wantInterrupted(t, invoke(ctx, inst, "once"), context.Canceled, "once")
	}
}

func TestInterruptedInnerCallEndsOuter(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	nested := false
	inst := instantiate(t, endless, endlessEnv(func(c *pith.Caller) error {
		if nested = !nested; nested {
			wantIs(t, invoke(ctx, c.Instance(), "spin"), context.Canceled)
			return nil
		}
		return soon(cancel)(c)
	}))
	wantTrap(t, invoke(t.Context(), inst, "once"), pith.TrapInterrupted, "env.started", "once")
}

func TestCloseEndsACall(t *testing.T) {
	for _, export := range endlessExports[:4] {
		var inst *pith.Instance
		img := compile(t, endless)
		inst = must(img.Instantiate(t.Context(), endlessEnv(soon(func() { img.Close(); inst.Close() })).Imports()))
		wantInterrupted(t, invoke(t.Context(), inst, export), pith.ErrClosed, export)
		wantIs(t, invoke(t.Context(), inst, "once"), pith.ErrClosed)
		_, err := img.Instantiate(t.Context(), nil)
		wantIs(t, err, pith.ErrClosed)
	}
}

func TestCloseInAHostFunction(t *testing.T) {
	inst := instantiate(t, endless, endlessEnv(func(c *pith.Caller) error {
		view, _ := c.Memory().View(0, 1)
		c.Instance().Close()
		view[0]++
		wantIs(t, invoke(c.Context(), c.Instance(), "once"), pith.ErrClosed)
		return nil
	}))
	wantInterrupted(t, invoke(t.Context(), inst, "once"), pith.ErrClosed, "once")
	if inst.Memory().Size() != 0 {
		t.Error("the store was not freed")
	}
}

func TestSecondGoroutineIsRefused(t *testing.T) {
	var callErr, growErr error
	inst := instantiate(t, endless, endlessEnv(func(c *pith.Caller) error {
		var wg sync.WaitGroup
		wg.Go(func() {
			callErr = invoke(c.Context(), c.Instance(), "spin")
			_, growErr = c.Memory().Grow(1)
		})
		wg.Wait()
		return nil
	}))
	must(inst.Call(t.Context(), "once"))
	if !errors.Is(callErr, pith.ErrBusy) || !errors.Is(growErr, pith.ErrBusy) {
		t.Errorf("got %v and %v", callErr, growErr)
	}
}
