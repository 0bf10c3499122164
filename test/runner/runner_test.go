package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/runner"
	"github.com/pithwasm/pith/test/wast"
)

// Each line says what should become of it, so that a runner that passed everything would fail here.
const script = `(module $m (memory (export "mem") 1) (global (export "g") i64 (i64.const 7)) (func (export "trap") unreachable) (func (export "f") (param f32) (result f32) local.get 0) (func (export "r") (param externref) (result externref) local.get 0)) ;; passes
(assert_return (invoke "f" (f32.const 1.5)) (f32.const 0x1.8)) ;; passes
(assert_return (invoke "f" (f32.const 0)) (f32.const -0)) ;; fails
(assert_return (invoke "f" (f32.const 0)) (i32.const 0)) ;; fails
(assert_return (invoke "f" (f32.const 0))) ;; fails
(assert_return (invoke "f" (f32.const -nan)) (f32.const nan:canonical)) ;; passes
(assert_return (invoke "f" (f32.const nan:0x400001)) (f32.const nan:canonical)) ;; fails
(assert_return (invoke "f" (f32.const 2)) (either (f32.const 1) (f32.const 2))) ;; passes
(assert_return (invoke "r" (ref.extern 1)) (ref.extern 1)) ;; passes
(assert_return (invoke "r" (ref.extern 1)) (ref.extern 2)) ;; fails
(assert_return (invoke "r" (ref.extern 1)) (ref.null extern)) ;; fails
(assert_return (get "g") (i64.const 7)) ;; passes
(assert_return (invoke "trap")) ;; fails
(invoke "trap") ;; fails
(assert_trap (invoke "trap") "unreachable") ;; passes
(assert_trap (invoke "trap") "integer overflow") ;; fails
(assert_trap (invoke "f" (f32.const 0)) "unreachable") ;; fails
(assert_exhaustion (invoke "trap") "call stack exhausted") ;; fails
(assert_exception (invoke "trap")) ;; fails
(module (tag) (type (struct)) (func (export "throw") throw 0) (func (export "new") (result anyref) struct.new 0) (func (export "a") (param anyref) (result anyref) local.get 0)) ;; passes
(assert_exception (invoke "throw")) ;; passes
(assert_trap (invoke "throw") "unreachable") ;; fails
(assert_return (invoke "new") (ref.struct)) ;; passes
(assert_return (invoke "new") (ref.array)) ;; fails
(assert_return (invoke "a" (ref.host 1)) (ref.eq)) ;; fails
(assert_return (invoke "a" (ref.null none)) (ref.null any)) ;; passes
(assert_return (invoke "a" (ref.null any)) (ref.null func)) ;; fails
(assert_trap (module (func unreachable) (start 0)) "unreachable") ;; passes
(assert_trap (module) "unreachable") ;; fails
(assert_unlinkable (module (import "no" "such" (func))) "unknown import") ;; passes
(assert_unlinkable (module (import "spectest" "print" (func))) "unknown import") ;; fails
(assert_invalid (module (func drop)) "type mismatch") ;; passes
(assert_invalid (module (func)) "type mismatch") ;; fails
(assert_invalid (module (memory 1 1 shared)) "type mismatch") ;; fails
(assert_malformed (module quote "(") "unexpected end") ;; text
(module $broken (func (export "f") drop)) ;; fails
(register "broken")
(module (import "broken" "f" (func))) ;; follows a failure
(assert_return (get $m "g") (i64.const 7)) ;; passes
(register "m" $m)
(module (import "m" "mem" (memory 1)) (func drop)) ;; fails
(assert_return (get $m "g") (i64.const 7)) ;; follows a failure
(module (func drop) (func (export "f"))) ;; fails
(invoke "f") ;; follows a failure
`

func TestOutcomes(t *testing.T) {
	testenv.NeedRuntime(t)
	commands, err := wast.Parse(script)
	if err != nil {
		t.Fatal(err)
	}
	lines := func(outcome string) (numbers []int) {
		for i, line := range strings.Split(script, "\n") {
			if strings.HasSuffix(line, ";; "+outcome) {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	want := runner.Counts{
		Passed: len(lines("passes")), Failed: len(lines("fails")) + len(lines("follows a failure")), TextSyntax: len(lines("text")),
	}
	for _, options := range []runner.Options{{}, {SaveDir: t.TempDir()}} {
		got, failures, err := runner.Run(t.Context(), commands, options)
		if err != nil {
			t.Fatal(err)
		}
		var failed []int
		for _, f := range failures {
			failed = append(failed, f.Line)
		}
		if got.String() != want.String() || !slices.Equal(failed, lines("fails")) {
			t.Errorf("got %v, want %v\nfailures: %v\nwant them on lines %v", got, want, failures, lines("fails"))
		}
	}
}
