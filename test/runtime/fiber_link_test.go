package runtime

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wat"
)

// In both modules the first tag has the same place in the context, though it is another tag. Each has
// its own number in its memory.
const (
	producer = `(module
  (type $f (func (result i32))) (type $k (cont $f))
  (rec (type $p (func (param (ref null $kp)) (result i32))) (type $kp (cont $p)))
  (tag $item (export "item") (param i32)) (tag $swap (export "swap") (result i32))
  (memory 1) (data (i32.const 0) "\03")
  (elem declare func $produce $partner)
  (func $produce (export "produce") (result i32)
    (suspend $item (i32.load (i32.const 0)))
    (suspend $item (i32.load (i32.const 0)))
    (i32.load (i32.const 0)))
  (func (export "make") (result (ref $k)) (cont.new $k (ref.func $produce)))
  (func $partner (export "partner") (type $p)
    (drop (switch $kp $swap (local.get 0)))
    (i32.load (i32.const 0))))`

	consumer = `(module
  (type $f (func (result i32))) (type $k (cont $f))
  (rec (type $p (func (param (ref null $kp)) (result i32))) (type $kp (cont $p)))
  (import "env" "other" (tag $other (param i32)))
  (import "env" "item" (tag $item (param i32)))
  (import "env" "item" (tag $alias (param i32)))
  (import "env" "swap" (tag $swap (result i32)))
  (import "env" "produce" (func $produce (result i32)))
  (import "env" "make" (func $make (result (ref $k))))
  (import "env" "partner" (func $partner (type $p)))
  (memory 1) (data (i32.const 0) "\07")
  (global $log (mut i64) (i64.const 0))
  (elem declare func $produce $partner $through $own $player)
  (func $note (param i32)
    (global.set $log (i64.add (i64.mul (global.get $log) (i64.const 100))
      (i64.extend_i32_u (i32.add (i32.mul (local.get 0) (i32.const 10)) (i32.load (i32.const 0)))))))
  (func $drain (param $k (ref $k)) (result i64)
    (global.set $log (i64.const 0))
    (loop $more
      (block $right (result i32 (ref $k))
        (block $wrong (result i32 (ref $k))
          (call $note (resume $k (on $other $wrong) (on $swap switch) (on $alias $right) (on $item $wrong) (local.get $k)))
          (return (global.get $log)))
        (unreachable))
      (local.set $k) (call $note) (br $more))
    (unreachable))
  (func $through (result i32) (i32.sub (i32.add (call $produce) (i32.load (i32.const 0))) (i32.const 5)))
  (func $own (result i32) (suspend $item (i32.const 1)) (i32.const 2))
  (func $player (type $p)
    (switch $kp $swap (cont.new $kp (ref.func $partner)))
    (call $note (i32.const 1))
    (drop (switch $kp $swap))
    (unreachable))
  (func (export "started here") (result i64) (call $drain (cont.new $k (ref.func $produce))))
  (func (export "started there") (result i64) (call $drain (call $make)))
  (func (export "called from here") (result i64) (call $drain (cont.new $k (ref.func $through))))
  (func (export "by an alias") (result i64) (call $drain (cont.new $k (ref.func $own))))
  (func (export "switched") (result i64)
    (call $drain (cont.bind $kp $k (ref.null $kp) (cont.new $kp (ref.func $player))))))`
)

func TestSwitchesBetweenInstances(t *testing.T) {
	for _, stress := range []bool{false, true} {
		store := newStore(t, pith.Limits{})
		if stress {
			(*vm.Store)(store).Stress()
		}
		img := compile(t, producer)
		first, second := must(img.Instantiate(t.Context(), nil, pith.WithStore(store))), must(img.Instantiate(t.Context(), nil, pith.WithStore(store)))
		inst := instantiate(t, consumer, env{
			"other": second.Tag("item"), "item": first.Tag("item"), "swap": first.Tag("swap"),
			"produce": first.Func("produce"), "make": first.Func("make"), "partner": first.Func("partner"),
		}, pith.WithStore(store))
		// Each pair of digits is a value that the consumer got, and what it then found in its memory.
		for name, want := range map[string]int64{
			"started here": 37_37_37, "started there": 37_37_37, "called from here": 37_37_57, "by an alias": 17_27, "switched": 17_37,
		} {
			if got := must(inst.Call(t.Context(), name))[0].I64(); got != want {
				t.Errorf("with stress %v, %q gives %d, want %d", stress, name, got, want)
			}
		}
	}
}

// The callers of a function that switches have values in every register that a call keeps.
func TestSwitchesKeepTheCallersValues(t *testing.T) {
	var locals, set, sum string
	for i := range 8 {
		locals += " i64"
		set += fmt.Sprintf("(local.set %d (i64.mul (local.get 0) (i64.const %d)))", i+1, i+3)
		sum += fmt.Sprintf("(i64.add (local.get %d))", i+1)
	}
	body := func(call int) string {
		return fmt.Sprintf("(param i64) (result i64) (local%s) %s (call_indirect (i32.wrap_i64 (i64.add (global.get $zero) (i64.const %d)))) (i64.const 0) %s", locals, set, call, sum)
	}
	inst := instantiate(t, `(module
  (type $f (func)) (type $k (cont $f)) (tag $yield)
  (global $zero (export "zero") (mut i64) (i64.const 0))
  (global $rest (mut (ref null $k)) (ref.null $k)) (global $sum (mut i64) (i64.const 0))
  (table 2 funcref) (elem (i32.const 0) $pause $proceed) (elem declare func $task)
  (func $pause (suspend $yield))
  (func $proceed (global.set $rest (block $h (result (ref $k)) (resume $k (on $yield $h) (global.get $rest)) (return))))
  (func $inner `+body(0)+`) (func $outer `+body(1)+`)
  (func $task (global.set $sum (call $inner (i64.const 1))))
  (func (export "run") (result i64 i64 i64)
    (global.set $rest (cont.new $k (ref.func $task)))
    (call $outer (i64.const 100)) (call $outer (i64.const 10000)) (global.get $sum)))`, nil)
	const sumOfFactors = 52
	got := must(inst.Call(t.Context(), "run"))
	for i, n := range []int64{100, 10000, 1} {
		if got[i].I64() != n*sumOfFactors {
			t.Errorf("result %d is %d, want %d", i, got[i].I64(), n*sumOfFactors)
		}
	}
}

// In the stress mode, a stack that is used beyond what was asked for is a panic. These are the deepest
// uses: a record that a caller writes, and a call to another instance with records of its own.
func TestFibersKeepWithinTheirSlack(t *testing.T) {
	params, args := strings.Repeat(" i64", 12), strings.Repeat("(i64.const -1)", 12)
	for _, frames := range []string{"per-function", "per-call"} {
		store := newStore(t, pith.Limits{})
		(*vm.Store)(store).Stress()
		img := must(pith.Compile(t.Context(), must(wat.Assemble(`(module
  (type $f (func)) (type $k (cont $f))
  (import "env" "next" (func $next))
  (global $calls (export "calls") (mut i32) (i32.const 0))
  (func $wide (param`+params+`) (global.set $calls (i32.add (global.get $calls) (i32.const 1))))
  (func $out (call $next))
  (func $task (export "task") (call $wide `+args+`) (call $out))
  (func (export "run") (resume $k (cont.new $k (ref.func $task)))))`)), &pith.CompileOptions{Frames: frames, CallStackFeatures: []string{"values"}}))
		defer img.Close()
		inner := must(img.Instantiate(t.Context(), env{"next": action(func(*pith.Caller) error { return nil })}.Imports(), pith.WithStore(store)))
		outer := must(img.Instantiate(t.Context(), env{"next": inner.Func("task")}.Imports(), pith.WithStore(store)))
		if err := invoke(t.Context(), outer, "run"); err != nil {
			t.Fatal(err)
		}
		if got := must(inner.Global("calls").Get()).I32(); got != 1 {
			t.Errorf("with %s frames there were %d calls, want 1", frames, got)
		}
	}
}

func TestBoundsChecksFollowTheRunningFiber(t *testing.T) {
	img := must(pith.Compile(t.Context(), must(wat.Assemble(`(module
  (global $depth (export "depth") (mut i32) (i32.const 0))
  (func $down (export "down") (global.set $depth (i32.add (global.get $depth) (i32.const 1))) (call $down) (unreachable)))`)),
		&pith.CompileOptions{CallStackFeatures: []string{"func-idx", "bounds-checks"}}))
	defer img.Close()
	const stackBytes, headroom = 1 << 18, 2048
	frameBytes := map[string]int32{"amd64": 24, "arm64": 32}[runtime.GOARCH]
	store := newStore(t, pith.Limits{StackBytes: stackBytes})
	checked := must(img.Instantiate(t.Context(), nil, pith.WithStore(store)))
	inst := instantiate(t, `(module
  (type $f (func)) (type $k (cont $f))
  (import "env" "down" (func $down)) (elem declare func $down)
  (func (export "fiber") (resume $k (cont.new $k (ref.func $down))))
  (func (export "root") (call $down)))`, env{"down": checked.Func("down")}, pith.WithStore(store))
	var before int32
	for _, name := range []string{"fiber", "root"} {
		wantTrap(t, invoke(t.Context(), inst, name), pith.TrapStackOverflow)
		after := must(checked.Global("depth").Get()).I32()
		// The guard page would have let it use the headroom too.
		if used := (after - before) * frameBytes; used > stackBytes-headroom || used < stackBytes-2*headroom {
			t.Errorf("on the %s's stack, the check failed after %d of %d bytes", name, used, stackBytes)
		}
		before = after
	}
}

func TestCountingCallsIsRefusedWithStackSwitching(t *testing.T) {
	counting := &pith.CompileOptions{PerfProfiling: true}
	wantRefusal := func(what string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "assumes one stack") {
			t.Errorf("%s gives %v, want a refusal", what, err)
		}
	}
	switching := compile(t, producer)
	_, err := pith.Compile(t.Context(), must(wat.Assemble(producer)), counting)
	wantRefusal("compiling", err)

	counted := must(pith.Compile(t.Context(), must(wat.Assemble(foreignCaller)), counting))
	defer counted.Close()
	for _, order := range [][2]*pith.Image{{counted, switching}, {switching, counted}} {
		store := newStore(t, pith.Limits{})
		must(order[0].Instantiate(t.Context(), nil, pith.WithStore(store)))
		_, err = order[1].Instantiate(t.Context(), nil, pith.WithStore(store))
		wantRefusal("sharing a store", err)
		if _, err = order[0].Instantiate(t.Context(), nil, pith.WithStore(store)); err != nil {
			t.Errorf("after a refusal, the store refuses what it had taken before: %v", err)
		}
	}
}

// With subtyping in either direction, a switch could hand a resume, or a continuation, a result of the
// wrong type.
func TestASwitchHandlersTagGivesWhatItsResumeDoes(t *testing.T) {
	for tag, valid := range map[string]bool{"eqref": true, "(ref null eq)": true, "anyref": false, "i31ref": false, "": false} {
		img, err := pith.Compile(t.Context(), must(wat.Assemble(`(module
  (type $f (func (result eqref))) (type $k (cont $f)) (tag $t (result `+tag+`))
  (func (param (ref $k)) (result eqref) (resume $k (on $t switch) (local.get 0))))`)), nil)
		if err == nil {
			img.Close()
		}
		if valid != (err == nil) || !valid && !strings.Contains(err.Error(), "type mismatch") {
			t.Errorf("a tag that gives %q: %v", tag, err)
		}
	}
}
