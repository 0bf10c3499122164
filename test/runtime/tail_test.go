package runtime

import (
	"errors"
	"testing"

	"github.com/pithwasm/pith"
)

// bouncing counts down by tail calls that alternate between two instances, and between a signature
// that fits in registers and one that does not. At zero it tail-calls the host.
func bouncing(t *testing.T, done *pith.Func) *pith.Instance {
	t.Helper()
	const wide = "i32 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 v128 f64"
	store := newStore(t, pith.Limits{StackBytes: 64 << 10})
	table := must(store.NewTable(pith.TableType{Elem: pith.TypeFuncRef, Min: 1}))
	back := instantiate(t, `(module
		(import "env" "table" (table 1 funcref))
		(func $back (export "back") (param `+wide+`) (result i64)
			(return_call_indirect (param i32 i64) (result i64)
				(i32.sub (local.get 0) (i32.const 1)) (i64.add (local.get 1) (local.get 10)) (i32.const 0))))`,
		env{"table": table}, pith.WithStore(store))
	return instantiate(t, `(module
		(import "env" "table" (table 1 funcref))
		(import "env" "back" (func $back (param `+wide+`) (result i64)))
		(import "env" "done" (func $done (param i64) (result i64)))
		(elem (i32.const 0) $forth)
		(func $forth (export "forth") (param $n i32) (param $sum i64) (result i64)
			(if (i32.eqz (local.get $n)) (then (return_call $done (local.get $sum))))
			(return_call $back (local.get $n) (local.get $sum)
				(i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0)
				(i64.const 3) (v128.const i64x2 1 2) (f64.const 1)))
		(func $outer (export "outer") (param i32 i64) (result i64)
			(i64.add (call $forth (local.get 0) (local.get 1)) (i64.const 0))))`,
		env{"table": table, "back": back.Func("back"), "done": done}, pith.WithStore(store))
}

func TestTailCallsBetweenInstancesTakeConstantStack(t *testing.T) {
	inst := bouncing(t, pith.HostFunc(func(_ *pith.Caller, sum int64) (int64, error) { return -sum, nil }))
	for _, name := range []string{"forth", "outer"} {
		if got := must(inst.Call(t.Context(), name, pith.I32(1_000_000), pith.I64(0)))[0].I64(); got != -3_000_000 {
			t.Errorf("%s gave %d, want -3000000", name, got)
		}
	}
}

func TestTailCallsLeaveNoFrames(t *testing.T) {
	inst := bouncing(t, pith.HostFunc(func(*pith.Caller, int64) (int64, error) { return 0, errors.New("done") }))
	wantTrap(t, invoke(t.Context(), inst, "forth", pith.I32(10), pith.I64(0)), pith.TrapHostError, "env.done")
	wantTrap(t, invoke(t.Context(), inst, "outer", pith.I32(10), pith.I64(0)), pith.TrapHostError, "env.done", "outer")
}
