package runtime

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
)

// Each export calls the host once, and then does as its name says for ever.
const watchedProgram = `(module
	(import "env" "host" (func $host))
	(func $idle (loop $again (br $again)))
	(func $spin (export "spin") (call $host) (call $idle))
	(func $ask (export "ask") (call $host))
	(func $chatter (export "chatter") (loop $again (call $ask) (br $again))))`

func frameNames(t pith.Trace) string {
	var names []string
	for _, f := range t.Frames {
		names = append(names, f.Name)
	}
	return strings.Join(names, " ")
}

// start calls an export on another goroutine until the test ends, which must be what stops it.
func start(t *testing.T, inst *pith.Instance, name string) {
	var calls sync.WaitGroup
	t.Cleanup(calls.Wait)
	calls.Go(func() {
		if _, err := inst.Call(t.Context(), name); !errors.Is(err, context.Canceled) {
			t.Errorf("the call ended with %v", err)
		}
	})
}

func hostOf(f func(*pith.Caller) error) env {
	return env{"host": pith.HostFunc(func(c *pith.Caller, _ none) (none, error) { return none{}, f(c) })}
}

func TestTraceOfARunningGuest(t *testing.T) {
	started := make(chan none)
	inst := instantiate(t, watchedProgram, hostOf(func(*pith.Caller) error { close(started); return nil }))
	start(t, inst, "spin")
	<-started
	var watchers sync.WaitGroup
	for range 4 {
		watchers.Go(func() {
			for seen := 0; seen < 5; {
				switch trace := must(inst.Store().Trace(t.Context())); frameNames(trace) {
				case "env.host spin", "spin": // It has yet to get there.
				case "idle spin":
					seen++
					if !trace.Frames[0].Exact || len(trace.Images) != 1 || !strings.HasPrefix(trace.String(), "wasm stack: running\n") {
						t.Errorf("got %v", trace)
					}
				default:
					t.Errorf("got %v", trace)
					return
				}
			}
		})
	}
	watchers.Wait()
}

func TestTraceOfAGuestThatWaitsInAnInnerCall(t *testing.T) {
	blocked, depth := make(chan none), 0
	inst := instantiate(t, watchedProgram, hostOf(func(c *pith.Caller) error {
		if depth++; depth == 1 {
			_, err := c.Instance().Call(c.Context(), "ask")
			return err
		}
		close(blocked)
		<-c.Context().Done()
		return c.Context().Err()
	}))
	start(t, inst, "spin")
	<-blocked
	if trace := must(inst.Store().Trace(t.Context())); frameNames(trace) != "env.host ask env.host spin" {
		t.Errorf("got %v", trace)
	}
}

// The guest goes in and out of a host function that reads its stack, calls back and survives a
// panic, while it is watched. The race detector has a part in this test.
func TestTraceWhileTheStackChanges(t *testing.T) {
	depth := 0
	inst := instantiate(t, watchedProgram, hostOf(func(c *pith.Caller) error {
		depth++
		defer func() { depth-- }()
		if c.Stack(); depth == 2 {
			panic("inner")
		}
		defer func() { _ = recover() }()
		_, err := c.Instance().Call(c.Context(), "ask")
		return err
	}))
	start(t, inst, "chatter")
	for seen := 0; seen < 300; {
		trace := must(inst.Store().Trace(t.Context()))
		if !strings.HasSuffix("env.host ask env.host ask chatter", frameNames(trace)) {
			t.Fatalf("got %v", trace)
		}
		if len(trace.Frames) > 0 {
			seen++
		}
	}
}

func TestTraceWithNoOtherGoroutineInside(t *testing.T) {
	var own pith.Trace
	inst := instantiate(t, watchedProgram, hostOf(func(c *pith.Caller) (err error) {
		own, err = c.Instance().Store().Trace(c.Context())
		return err
	}))
	must(inst.Call(t.Context(), "ask"))
	if frameNames(own) != "env.host ask" {
		t.Errorf("the host function got %v", own)
	}
	if trace := must(inst.Store().Trace(t.Context())); trace.String() != "wasm stack: idle\n" {
		t.Errorf("between calls, got %v", trace)
	}
	inst.Close()
	if _, err := inst.Store().Trace(t.Context()); !errors.Is(err, pith.ErrClosed) {
		t.Errorf("after Close, got %v", err)
	}
}
