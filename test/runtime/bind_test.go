package runtime

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
)

// moody does what its argument says, and otherwise needs nothing of Go.
const moody = `(module
	(import "env" "host" (func $host))
	(memory 1)
	(func $run (export "run") (param $what i32) (result i32)
		(if (i32.eq (local.get $what) (i32.const 1)) (then (call $host)))
		(if (i32.eq (local.get $what) (i32.const 2)) (then unreachable))
		(if (i32.eq (local.get $what) (i32.const 3)) (then (loop (br 0))))
		(if (i32.eq (local.get $what) (i32.const 4)) (then (drop (memory.grow (i32.const 1)))))
		(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
		(i32.load (i32.const 0))))`

type mood int32

const (
	returns mood = iota
	callsHost
	faults
	spins
	grows
)

// bindMoody returns a function that has so far only returned, twice, so that its next call starts out bare.
func bindMoody(t *testing.T, host func(*pith.Caller) error) (*pith.Instance, func(context.Context, mood) (int32, error)) {
	t.Helper()
	inst := instantiate(t, moody, env{"host": action(host)})
	run := must(pith.Bind[mood, int32](inst.Func("run")))
	must(run(t.Context(), returns))
	must(run(t.Context(), returns))
	return inst, run
}

func wantCount(t *testing.T, got, want int32) {
	t.Helper()
	if got != want {
		t.Errorf("%d calls have finished, want %d", got, want)
	}
}

func TestABareCallReachesTheHost(t *testing.T) {
	type key struct{}
	ctx := context.WithValue(t.Context(), key{}, true)
	_, run := bindMoody(t, func(c *pith.Caller) error {
		if frames := names(c.Stack()); c.Context() != ctx || len(frames) != 2 || frames[1] != "run" {
			t.Errorf("the host function has the context %v and the stack %q", c.Context(), frames)
		}
		var wg sync.WaitGroup
		wg.Go(func() { wantIs(t, invoke(ctx, c.Instance(), "run", pith.I32(0)), pith.ErrBusy) })
		wg.Wait()
		return invoke(ctx, c.Instance(), "run", pith.I32(0))
	})
	wantCount(t, must(run(ctx, callsHost)), 4)
	wantCount(t, must(run(ctx, callsHost)), 6)
}

func TestABareCallUsesAService(t *testing.T) {
	inst, run := bindMoody(t, nothing)
	wantCount(t, must(run(t.Context(), grows)), 3)
	if size := inst.Memory().Size(); size != 2*pith.PageSize {
		t.Errorf("the memory has %d bytes", size)
	}
}

func TestABareCallOutlivesATrapAndAPanic(t *testing.T) {
	_, run := bindMoody(t, func(*pith.Caller) error { panic("boom") })
	_, err := run(t.Context(), faults)
	wantTrap(t, err, pith.TrapUnreachable, "run")
	func() {
		defer func() {
			if r := recover(); r != "boom" {
				t.Errorf("recovered %v", r)
			}
		}()
		must(run(t.Context(), callsHost))
	}()
	wantCount(t, must(run(t.Context(), returns)), 3)
}

// onceSpinning runs f as soon as inst's stack can be seen from outside.
func onceSpinning(t *testing.T, inst *pith.Instance, f func()) {
	go func() {
		defer f()
		for {
			if trace, err := inst.Store().Trace(t.Context()); err != nil || len(trace.Frames) > 0 {
				return
			}
		}
	}()
}

func TestABareCallCanBeStopped(t *testing.T) {
	inst, run := bindMoody(t, nothing)
	ctx, cancel := context.WithCancel(t.Context())
	onceSpinning(t, inst, cancel)
	_, err := run(ctx, spins)
	wantInterrupted(t, err, context.Canceled, "run")
	_, err = run(ctx, returns)
	wantIs(t, err, context.Canceled)
	_, err = run(t.Context(), returns)
	wantIs(t, err, pith.ErrSpent)

	other, run := bindMoody(t, nothing)
	onceSpinning(t, other, func() { other.Close() })
	_, err = run(t.Context(), spins)
	wantInterrupted(t, err, pith.ErrClosed, "run")
}

func TestBareCallsTakeTurnsAndMeetAClose(t *testing.T) {
	for range 100 {
		inst, run := bindMoody(t, nothing)
		var wg sync.WaitGroup
		var seen sync.Map
		for range 4 {
			wg.Go(func() {
				for {
					n, err := run(t.Context(), returns)
					if errors.Is(err, pith.ErrBusy) {
						continue
					} else if err != nil {
						wantIs(t, err, pith.ErrClosed)
						return
					}
					if _, twice := seen.LoadOrStore(n, true); twice {
						t.Errorf("two calls counted to %d", n)
					}
					if n == 500 {
						go inst.Close()
					}
				}
			})
		}
		wg.Wait()
		for inst.Memory().Size() != 0 { // Close may be the one to free the store.
			runtime.Gosched()
		}
	}
}
