package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/trace"
	"github.com/pithwasm/pith/wasi"
)

func traceOf(t *testing.T, err error) pith.Trace {
	t.Helper()
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		t.Fatalf("got %v, want a trap", err)
	}
	return trap.Trace()
}

func TestARefusalIsTheCauseOfWhatFollows(t *testing.T) {
	const (
		refused = `(drop (memory.grow (i32.const 9)))`
		memory  = "memory needs 655360 bytes, and Limits.MemoryBytes is 262144"
	)
	for code, want := range map[string]string{
		refused + `unreachable`:                                        memory,
		refused + `(drop (i32.load (i32.const -1)))`:                   memory,
		refused + `(throw 0)`:                                          memory,
		refused + `(call $exit (i32.const 1))`:                         memory,
		refused + `(call $fail)`:                                       memory,
		refused + `(drop (memory.grow (i32.const 0))) unreachable`:     memory,
		refused + `(call $back (i32.const 0)) unreachable`:             memory,
		refused + `(call $back (i32.const 2))`:                         memory,
		`(call $back (i32.const 1)) unreachable`:                       memory,
		`(drop (memory.grow (i32.const 100))) unreachable`:             "a memory needs 6619136 bytes, and its maximum is 1310720",
		`(drop (table.grow (ref.null func) (i32.const 11))) (throw 0)`: "tables need 12 elements, and Limits.TableElements is 10",
		`(drop (array.new_default $bytes (i32.const 9_000_000)))`:      "and Limits.HeapBytes is 4194304",

		`unreachable`: "",
		refused + `(drop (memory.grow (i32.const 1))) unreachable`: "",
		refused + `(call $exit (i32.const 0))`:                     "",
		refused + `(call $back (i32.const 3))`:                     "",
		refused + `(call $cancel) (loop (br 0))`:                   "",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		inst := instantiate(t, `(module
			(import "env" "exit" (func $exit (param i32))) (import "env" "back" (func $back (param i32)))
			(import "env" "fail" (func $fail)) (import "env" "cancel" (func $cancel))
			(type $bytes (array i8)) (memory 1 20) (table 1 funcref) (tag)
			(func (export "0")) (func (export "1") `+refused+`) (func (export "2") unreachable) (func (export "3") (call $exit (i32.const 0)))
			(func (export "run") `+code+`))`, env{
			"exit": pith.HostFunc(func(_ *pith.Caller, code uint32) (none, error) { return none{}, &wasi.ExitError{Code: code} }),
			"back": pith.HostFunc(func(c *pith.Caller, n int32) (none, error) {
				return none{}, invoke(c.Context(), c.Instance(), string('0'+n))
			}),
			"fail":   action(func(*pith.Caller) error { return fs.ErrInvalid }),
			"cancel": action(func(*pith.Caller) error { cancel(); return nil }),
		}, pith.WithLimits(pith.Limits{MemoryBytes: 4 << 16, TableElements: 10, HeapBytes: 4 << 20}))
		err := invoke(ctx, inst, "run")
		var decoded pith.Trap
		if err := json.Unmarshal(must(json.Marshal(err)), &decoded); err != nil {
			t.Fatal(err)
		}
		for _, err := range []error{err, &decoded} {
			if limited := want != ""; errors.Is(err, pith.ErrLimit) != limited || strings.Contains(err.Error(), "limit exceeded") != limited || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v\nwant %q", code, err, want)
			}
		}
	}
}

func TestARefusalEndsWithItsCall(t *testing.T) {
	inst := instantiate(t, `(module (memory 1 1) (func (export "grow") (drop (memory.grow (i32.const 1)))) (func (export "crash") unreachable))`, nil)
	bound := must(pith.Bind[none, none](inst.Func("grow")))
	for range 3 {
		must(bound(t.Context(), none{}))
		if err := invoke(t.Context(), inst, "crash"); errors.Is(err, pith.ErrLimit) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAMemoryFaultHasItsAddress(t *testing.T) {
	for code, want := range map[string]*trace.Fault{
		`(drop (i32.load (i32.const 0x10000000)))`:                                         {Address: 0x10000000, MemoryBytes: 0x10000},
		`(drop (memory.grow (i32.const 1))) (i64.store (i32.const 0x1fffc) (i64.const 1))`: {Address: 0x20000, MemoryBytes: 0x20000},
		`(drop (i32.load offset=32 (i32.const -16)))`:                                      {Address: 0x1_0000_0010, MemoryBytes: 0x10000},
		`(drop (i32.load $wide (i64.const 0x2_0000_0000)))`:                                {Address: 0x2_0000_0000, MemoryBytes: 0x30000},
		// These are checked, and do not fault.
		`(memory.fill (i32.const 1) (i32.const 0) (i32.const 0x10000))`: nil,
		`(drop (i32.load $wide (i64.const -1)))`:                        nil,
	} {
		inst := instantiate(t, `(module (memory 1) (memory $wide i64 3)
			(func (export "first") (drop (i32.load (i32.const 0x777777)))) (func (export "run") `+code+`))`, nil)
		wantTrap(t, invoke(t.Context(), inst, "first"), pith.TrapMemoryBounds)
		got := traceOf(t, invoke(t.Context(), inst, "run"))
		if got.Message != "out of bounds memory access" || (got.Fault == nil) != (want == nil) || want != nil && *got.Fault != *want {
			t.Errorf("%s gives\n%v\nwant %+v", code, got, want)
		}
	}
}

func TestAnOverflowOfTheStackInLinearMemoryIsCalledThat(t *testing.T) {
	const (
		push    = `(global.set $sp (i32.sub (global.get $sp) (i32.const 48)))`
		recurse = `(call $run)`
	)
	for code, overflows := range map[string]bool{
		push + `(i32.store offset=8 (global.get $sp) (i32.const 1))` + recurse:          true,
		push + `(i32.store offset=44 (global.get $sp) (i32.const 1))` + recurse:         true,
		push + `(memory.fill (global.get $sp) (i32.const 0) (i32.const 100))` + recurse: true,
		// A leaf need not move the pointer.
		push + `(i32.store (i32.sub (global.get $sp) (i32.const 96)) (i32.const 1))` + recurse: true,

		push + `(i32.store (i32.const -16) (i32.const 1))`:                                 false,
		`(global.set $sp (i32.const -4096)) (i32.store (i32.const 0x10000) (i32.const 1))`: false,
		`(global.set $sp (i32.const -1)) (i32.store (global.get $sp) (i32.const 1))`:       false,
		`(global.set $sp (i32.const 0x20000)) (i32.store (global.get $sp) (i32.const 1))`:  false,
	} {
		inst := instantiate(t, `(module (memory 1) (global $sp (mut i32) (i32.const 8192)) (func $run (export "run") `+code+`))`, nil)
		err := invoke(t.Context(), inst, "run")
		message := wantTrap(t, err, pith.TrapMemoryBounds).Message()
		if (message == "stack overflow in linear memory") != overflows || strings.Contains(err.Error(), "out of bounds") == overflows {
			t.Errorf("%s gives %v", code, err)
		}
		var decoded pith.Trap
		if jsonErr := json.Unmarshal(must(json.Marshal(err)), &decoded); jsonErr != nil || decoded.Kind != pith.TrapMemoryBounds || decoded.Err != nil || decoded.Error() != err.Error() {
			t.Errorf("%s comes back from JSON as %v, %v", code, &decoded, jsonErr)
		}
	}
}
