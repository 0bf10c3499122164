package fuel

import (
	"fmt"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// In each program, "f" takes a number of turns, calls $note as it goes, and starts by resetting what that keeps.
var programs = map[string]string{
	"tail calls": `
		(table funcref (elem $odd))
		(func $even (param i32) (call $note) (if (local.get 0) (then (return_call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))))
		(func $odd (param i32) (br_if 0 (i32.eqz (local.get 0))) (return_call $even (i32.sub (local.get 0) (i32.const 1))))
		(func $run (param i32) (return_call $even (local.get 0)))`,
	"exceptions": `
		(tag $a (param i32)) (tag $b)
		(func $throw (param i32) (call $note) (if (i32.and (local.get 0) (i32.const 1)) (then (throw $a (local.get 0)))) (throw $b))
		(func $again (param i32) (block (result exnref) (try_table (catch_all_ref 0) (call $throw (local.get 0))) (return)) (call $note) (throw_ref))
		(func $run (param i32)
			(loop $turn
				(br_if 1 (i32.eqz (local.get 0)))
				(local.set 0 (i32.sub (local.get 0) (i32.const 1)))
				(block (result i32) (try_table (catch $a 0) (catch $b $turn) (call $again (local.get 0))) (unreachable))
				(drop) (call $host) (br $turn)))`,
	"legacy exceptions": `
		(tag $a) (tag $b)
		(func $throw (param i32) (if (i32.and (local.get 0) (i32.const 1)) (then (throw $a))) (if (i32.and (local.get 0) (i32.const 2)) (then (throw $b))))
		(func $run (param i32)
			(loop
				try
					try
						try (call $throw (local.get 0)) (call $note) delegate 0
					catch $a (call $note) (rethrow 0) end
					(drop (local.get 0))
				catch $b (call $host) catch_all (drop (i32.const 1)) end
				(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`,
	"generator": `
		(type $v (func)) (type $k (cont $v)) (tag $yield) (tag $stop) (elem declare func $produce)
		(func $produce (block (try_table (catch $stop 0) (loop (call $note) (suspend $yield) (br 0)))) (call $host))
		(func $run (param i32) (local $k (ref $k))
			(local.set $k (cont.new $k (ref.func $produce)))
			(loop
				(local.set $k (block (result (ref $k)) (resume $k (on $yield 0) (local.get $k)) (unreachable)))
				(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
			(resume_throw $k $stop (local.get $k)))`,
	"switches": `
		(rec (type $p (func (param i32 (ref null $kp)))) (type $kp (cont $p))) (tag $swap) (elem declare func $player)
		(func $player (type $p)
			(loop
				(br_if 1 (i32.eqz (local.get 0)))
				(call $note)
				(switch $kp $swap (i32.sub (local.get 0) (i32.const 1)) (local.get 1))
				(local.set 1) (local.set 0) (br 0)))
		(func $run (param i32) (resume $kp (on $swap switch) (local.get 0) (cont.new $kp (ref.func $player)) (cont.new $kp (ref.func $player))))`,
	"a stack that grows": `
		(type $v (func (param i32))) (type $k (cont $v)) (elem declare func $down)
		(func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))) (call $note))))
		(func $run (param i32) (resume $k (i32.and (local.get 0) (i32.const 0x3fff)) (cont.new $k (ref.func $down))))`,
	"dispatch": `
		(func $run (param i32) (local $at i32)
			(loop $top
				(block $done (block $second (block $first (br_table $first $second $done (local.get $at)))
					(call $note) (local.set $at (i32.const 1)) (br $top))
					(if (local.tee 0 (i32.sub (local.get 0) (i32.const 1))) (then (local.set $at (i32.const 0)) (br $top)))
					(local.set $at (i32.const 2)) (br $top))))`,
	"objects": `
		(type $node (struct (field (ref null $node))))
		(func $run (param i32) (local $list (ref null $node))
			(loop
				(local.set $list (struct.new $node (struct.new $node (local.get $list))))
				(drop (block (result anyref) (drop (br_on_cast 0 anyref (ref $node) (local.get $list))) (unreachable)))
				(block (drop (br_on_null 0 (local.get $list))) (call $note))
				(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`,
}

func program(fields string) []byte {
	return assemble(`(module (import "env" "host" (func $host)) (global $notes (export "notes") (mut i32) (i32.const 0))
		(func $note (global.set $notes (i32.add (global.get $notes) (i32.const 1))))
		(func $f (export "f") (param i32) (global.set $notes (i32.const 0)) (call $run (local.get 0)))` + fields + `)`)
}

var idleHost = setup.Env{"host": action(func(*pith.Caller) error { return nil })}

func countOf(t *testing.T, module []byte, turns int32) uint64 {
	t.Helper()
	inst := kind{}.instantiate(t, must(Counted(module)), idleHost)
	must(inst.Call(t.Context(), "f", pith.I32(turns)))
	return uint64(must(inst.Global(Spent).Get()).I64())
}

// The turns take several slices of fuel, so the code must keep its registers across polls.
func TestLongRunsCostWhatTheyCountThemselves(t *testing.T) {
	testenv.Slow(t)
	const turns = 75_000
	for name, fields := range programs {
		t.Run(name, func(t *testing.T) {
			module := program(fields)
			want := countOf(t, module, turns)
			inEachKind(t, func(t *testing.T, k kind) {
				wantCost(t, k.instantiate(t, module, idleHost), want, "f", pith.I32(turns))
			})
		})
	}
}

// One store is run out of fuel at every amount in turn, and then still works.
func TestEveryAmountEndsAlikeInEveryKind(t *testing.T) {
	const turns = 5
	for name, fields := range programs {
		t.Run(name, func(t *testing.T) {
			module, want := program(fields), map[uint64]string{}
			needed := countOf(t, module, turns)
			inEachKind(t, func(t *testing.T, k kind) {
				var seen []uint64
				inst := k.instantiate(t, module, setup.Env{"host": action(func(c *pith.Caller) error {
					seen = append(seen, must(c.Instance().Store().Fuel()))
					return nil
				})})
				for fuel := range needed + 1 {
					seen = nil
					used, err := spend(t, inst, fuel, "f", pith.I32(turns))
					if used != fuel || (trapKind(err) == pith.TrapOutOfFuel) != (fuel < needed) {
						t.Fatalf("used %d of %d with error %v, and needs %d", used, fuel, err, needed)
					}
					got := fmt.Sprint(ending(err), ", notes ", must(inst.Global("notes").Get()), ", the host saw ", seen)
					if first, ok := want[fuel]; ok && got != first {
						t.Fatalf("with %d: %s\nin the first kind: %s", fuel, got, first)
					}
					want[fuel] = got
				}
			})
		})
	}
}

func TestWhereFuelRunsOut(t *testing.T) {
	module := assemble(`(module (import "env" "host" (func $host))
		(func $inner (loop (br 0)))
		(func $outer (export "spin") (call $inner))
		(func $leaks (export "leak") (drop (i32.const 1)) (call $host)))`)
	inEachKind(t, func(t *testing.T, k kind) {
		inst := k.instantiate(t, module, setup.Env{"host": action(func(*pith.Caller) error {
			t.Error("the host was called on credit")
			return nil
		})})
		for _, c := range []struct {
			name string
			fuel uint64
			want string
		}{
			{"spin", 0, "out of fuel outer@0x40"},
			{"spin", 3_000_000, "out of fuel inner@0x38 outer@0x40"},
			{"leak", 2, "out of fuel leaks@0x48"},
		} {
			if _, err := spend(t, inst, c.fuel, c.name); ending(err) != c.want {
				t.Errorf("%s with %d: got %s, want %s", c.name, c.fuel, ending(err), c.want)
			}
		}
	})
}

// Guarded code has the count in a register when it faults.
func TestATrapPaysForAllThatRan(t *testing.T) {
	const loop, loopCost = `(loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))`, 1 + 300*5
	for failure, cost := range map[string]uint64{
		`(unreachable)`:                                              0,
		`(drop (i32.load (i32.const -1)))`:                           2,
		`(drop (i32.div_u (i32.const 1) (local.get 0)))`:             3,
		`(call_indirect (i32.const 1))`:                              2,
		`(call_ref $v (ref.null $v))`:                                2,
		`(resume $k (ref.null $k))`:                                  2,
		`(call $throw)`:                                              3,
		`(table.fill (i32.const 400) (ref.null func) (i32.const 1))`: 5,
		`(memory.fill (i32.const -1) (i32.const 0) (i32.const 200))`: 204,
	} {
		t.Run(failure, func(t *testing.T) {
			inEachKind(t, func(t *testing.T, k kind) {
				used, err := spend(t, k.instantiate(t, withBody(loop+failure), nil), ample, "f", pith.I32(300))
				if used != loopCost+cost || trapKind(err) == 0 {
					t.Errorf("used %d with error %v, want %d and a trap", used, err, loopCost+cost)
				}
			})
		})
	}
}
