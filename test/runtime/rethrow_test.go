package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// A throw that repeats an earlier one does not come to Go, so these tests throw many times.

// repeating keeps the last of n exceptions, which pass a cleanup that throws them again.
const repeating = `(module
	(import "env" "host" (func $host))
	(tag $oops (export "oops") (param i32))
	(global $last (export "last") (mut exnref) (ref.null exn))
	(global $before (export "before") (mut exnref) (ref.null exn))
	(global $cleanups (export "cleanups") (mut i32) (i32.const 0))
	(func $raise (export "raise") (param i32) (throw $oops (local.get 0)))
	(func $clean (export "clean") (param i32)
		(block $caught (result exnref) (try_table (catch_all_ref $caught) (call $raise (local.get 0))) unreachable)
		(global.set $cleanups (i32.add (global.get $cleanups) (i32.const 1)))
		throw_ref)
	(func $repeat (export "repeat") (param $depth i32) (param $n i32) (local $i i32)
		(if (local.get $depth) (then (return (call $repeat (i32.sub (local.get $depth) (i32.const 1)) (local.get $n)))))
		(loop $next
			(global.set $before (global.get $last))
			(global.set $last (block $caught (result i32 exnref)
				(try_table (catch_ref $oops $caught) (call $clean (local.tee $i (i32.add (local.get $i) (i32.const 1)))))
				unreachable))
			(if (i32.ne (local.get $i)) (then unreachable))
			(br_if $next (i32.lt_u (local.get $i) (local.get $n)))))
	(func $bare (export "bare") (call $host))
	(func (export "again") (throw_ref (global.get $last)))
	(func (export "null") (param $n i32)
		(loop $next
			(block $caught (try_table (catch_all $caught)
				(throw_ref (select (result exnref) (global.get $last) (ref.null exn) (local.get $n)))))
			(local.set $n (i32.sub (local.get $n) (i32.const 1)))
			(br $next))))`

func TestARepeatedThrowHasItsWholeStack(t *testing.T) {
	for _, depth := range []int{0, 1, 40, 3000} {
		for _, n := range []int32{1, 2, 3, 700} {
			t.Run(fmt.Sprint(depth, "/", n), func(t *testing.T) {
				inst := instantiate(t, repeating, env{"host": raiseSeven()})
				must(inst.Call(t.Context(), "repeat", pith.I32(int32(depth)), pith.I32(n)))
				frames := append([]string{"raise", "clean"}, slices.Repeat([]string{"repeat"}, depth+1)...)
				last := must(must(inst.Global("last").Get()).ExnRef())
				if got := names(last.Trace().Frames); depth < 100 && !slices.Equal(got, frames) || last.Values()[0].I32() != n {
					t.Errorf("got %v from %q, want %d from %q", last.Values(), got, n, frames)
				}
				if before := must(must(inst.Global("before").Get()).ExnRef()); before != nil && errors.Is(last, before) {
					t.Error("two exceptions count as one")
				}
				if got := must(inst.Global("cleanups").Get()).I32(); got != n {
					t.Errorf("%d cleanups have run, want %d", got, n)
				}
				wantIs(t, invoke(t.Context(), inst, "again"), last)
				_ = wantException(t, invoke(t.Context(), inst, "clean", pith.I32(9)), inst.Tag("oops"), 9, "raise", "clean")
			})
		}
	}
}

func TestARepeatedThrowHasTheStackOfOuterCalls(t *testing.T) {
	inst := instantiate(t, repeating, env{"host": action(func(c *pith.Caller) error {
		return invoke(c.Context(), c.Instance(), "repeat", pith.I32(0), pith.I32(5))
	})})
	must(inst.Call(t.Context(), "repeat", pith.I32(0), pith.I32(5)))
	must(inst.Call(t.Context(), "bare"))
	_ = wantException(t, invoke(t.Context(), inst, "again"), inst.Tag("oops"), 5, "raise", "clean", "repeat", "env.host", "bare")
}

func TestARepeatedThrowOfNullTraps(t *testing.T) {
	inst := instantiate(t, repeating, env{"host": raiseSeven()})
	must(inst.Call(t.Context(), "repeat", pith.I32(0), pith.I32(5)))
	wantTrap(t, invoke(t.Context(), inst, "null", pith.I32(5)), pith.TrapNullReference)
}

// Each instance has tags of its own, and there are more tags and calls than the runtime remembers.
func TestRepeatedThrowsKeepTheirTagsAndValues(t *testing.T) {
	const tags, sites = 40, 600
	var text strings.Builder
	text.WriteString(`(module (type $box (struct (field i32)))`)
	for i := range tags {
		fmt.Fprintf(&text, `(tag $t%[1]d (param i32 v128 (ref $box) i64 f32))
			(func $f%[1]d (param i32)
				(throw $t%[1]d (local.get 0) (i64x2.splat (i64.const -%[1]d)) (struct.new $box (local.get 0)) (i64.const -%[1]d) (f32.const %[1]d)))`, i)
	}
	text.WriteString(`(func $check (param $a i32) (param $v v128) (param $box (ref $box)) (param $b i64) (param $c f32) (param $tag i32) (result i32)
			(if (i32.or (i64.ne (local.get $b) (i64x2.extract_lane 1 (local.get $v))) (i64.ne (local.get $b) (i64.extend_i32_s (i32.sub (i32.const 0) (local.get $tag)))))
				(then unreachable))
			(if (f32.ne (local.get $c) (f32.convert_i32_s (local.get $tag))) (then unreachable))
			(i32.add (local.get $a) (struct.get $box 0 (local.get $box))))
		(func (export "run") (result i32) (local $sum i32) (local $left i32)`)
	for site := range sites {
		fmt.Fprintf(&text, `(local.set $left (i32.const 3))
			(loop $next
				(block $caught (result i32 v128 (ref $box) i64 f32) (try_table (catch $t%[1]d $caught) (call $f%[1]d (local.get $left))) unreachable)
				(local.set $sum (i32.add (call $check (i32.const %[1]d)) (local.get $sum)))
				(br_if $next (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))`, site%tags)
	}
	text.WriteString(`(local.get $sum)))`)
	store, img := newStore(t, pith.Limits{}), compile(t, text.String())
	instances := []*pith.Instance{must(img.Instantiate(t.Context(), nil, pith.WithStore(store))), must(img.Instantiate(t.Context(), nil, pith.WithStore(store)))}
	for round := range 20 {
		if got, want := must(instances[round%2].Call(t.Context(), "run"))[0].I32(), int32(sites*2*(3+2+1)); got != want {
			t.Fatalf("round %d: got %d, want %d", round, got, want)
		}
	}
}
