package runtime

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/profile"
)

const fiberGuest = `(module
  (type $f (func)) (type $k (cont $f))
  (type $box (struct (field i64))) (type $cell (struct (field (mut (ref null $k)))))
  (type $g (func (param (ref $box) v128 i64) (result i64))) (type $kg (cont $g))
  (type $h (func (param i64) (result i64))) (type $kh (cont $h))
  (rec (type $p (func (param i32 (ref null $kp)))) (type $kp (cont $p)))
  (import "env" "host" (func $host))
  (tag $yield) (tag $swap) (tag $e) (tag $self (result (ref $cell)))
  (type $c (func (param (ref $cell)))) (type $kc (cont $c))
  (elem declare func $trap $throw $nop $yield $forever $spin $call_host $add $player $hold $nest)
  (func $trap (unreachable))
  (func $throw (throw $e))
  (func $nop)
  (func $yield (export "yield") (suspend $yield))
  (func $forever (call $forever) (call $nop))
  (func $spin (loop (br 0)))
  (func $call_host (call $host))
  (func $start (param (ref $f)) (result (ref null $k))
    (block $h (result (ref $k)) (resume $k (on $yield $h) (cont.new $k (local.get 0))) (return (ref.null $k))))
  (func $run_trap (export "trap") (drop (call $start (ref.func $trap))))
  (func $run_throw (export "throw") (drop (call $start (ref.func $throw))))
  (func (export "overflow") (drop (call $start (ref.func $forever))))
  (func (export "spin") (drop (call $start (ref.func $spin))))
  (func (export "host") (drop (call $start (ref.func $call_host))))
  (func $nest (export "nest") (drop (call $start (ref.func $nest))))
  (func $twice (export "twice") (local $k (ref null $k))
    (resume $k (local.tee $k (call $start (ref.func $yield))))
    (resume $k (local.get $k)))

  (func $hold (param (ref $cell)) (suspend $yield) (struct.set $cell 0 (local.get 0) (ref.null $k)))
  (func (export "churn") (param $n i32) (local $cell (ref $cell))
    (loop $more
      (drop (call $start (ref.func $nop)))
      ;; This fiber is referred to only by an object that its own frame holds.
      (struct.set $cell 0 (local.tee $cell (struct.new_default $cell))
        (block $h (result (ref $k))
          (resume $kc (on $yield $h) (local.get $cell) (cont.new $kc (ref.func $hold))) (unreachable)))
      (br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

  (func $add (type $g)
    (i64.add (i64.add (struct.get $box 0 (local.get 0)) (i64x2.extract_lane 1 (local.get 1))) (local.get 2)))
  (func (export "bind") (result i64) (local $k (ref $kh))
    (local.set $k (cont.bind $kg $kh (struct.new $box (i64.const 100)) (v128.const i64x2 0 20) (cont.new $kg (ref.func $add))))
    (drop (struct.new $box (i64.const 0)))
    (resume $kh (i64.const 3) (local.get $k)))

  (func $player (type $p)
    (loop $rally
      (if (i32.eqz (local.get 0)) (then (unreachable)))
      (switch $kp $swap (i32.sub (local.get 0) (i32.const 1)) (local.get 1))
      (local.set 1) (local.set 0) (br $rally)))
  (func $rally (export "rally") (param i32)
    (resume $kp (on $swap switch) (local.get 0) (cont.new $kp (ref.func $player)) (cont.new $kp (ref.func $player)))))`

func fiberInstance(t *testing.T, store *pith.Store) (inst *pith.Instance) {
	t.Helper()
	host := action(func(c *pith.Caller) error { return invoke(c.Context(), inst, "yield") })
	inst = instantiate(t, fiberGuest, env{"host": host}, pith.WithStore(store))
	return inst
}

func TestFiberErrorsLeaveTheStoreUsable(t *testing.T) {
	for _, stress := range []bool{false, true} {
		store := newStore(t, pith.Limits{})
		if stress {
			(*vm.Store)(store).Stress()
		}
		inst, ctx := fiberInstance(t, store), t.Context()
		wantTrap(t, invoke(ctx, inst, "trap"), pith.TrapUnreachable, "trap", boundary, "start", "run_trap")
		wantTrap(t, invoke(ctx, inst, "throw"), pith.TrapException, "throw", boundary, "start", "run_throw")
		wantTrap(t, invoke(ctx, inst, "rally", pith.I32(101)), pith.TrapUnreachable, "player", boundary, "rally")
		wantTrap(t, invoke(ctx, inst, "twice"), pith.TrapConsumed, "twice")
		wantTrap(t, invoke(ctx, inst, "yield"), pith.TrapUnhandled, "yield")
		wantTrap(t, invoke(ctx, inst, "host"), pith.TrapUnhandled)
		wantTrap(t, invoke(ctx, inst, "overflow"), pith.TrapStackOverflow)
		if got := must(inst.Call(ctx, "bind"))[0].I64(); got != 123 {
			t.Errorf("with stress %v, the bound arguments add up to %d, want 123", stress, got)
		}
	}
}

func TestFibersStayWithinTheHeapLimit(t *testing.T) {
	inst := fiberInstance(t, newStore(t, pith.Limits{HeapBytes: 1 << 20}))
	wantTrap(t, invoke(t.Context(), inst, "nest"), pith.TrapOutOfMemory)
	// These would take over 100 MB, if finished and unreachable fibers were kept.
	if err := invoke(t.Context(), inst, "churn", pith.I32(200_000)); err != nil {
		t.Fatal(err)
	}
}

func TestBoundArgumentsCountAgainstTheHeapLimit(t *testing.T) {
	const arguments = 1000
	inst := instantiate(t, `(module
		(type $f (func)) (type $k (cont $f))
		(type $wide (func (param `+strings.Repeat("i64 ", arguments)+`))) (type $kw (cont $wide))
		(table $kept 1000 (ref null $k))
		(elem declare func $nop)
		(func $nop (type $wide))
		(func $bind (result (ref $k))
			(cont.bind $kw $k `+strings.Repeat("(i64.const 1) ", arguments)+` (cont.new $kw (ref.func $nop))))
		(func (export "churn") (param $n i32)
			(loop $more
				(drop (call $bind))
				(resume $k (call $bind))
				(br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
		(func (export "keep") (param $n i32)
			(loop $more
				(table.set $kept (local.tee $n (i32.sub (local.get $n) (i32.const 1))) (call $bind))
				(br_if $more (local.get $n)))))`, nil, pith.WithLimits(pith.Limits{HeapBytes: 1 << 20}))
	must(inst.Call(t.Context(), "churn", pith.I32(1000)))
	must(inst.Call(t.Context(), "keep", pith.I32(30)))
	wantTrap(t, invoke(t.Context(), inst, "keep", pith.I32(1000)), pith.TrapOutOfMemory) // 8 MB
}

func TestDeadlineStopsAFiber(t *testing.T) {
	inst := fiberInstance(t, newStore(t, pith.Limits{}))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if got := names(wantTrap(t, invoke(ctx, inst, "spin"), pith.TrapInterrupted).Frames()); !slices.Equal(got[:3], []string{"spin", boundary, "start"}) {
		t.Errorf("the frames are %q", got)
	}
}

func TestSamplesDuringSwitchesHaveTheWholeChain(t *testing.T) {
	store := newStore(t, pith.Limits{})
	inst, ctx := fiberInstance(t, store), t.Context()
	samples := 0
	(*vm.Store)(store).Thread().SetSampler(func(stack *callstack.Segment) {
		got := names(stack.Describe().Frames)
		if samples++; !slices.Equal(got, []string{"player", boundary, "rally"}[3-min(len(got), 3):]) {
			t.Errorf("a sample has the frames %q", got)
		}
	})
	poking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ; poking.Err() == nil; time.Sleep(50 * time.Microsecond) {
			(*vm.Store)(store).Thread().Poke()
		}
	}()
	for samples < 300 {
		wantTrap(t, invoke(ctx, inst, "rally", pith.I32(5_000_000)), pith.TrapUnreachable)
	}
}

func TestFiberExamples(t *testing.T) {
	for _, c := range []struct {
		file, export string
		args         []pith.Value
		want         int64
	}{
		{"generator", "sum", []pith.Value{pith.I32(16)}, 1 << 16},
		{"scheduler", "schedule", []pith.Value{pith.I32(30_000), pith.I32(10)}, 30_000 * 10 * 20},
	} {
		inst := instantiate(t, string(must(os.ReadFile("../../examples/fibers/"+c.file+".wat"))), nil)
		if got := must(inst.Call(t.Context(), c.export, c.args...))[0].I64(); got != c.want {
			t.Errorf("%s gives %d, want %d", c.file, got, c.want)
		}
	}
}

func TestMemoryProfilesRunThroughFibers(t *testing.T) {
	inst := instantiate(t, string(must(os.ReadFile("../../examples/fibers/scheduler.wat"))), nil)
	const workers, turns, size = 10, 300, 12
	recording := must(profile.StartMemory(1))
	must(inst.Call(t.Context(), "schedule", pith.I32(workers), pith.I32(turns)))
	got := stopMemory(t, recording)
	for site, objects := range map[string]int64{
		"continuation: schedule":                      2 * workers,
		"continuation: worker (fiber) round schedule": workers * turns,
	} {
		if totals := got[site]; len(got) != 2 || totals[0] != objects || totals[1] != objects*size {
			t.Errorf("want %d objects at %q, in %v", objects, site, got)
		}
	}
}

// A fiber runs out of room in a function's prologue, where its record is not yet filled in.
func TestRecordedTraceOfAFiberThatCannotGrow(t *testing.T) {
	store := newStore(t, pith.Limits{HeapBytes: 1 << 20})
	img := must(pith.Compile(t.Context(), must(wat.Assemble(fiberGuest)), &pith.CompileOptions{Frames: "per-function"}))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), env{"host": action(nil)}.Imports(), pith.WithStore(store)))
	got := names(wantTrap(t, invoke(t.Context(), inst, "overflow"), pith.TrapOutOfMemory).Frames())
	if got = slices.Compact(got); !slices.Equal(got[:3], []string{"forever", boundary, "start"}) {
		t.Errorf("the frames are %q", got)
	}
}
