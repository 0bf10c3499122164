package records

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

func TestValuesOfEveryType(t *testing.T) {
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		inst := m.instantiate(t, `(module
			(elem declare func $main)
			(func $all (param $a i32) (param i64) (param $"c, d" f32) (param $e f64) (param $v v128) (param funcref externref)
				(local.set $a (i32.const 0)) unreachable)
			(func $main (export "main")
				(call $all (i32.const -1) (i64.const 0x100000000) (f32.const 0.1) (f64.const -inf)
					(v128.const i32x4 1 2 3 4) (ref.func $main) (ref.null extern))))`, nil)
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "main"),
			"all(a=-1, 4294967296, c__d=0.1, e=-Inf, v=0x00000004000000030000000200000001, ref, null)", "main()")
	})
}

// Per call, these callers leave the record to a stub. The last integers do not go in registers.
func TestValuesOfCallsThatDoNotNameTheirCallee(t *testing.T) {
	const params = "(param f32 f64 v128 externref funcref i64 i32 i32 i32 i64 funcref externref)"
	const args = `(f32.const 0.5) (f64.const 1.5) (v128.const i64x2 2 0) (ref.null extern) (ref.func $all) (i64.const 0x100000000)
		(i32.const 3) (i32.const 4) (i32.const 5) (i64.const -6) (ref.func $all) (ref.null extern)`
	const want = "all(0.5, 1.5, 0x00000000000000000000000000000002, null, ref, 4294967296, 3, 4, 5, -6, ref, null)"
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		inst := m.instantiate(t, fmt.Sprintf(`(module (type $all (func %s)) (table funcref (elem $all))
			(func $all (type $all) unreachable)
			(func $table (export "table") (call_indirect (type $all) %[2]s (i32.const 0)))
			(func $ref (export "ref") (call_ref $all %[2]s (ref.func $all)))
			(func $tail (export "tail") (return_call $all %[2]s)))`, params, args), nil)
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "table"), want, "table()")
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "ref"), want, "ref()")
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "tail"), want)
	})
}

// These are more than go in registers, and than a caller can write below its stack pointer.
func TestManyArguments(t *testing.T) {
	var args, printed []string
	for i := range 40 {
		args, printed = append(args, fmt.Sprintf("(i64.const %d)", i)), append(printed, fmt.Sprint(i))
	}
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		inst := m.instantiate(t, fmt.Sprintf(`(module (func $wide (param %s) unreachable) (func $main (export "main") (call $wide %s)))`,
			strings.Repeat("i64 ", len(args)), strings.Join(args, " ")), nil)
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "main"), "wide("+strings.Join(printed, ", ")+")", "main()")
	})
}

func TestLocalsAreThoseOfTheLastSite(t *testing.T) {
	const program = `(module
		(func $site)
		(func $main (export "main") (local $x i32) (local f64)
			(local.set $x (i32.const 1)) (call $site) (local.set $x (i32.const 2)) unreachable))`
	for features, want := range map[string]string{"names,ip,locals": "main() {x=1, $1=0}", "names,trap-ip,locals": "main() {x=2, $1=0}"} {
		inBothModes(t, features, func(t *testing.T, m mode) {
			wantCalls(t, trapOf(t, pith.TrapUnreachable, m.instantiate(t, program, nil), "main"), want)
		})
	}
}

func TestImportsAreWrappedWhereTheyAreCalled(t *testing.T) {
	inBothModes(t, "names,locals", func(t *testing.T, m mode) {
		inst := m.instantiate(t, `(module
			(import "env" "check" (func $check (param i32)))
			(table funcref (elem $check))
			(func $direct (export "direct") (param i32) (local i64) (call $check (i32.const 0)) (call $check (i32.const 7)))
			(func $indirect (export "indirect") (param i32) (call $check (i32.const 0)) (call_indirect (param i32) (i32.const 7) (local.get 0))))`,
			env{"check": pith.HostFunc(func(_ *pith.Caller, n int32) (_ struct{}, err error) {
				if n != 0 {
					err = errors.New("not zero")
				}
				return struct{}{}, err
			})})
		wantCalls(t, trapOf(t, pith.TrapHostError, inst, "direct", pith.I32(3)), "env.check(7)", "direct(3) {$1=0}")
		// The arguments of the first call must not pass for those of the second.
		wantCalls(t, trapOf(t, pith.TrapHostError, inst, "indirect", pith.I32(0)), "env.check", "indirect(0)")
	})
}

func TestTailCallsAndExceptionsPopRecords(t *testing.T) {
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		inst := m.instantiate(t, `(module
			(tag $oops)
			(func $throws (param i32) (throw $oops))
			(func $passes (param i32) (call $throws (i32.const 1)))
			(func $last (param i32 i32) unreachable)
			(func $leaves (param i32) (return_call $last (i32.const 4) (local.get 0)))
			(func $main (export "main")
				(block (try_table (catch_all 0) (call $passes (i32.const 2))))
				(call $leaves (i32.const 3))))`, nil)
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "main"), "last(4, 3)", "main()")
	})
}

func TestAnImportThatThrowsIsUnwrapped(t *testing.T) {
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		m.counts = true
		thrower := m.instantiate(t, `(module (tag $oops) (func (export "throws") (param i32) (if (local.get 0) (then (throw $oops)))))`, nil)
		inst := m.instantiate(t, `(module
			(import "env" "host" (func $host (param i32)))
			(table funcref (elem $host))
			(func $main (export "main") (param i32)
				(block (try_table (catch_all 0) (call $host (i32.const 0)) (call $host (i32.const 1))))
				(call_indirect (param i32) (i32.const 2) (local.get 0))))`,
			env{"host": pith.HostFunc(func(c *pith.Caller, n int32) (_ struct{}, err error) {
				if n == 2 {
					return struct{}{}, errors.New("the last call")
				}
				_, err = thrower.Call(c.Context(), "throws", pith.I32(n))
				return struct{}{}, err
			})}, pith.WithStore(thrower.Store()))
		wantCalls(t, trapOf(t, pith.TrapHostError, inst, "main", pith.I32(0)), "env.host", "main(0)")
	})
}
