package runtime

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/vm"
)

// puppet does what the host tells it, one move at a time. Every $step holds an object, and checks
// after each move that it is intact.
const puppet = `(module
  (type $f (func)) (type $k (cont $f)) (type $box (struct (field i32)))
  (import "env" "next" (func $next (result i32)))
  (import "env" "callback" (func $callback))
  (import "env" "foreign" (func $foreign (param funcref)))
  (tag $a) (tag $b) (tag $e)
  (table $saved 0 (ref null $k))
  (global $count (mut i32) (i32.const 0))
  (global $serial (mut i32) (i32.const 0))
  (func $save (param (ref $k))
    (drop (table.grow $saved (ref.null $k) (i32.const 1)))
    (table.set $saved (global.get $count) (local.get 0))
    (global.set $count (i32.add (global.get $count) (i32.const 1))))
  (func $take (result (ref null $k))
    (global.set $count (i32.sub (global.get $count) (i32.const 1)))
    (table.get $saved (global.get $count))
    (table.set $saved (global.get $count) (ref.null $k)))
  (func $under_a (param (ref null $k))
    (call $save (block $h (result (ref $k)) (resume $k (on $a $h) (local.get 0)) (return))))
  (func $under_b (param (ref null $k))
    (call $save (block $h (result (ref $k)) (resume $k (on $b $h) (local.get 0)) (return))))
  (func $cancel (resume_throw $k $e (call $take)))
  (func $catcher (block $h (try_table (catch $e $h) (call $step))))
  (func $tail (return_call $foreign (ref.func $step)))
  (func $step (export "step") (local $id i32) (local $box (ref $box)) (local $half f64)
    (global.set $serial (local.tee $id (i32.add (global.get $serial) (i32.const 1))))
    (local.set $box (struct.new $box (local.get $id)))
    (local.set $half (f64.convert_i32_u (local.get $id)))
    (loop $go
      (if (i32.ne (struct.get $box 0 (local.get $box)) (local.get $id)) (then (unreachable)))
      (if (f64.ne (local.get $half) (f64.convert_i32_u (local.get $id))) (then (unreachable)))
      (block (block (block (block (block (block (block (block (block (block (block (block (block (block (block
        (br_table 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 (call $next)))
        (return))
        (call $step) (br $go))
        (call $under_a (cont.new $k (ref.func $step))) (br $go))
        (call $under_b (cont.new $k (ref.func $step))) (br $go))
        (suspend $a) (br $go))
        (suspend $b) (br $go))
        (call $under_a (call $take)) (br $go))
        (call $under_b (call $take)) (br $go))
        (call $catcher) (br $go))
        (throw $e))
        (call $cancel) (br $go))
        (drop (call $take)) (br $go))
        (call $callback) (br $go))
        (call $foreign (ref.func $step)) (br $go))
      (call $tail) (br $go))))`

// foreignCaller is built without stack switching, so it checks no limit.
const foreignCaller = `(module (table 1 funcref)
  (func $foreign (export "foreign") (param funcref)
    (table.set (i32.const 0) (local.get 0))
    (call_indirect (i32.const 0))))`

type move int32

// The moves, in the order of puppet's branch table.
const (
	moveReturn move = iota
	moveCall
	moveStartA
	moveStartB
	moveSuspendA
	moveSuspendB
	moveResumeA
	moveResumeB
	moveTry
	moveThrow
	moveCancel
	moveDrop
	moveCallback
	moveForeign
	moveTail
	numMoves
)

const (
	boundary = "(fiber)"
	callback = "env.callback"
)

// chainModel has the names that puppet's stack and its saved continuations should have, outermost first.
type chainModel struct {
	stack []string
	saved [][]string
}

// apply makes a move, unless it would trap or end the call.
func (m *chainModel) apply(mv move) bool {
	stack, saved := slices.Clone(m.stack), m.saved
	under := [...]string{"under_a", "under_b"}[mv%2]
	if mv == moveCancel {
		under = "cancel"
	}
	if mv == moveResumeA || mv == moveResumeB || mv == moveCancel || mv == moveDrop {
		if len(saved) == 0 {
			return false
		}
		if mv != moveDrop {
			stack = slices.Concat(stack, []string{under, boundary}, saved[len(saved)-1])
		}
		saved = saved[:len(saved)-1]
	}
	at := len(stack)
	switch mv {
	case moveReturn:
		at = innermost(stack[:at-1], "step") + 1
	case moveSuspendA, moveSuspendB:
		at = innermost(stack, under)
	case moveThrow, moveCancel:
		at = innermost(stack, "catcher")
	}
	if at <= 0 || mv != moveReturn && slices.Contains(stack[at:], callback) {
		return false
	}
	if mv == moveSuspendA || mv == moveSuspendB {
		saved = append(saved, slices.Clone(stack[at+2:]))
	}
	m.saved, m.stack = saved, append(stack[:at], [numMoves][]string{
		moveCall: {"step"}, moveStartA: {under, boundary, "step"}, moveStartB: {under, boundary, "step"}, moveTry: {"catcher", "step"},
		moveCallback: {callback, "step"}, moveForeign: {"foreign", "step"}, moveTail: {"foreign", "step"},
	}[mv]...)
	return true
}

func innermost(stack []string, name string) int {
	for i, n := range slices.Backward(stack) {
		if n == name {
			return i
		}
	}
	return -1
}

// play makes the moves, compares the trace and the raw chain with the model before each, and then
// returns from all frames. Unless lenient is set, every move must be possible.
func play(t *testing.T, moves []move, lenient bool) {
	t.Helper()
	testenv.NeedRuntime(t)
	foreign := mapImage(t, foreignCaller, nil)
	for name, options := range map[string]*pith.CompileOptions{
		"native":       {Verify: true},
		"per-function": {CallStackFeatures: []string{"func-idx", "ip", "bounds-checks"}},
		"per-call":     {Frames: "per-call", CallStackFeatures: []string{"all", "locals"}},
	} {
		img := mapImage(t, puppet, options)
		for _, stress := range []bool{false, true} {
			if err := playOn(t, img, foreign, moves, lenient, stress); err != nil {
				t.Fatalf("%s frames, stress %v: %v", name, stress, err)
			}
		}
	}
}

func playOn(t *testing.T, img, foreign *mappedImage, moves []move, lenient, stress bool) error {
	store, model := newStore(t, pith.Limits{}), chainModel{stack: []string{"step"}}
	if stress {
		(*vm.Store)(store).Stress()
	}
	var inst *pith.Instance
	next := func(c *pith.Caller, _ none) (int32, error) {
		got := names(c.Stack())[1:]
		if slices.Reverse(got); !slices.Equal(got, model.stack) {
			return 0, fmt.Errorf("%d moves from the end, the stack is %q, want %q", len(moves), got, model.stack)
		}
		// The raw chain goes on into Go where this call from Go began.
		if hasRawChain {
			raw, err := rawChain(store, img, foreign)
			if want := model.stack[innermost(model.stack, callback)+1:]; err != nil || !slices.Equal(raw, want) {
				return 0, fmt.Errorf("%d moves from the end, the raw chain is %q (%w), want %q", len(moves), raw, err, want)
			}
		}
		for len(moves) > 0 {
			mv := moves[0]
			if moves = moves[1:]; model.apply(mv) {
				return int32(mv), nil
			} else if !lenient {
				return 0, fmt.Errorf("move %d is impossible in %q", mv, model.stack)
			}
		}
		model.apply(moveReturn)
		return int32(moveReturn), nil
	}
	inst = must(img.Instantiate(t.Context(), env{
		"next":     pith.HostFunc(next),
		"callback": action(func(*pith.Caller) error { return invoke(t.Context(), inst, "step") }),
		"foreign":  must(foreign.Instantiate(t.Context(), nil, pith.WithStore(store))).Func("foreign"),
	}.Imports(), pith.WithStore(store)))
	return invoke(t.Context(), inst, "step")
}

// These are the cases that OCaml's frame-pointer tests have.
func TestFiberChains(t *testing.T) {
	grow := slices.Repeat([]move{moveCall}, 60)
	for name, moves := range map[string][]move{
		"through calls to the host":           {moveStartA, moveCallback, moveCall, moveReturn, moveReturn},
		"in a fiber and in its handler":       {moveStartA, moveCall, moveSuspendA, moveResumeA},
		"after a resume from somewhere else":  {moveStartA, moveSuspendA, moveCall, moveStartB, moveResumeB},
		"in exception handlers":               {moveTry, moveStartA, moveTry, moveStartB, moveThrow, moveThrow},
		"after a throw into a continuation":   {moveStartA, moveTry, moveStartB, moveSuspendA, moveCancel},
		"when a continuation spans two":       {moveStartA, moveStartB, moveSuspendA, moveCall, moveResumeA, moveSuspendB, moveResumeB},
		"when a fiber grows in a callback":    slices.Concat([]move{moveStartA, moveCallback, moveStartB}, grow),
		"when the parent grows meanwhile":     slices.Concat([]move{moveStartA, moveStartB, moveSuspendB}, grow, []move{moveResumeB, moveSuspendA, moveResumeA}),
		"when it grows beneath foreign code":  slices.Concat([]move{moveStartA, moveForeign}, grow, []move{moveSuspendA, moveResumeA}),
		"after a tail call into foreign code": {moveStartA, moveTail, moveSuspendA, moveResumeB},
	} {
		t.Run(name, func(t *testing.T) { play(t, moves, false) })
	}
}

func TestFiberChainsAtRandom(t *testing.T) {
	testenv.Slow(t)
	for seed := range uint64(8) {
		r, moves := rand.New(rand.NewPCG(seed, 0)), make([]move, 200)
		for i := range moves {
			// Half the runs stay in one call from Go and on small stacks.
			moves[i] = move(r.IntN(int([...]move{numMoves, moveCallback}[seed%2])))
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { play(t, moves, true) })
	}
}
