package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// longWork has an instruction that is slow at this size between its calls of env.started and env.nop.
const longWork = `(module
	(import "env" "started" (func $started))
	(import "env" "nop" (func $nop))
	(type $bytes (array (mut i8))) (type $refs (array (mut anyref)))
	(table $t 9_000_000 funcref) (table $grown 0 funcref) (elem declare func $run)
	(global $bytes (export "bytes") (ref $bytes) (array.new_default $bytes (i32.const 0x2000_0000)))
	(global $refs (ref $refs) (array.new_default $refs (i32.const 0x800_0000)))
	(func $run (export "run") (call $started) %s (call $nop)))`

var longInstructions = []string{
	`(array.copy $bytes $bytes (global.get $bytes) (i32.const 1) (global.get $bytes) (i32.const 0) (i32.const 0x1fff_ffff))`,
	`(array.copy $refs $refs (global.get $refs) (i32.const 0) (global.get $refs) (i32.const 1) (i32.const 0x7ff_ffff))`,
	`(array.fill $bytes (global.get $bytes) (i32.const 0) (i32.const 1) (i32.const 0x2000_0000))`,
	`(drop (array.new $bytes (i32.const 1) (i32.const 0x2000_0000)))`,
	`(drop (array.new_default $bytes (i32.const 0x7000_0000)))`, // for the collection that it starts
	`(table.fill $t (i32.const 0) (ref.func $run) (i32.const 9_000_000))`,
	`(table.copy $t $t (i32.const 1) (i32.const 0) (i32.const 8_999_999))`,
	`(drop (table.grow $grown (ref.func $run) (i32.const 9_000_000)))`,
}

// A countdown is a context that ends when it has been asked often enough, so that no clock decides a test.
type countdown struct {
	context.Context
	left atomic.Int32
}

func (c *countdown) Err() error {
	if c.left.Load() > 1 {
		c.left.Add(-1)
	}
	if c.left.Load() == 1 {
		return context.Canceled
	}
	return nil
}

func TestEveryLongInstructionCanBeStopped(t *testing.T) {
	testenv.Slow(t)
	for _, instruction := range longInstructions {
		ctx := &countdown{Context: t.Context()}
		definitions := endlessEnv(func(*pith.Caller) error { ctx.left.Store(20); return nil })
		definitions["nop"] = action(func(*pith.Caller) error { return fmt.Errorf("%s has finished", instruction) })
		inst := instantiate(t, fmt.Sprintf(longWork, instruction), definitions, pith.WithLimits(pith.Limits{TableElements: 18_000_000}))
		err := invoke(ctx, inst, "run")
		wantTrap(t, err, pith.TrapInterrupted, "run")
		wantIs(t, err, context.Canceled)
		wantIs(t, invoke(t.Context(), inst, "run"), pith.ErrSpent)

		array := must(inst.Global("bytes").Get()).AnyRef().(*pith.Object)
		if last := must(array.Get(array.Len() - 1)); array.Len() != 0x2000_0000 || last.I32() != 0 {
			t.Errorf("after %s, the last of %d bytes is %v", instruction, array.Len(), last)
		}
		inst.Close()
	}
}

func TestInstantiatingCanBeStopped(t *testing.T) {
	for _, field := range []string{
		`(type (array i8)) (global anyref (array.new 0 (i32.const 1) (i32.const 0x4000_0000)))`,
		`(func) (table 9_000_000 funcref (ref.func 0))`,
	} {
		ctx := &countdown{Context: t.Context()}
		ctx.left.Store(20)
		_, err := compile(t, "(module "+field+")").Instantiate(ctx, nil)
		wantIs(t, err, context.Canceled)
	}
}

func TestRegisteringTypesCanBeStopped(t *testing.T) {
	testenv.NeedRuntime(t)
	img := must(pith.Compile(t.Context(), withTypes(7, 1000), nil))
	defer img.Close()
	ctx := &countdown{Context: t.Context()}
	ctx.left.Store(500)
	wantIs(t, errorOf(img.Instantiate(ctx, nil)), context.Canceled)
	must(img.Instantiate(t.Context(), nil)).Close()
}

func TestATraceOfNestedFibersIsBounded(t *testing.T) {
	// Each fiber has 1,001 frames and a boundary.
	const fibers, perFiber = 1200, 1002
	for ending, kind := range map[string]pith.TrapKind{"(unreachable)": pith.TrapUnreachable, "(throw $e)": pith.TrapException} {
		inst := instantiate(t, fmt.Sprintf(`(module (type $f (func (param i32 i32))) (type $k (cont $f)) (tag $e) (memory 1) (elem declare func $nest)
			(func $nest (export "nest") (param $fibers i32) (param $depth i32)
				(if (local.get $depth) (then (call $nest (local.get $fibers) (i32.sub (local.get $depth) (i32.const 1))))
				(else (if (local.get $fibers)
					(then (resume $k (i32.sub (local.get $fibers) (i32.const 1)) (i32.const 1000) (cont.new $k (ref.func $nest))))
					(else %s))))
				(i32.store (i32.const 0) (i32.const 0))))`, ending), nil)
		err := invoke(t.Context(), inst, "nest", pith.I32(fibers), pith.I32(0))
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok || trap.Kind != kind {
			t.Fatal(err)
		}
		short := trap.ShortTrace()
		last := short.Gaps[len(short.Gaps)-1]
		if total := len(short.Frames) + short.Omitted; total != fibers*perFiber+1 || last.Cycle == 0 && last.First+last.Count >= total {
			t.Errorf("%d frames and the gaps %v", len(short.Frames), short.Gaps)
		}
		if want := fmt.Sprintf("#%d nest", fibers*perFiber); !strings.Contains(err.Error(), want) {
			t.Errorf("%v\nlacks %q", err, want)
		}
	}
}
