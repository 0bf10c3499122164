package runtime

import (
	"context"
	"errors"
	"io"
	"iter"
	"runtime"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/profile"
)

const yielding = `(module
	(import "env" "host" (func $host))
	(memory 1)
	(func (export "outer") (param $n i32) (result i32)
		(call $host)
		(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
		(local.get $n))
	(func (export "grow") (drop (memory.grow (i32.const 1))))
	(func $fail (export "fail") unreachable))`

func TestACoroutineCallsBackWhileItsHostFunctionYields(t *testing.T) {
	var inst *pith.Instance
	next, stop := iter.Pull(func(yield func(error) bool) {
		for _, name := range []string{"grow", "grow", "fail"} {
			if !yield(invoke(context.Background(), inst, name)) {
				return
			}
		}
	})
	defer stop()
	inst = instantiate(t, yielding, env{"host": action(func(c *pith.Caller) error {
		err, _ := next()
		wantIs(t, err, pith.ErrBusy)
		return c.Yield(func() {
			err, _ := next()
			wantIs(t, err, nil)
			err, _ = next()
			if trap, ok := errors.AsType[*pith.Trap](err); !ok || len(trap.Frames()) != 3 {
				t.Errorf("got %v", err)
			}
		})
	})})
	results := must(inst.Call(t.Context(), "outer", pith.I32(7)))
	if results[0].I32() != 7 || inst.Memory().Size() != 2<<16 {
		t.Errorf("got %v and %d bytes", results, inst.Memory().Size())
	}
}

func TestGoroutinesTakeTurnsAtYields(t *testing.T) {
	const goroutines, calls = 4, 300
	p := must(profile.StartCPU())
	defer func() { wantIs(t, p.Stop(io.Discard), nil) }()
	inst := instantiate(t, yielding, env{"host": action(func(c *pith.Caller) error { return c.Yield(runtime.Gosched) })})
	outer := must(pith.Bind[int32, int32](inst.Func("outer")))
	var group sync.WaitGroup
	for g := range int32(goroutines) {
		group.Go(func() {
			for done := 0; done < calls; runtime.Gosched() {
				if got, err := outer(context.Background(), g); !errors.Is(err, pith.ErrBusy) {
					done++
					if got != g || err != nil {
						t.Errorf("got %d and %v, want %d", got, err, g)
					}
				}
			}
		})
	}
	group.Wait()
	if view, _ := inst.Memory().View(0, 2); int(view[0])|int(view[1])<<8 != goroutines*calls {
		t.Errorf("the count is %v", view)
	}
}

func TestAYieldEndsByPanickingOrClosing(t *testing.T) {
	var during func()
	inst := instantiate(t, yielding, env{"host": action(func(c *pith.Caller) error { return c.Yield(during) })})
	during = func() { panic("thrown") }
	func() {
		defer func() {
			if got := recover(); got != "thrown" {
				t.Errorf("recovered %v", got)
			}
		}()
		_ = invoke(t.Context(), inst, "outer", pith.I32(0))
	}()
	during = func() {
		wantIs(t, inst.Close(), nil)
		wantIs(t, invoke(t.Context(), inst, "grow"), pith.ErrClosed)
	}
	wantIs(t, invoke(t.Context(), inst, "outer", pith.I32(0)), pith.ErrClosed)
	if size := inst.Memory().Size(); size != 0 {
		t.Errorf("the memory still has %d bytes", size)
	}
}

func TestAnAdoptedFunctionHasItsInstanceAsTheCaller(t *testing.T) {
	var imports pith.Imports
	var caller *pith.Instance
	imports.Define("other", "inner", action(func(c *pith.Caller) error {
		caller = c.Instance()
		return io.EOF
	}))
	inst := instantiate(t, yielding, env{"host": action(func(c *pith.Caller) error {
		_, err := must(c.Instance().Adopt(imports.Func("other", "inner"))).Call(c.Context())
		return err
	})})
	err := invoke(t.Context(), inst, "outer", pith.I32(0))
	if !errors.Is(err, io.EOF) || caller != inst || err.Error() == "" {
		t.Errorf("got %v from %p", err, caller)
	}
	for _, f := range []*pith.Func{inst.Func("fail"), imports.Func("other", "missing")} {
		if _, err := inst.Adopt(f); err == nil {
			t.Error("a guest's function or a missing one was adopted")
		}
	}
}
