package component_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func compile(t testing.TB, text string, opts *pith.CompileOptions) *component.Component {
	t.Helper()
	testenv.NeedRuntime(t)
	c, err := component.Compile(t.Context(), must(wat.Assemble(text)), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func instantiate(t testing.TB, c *component.Component, imports *component.Imports, options ...pith.InstanceOption) *component.Instance {
	t.Helper()
	inst, err := c.Instantiate(t.Context(), imports, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { inst.Close() })
	return inst
}

func wantError(t *testing.T, err, kind error, pattern string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Errorf("got %v, want %q that matches %v", err, pattern, kind)
	}
}

// echo returns its string, from a heap that post-return empties. The function lie returns any address and length.
const echo = `(component
  (core module $main
    (memory (export "memory") 1)
    (global $next (mut i32) (i32.const 16))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.get $next) (global.set $next (i32.add (global.get $next) (local.get 3))))
    (func (export "echo") (param i32 i32) (result i32)
      (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1)) (i32.const 0))
    (func (export "nest") (result i32) (local $at i32)
      (loop (i64.store (local.get $at) (i64.const 0x1000_0000_0000)) (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 65536))))
      (i32.const 0))
    (func (export "spin") (loop (br 0)))
    (func (export "free") (param i32) (global.set $next (i32.const 16))))
  (core instance $main (instantiate $main))
  (alias core export $main "memory" (core memory $memory))
  (func (export "echo") (param "text" string) (result string)
    (canon lift (core func $main "echo") (memory $memory) (realloc (core func $main "realloc")) (post-return (core func $main "free"))))
  (func (export "lie") (param "address" u32) (param "length" u32) (result (list u16)) (canon lift (core func $main "echo") (memory $memory)))
  (func (export "nest") (result (list (list (list string)))) (canon lift (core func $main "nest") (memory $memory)))
  (func (export "spin") (canon lift (core func $main "spin"))))`

func callEcho(ctx context.Context, f *component.Func, text string) (result string, err error) {
	err = f.CallTyped(ctx, func(args component.Out) { args.Field(0).SetText(text) }, func(in component.In) { result = in.Text() })
	return result, err
}

func BenchmarkTypedCall(b *testing.B) {
	f := instantiate(b, compile(b, echo, nil), nil).Func("echo")
	for b.Loop() {
		if _, err := callEcho(context.Background(), f, "hello, world"); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkInstantiate(b *testing.B) {
	c := compile(b, echo, nil)
	for b.Loop() {
		must(c.Instantiate(context.Background(), nil)).Close()
	}
}

func TestATypedCallAllocatesOnlyItsResult(t *testing.T) {
	f := instantiate(t, compile(t, echo, nil), nil).Func("echo")
	if n := testing.AllocsPerRun(10_000, func() { must(callEcho(context.Background(), f, "hello, world")) }); n != 1 {
		t.Errorf("a call allocates %v times", n)
	}
}

func TestTheHostsMistakesSpoilNothing(t *testing.T) {
	inst := instantiate(t, compile(t, echo, nil), nil)
	for pattern, args := range map[string][]component.Value{
		"takes 1 arguments, not 0":                     {},
		"argument text of echo: got the int 7, want s": {7},
		"not valid UTF-8":                              {"\xff"},
	} {
		_, err := inst.Call(t.Context(), "echo", args...)
		wantError(t, err, nil, pattern)
	}
	_, err := inst.Call(t.Context(), "lie", -1, 0)
	wantError(t, err, nil, "got the int -1, want u32")
	_, err = callEcho(t.Context(), inst.Func("echo"), "\xff")
	wantError(t, err, nil, "not valid UTF-8")
	_, err = callEcho(t.Context(), inst.Func("lie"), "text")
	wantError(t, err, nil, "used SetText on a value of type u32")
	_, err = callEcho(t.Context(), inst.Func("missing"), "text")
	wantError(t, err, nil, "no such function")
	if got, err := inst.Call(t.Context(), "echo", "still here"); got != "still here" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAGuestThatLiesTrapsAndIsSpent(t *testing.T) {
	c := compile(t, echo, nil)
	for pattern, args := range map[string][]component.Value{
		"unaligned pointer: 0x1 ":                {1, 1},
		"out of bounds: 4 bytes at 0xfffe":       {0xfffe, 2},
		"out of bounds: 2 bytes at 0xfffffffe":   {uint32(0xfffffffe), 1},
		"out of bounds: 0 bytes at 0x10002":      {0x10002, 0},
		"out of bounds: it may have less than 2": {0, uint32(1 << 31)},
	} {
		inst := instantiate(t, c, nil)
		_, err := inst.Call(t.Context(), "lie", args...)
		wantError(t, err, component.ErrABI, pattern)
		if !errors.As(err, new(*pith.Trap)) {
			t.Errorf("%v is no trap", err)
		}
		_, err = inst.Call(t.Context(), "echo", "")
		wantError(t, err, pith.ErrSpent, "earlier call")
	}
}

func TestListsThatShareTheirBytesCannotFillTheHost(t *testing.T) {
	inst := instantiate(t, compile(t, echo, nil), nil, component.WithLimits(component.Limits{ValueBytes: 1 << 20}))
	_, err := inst.Call(t.Context(), "nest")
	wantError(t, err, pith.ErrLimit, "more than 1048576 bytes in the host")
}

// counters has a resource of the host's and one of its own.
const counters = `(component
  (import "example:host/files@1.4.2" (instance $files
    (export "file" (type $file (sub resource)))
    (export "open" (func (result (own $file))))))
  (alias export $files "file" (type $file))
  (core module $state
    (global $dropped (mut i32) (i32.const 0))
    (func (export "drop") (param i32) (global.set $dropped (i32.add (global.get $dropped) (local.get 0))))
    (func (export "dropped") (result i32) (global.get $dropped)))
  (core instance $state (instantiate $state))
  (type $own (resource (rep i32) (dtor (core func $state "drop"))))
  (export $counter "counter" (type $own))
  (core func $open (canon lower (func $files "open")))
  (core func $close (canon resource.drop $file))
  (core func $new (canon resource.new $own))
  (core module $main
    (import "" "open" (func $open (result i32))) (import "" "close" (func $close (param i32))) (import "" "new" (func $new (param i32) (result i32)))
    (func (export "open") (param i32) (loop (drop (call $open)) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func (export "close") (param i32) (call $close (local.get 0)))
    (func (export "new") (param i32) (result i32) (call $new (local.get 0)))
    (memory (export "memory") 1)
    (func (export "twice") (param i32) (result i32) (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 0)) (i32.const 0))
    (func (export "same") (param i32) (result i32) (local.get 0)))
  (core instance $main (instantiate $main (with "" (instance (export "open" (func $open)) (export "close" (func $close)) (export "new" (func $new))))))
  (func (export "open") (param "count" u32) (canon lift (core func $main "open")))
  (func (export "close") (param "handle" u32) (canon lift (core func $main "close")))
  (func (export "twice") (param "handle" u32) (result (tuple (own $file) (own $file))) (canon lift (core func $main "twice") (memory (core memory $main "memory"))))
  (func (export "keep") (param "file" (borrow $file)) (result u32) (canon lift (core func $main "same")))
  (func (export "new") (param "value" u32) (result (own $counter)) (canon lift (core func $main "new")))
  (func (export "read") (param "c" (borrow $counter)) (result u32) (canon lift (core func $main "same")))
  (func (export "take") (param "c" (own $counter)) (result u32) (canon lift (core func $main "same")))
  (func (export "dropped") (result u32) (canon lift (core func $state "dropped"))))`

// files numbers what it opens from 1, and lists what is dropped.
func files(dropped *[]component.Value) *component.Imports {
	imports, opened := new(component.Imports), 0
	imports.DefineResource("example:host/files@1.0.0#file", func(v component.Value) { *dropped = append(*dropped, v) })
	imports.Define("example:host/files@1.0.0#open", func(*pith.Caller, []component.Value) (component.Value, error) {
		opened++
		return opened, nil
	})
	return imports
}

func TestTheHostsResourcesAreDroppedOnce(t *testing.T) {
	var dropped []component.Value
	inst := instantiate(t, compile(t, counters, nil), files(&dropped), component.WithLimits(component.Limits{Handles: 4}))
	must(inst.Call(t.Context(), "open", 3))
	must(inst.Call(t.Context(), "close", 2))
	_, err := inst.Call(t.Context(), "open", 3)
	wantError(t, err, pith.ErrLimit, "too many handles: the limit is 4")
	inst.Close()
	inst.Close()
	if got := fmt.Sprint(dropped); got != "[2 6 5 3 4 1]" {
		t.Errorf("dropped %s", got)
	}
}

func TestWhatTheHostHasTakenIsDroppedIfTheRestIsALie(t *testing.T) {
	var dropped []component.Value
	inst := instantiate(t, compile(t, counters, nil), files(&dropped))
	must(inst.Call(t.Context(), "open", 1))
	_, err := inst.Call(t.Context(), "twice", 1)
	wantError(t, err, component.ErrABI, "unknown handle index 1")
	if inst.Close(); len(dropped) != 1 {
		t.Errorf("dropped %v", dropped)
	}
}

func TestAGuestCannotKeepABorrow(t *testing.T) {
	var dropped []component.Value
	inst := instantiate(t, compile(t, counters, nil), files(&dropped))
	_, err := inst.Call(t.Context(), "keep", "lent")
	wantError(t, err, component.ErrABI, "without dropping 1 borrowed")
	if inst.Close(); dropped != nil {
		t.Errorf("dropped %v, which was only lent", dropped)
	}
}

func TestAGuestsResources(t *testing.T) {
	c := compile(t, counters, nil)
	inst, other := instantiate(t, c, files(nil)), instantiate(t, c, files(nil))
	seven, nine := must(inst.Call(t.Context(), "new", 7)).(*component.Resource), must(inst.Call(t.Context(), "new", 9))
	if got := must(inst.Call(t.Context(), "read", seven)); got != uint32(7) || seven.String() != "counter" {
		t.Errorf("read %v from a %v", got, seven)
	}
	_, err := other.Call(t.Context(), "read", seven)
	wantError(t, err, nil, "of another instance")
	must(inst.Call(t.Context(), "take", nine))
	_, err = inst.Call(t.Context(), "read", nine)
	wantError(t, err, nil, "dropped or given away")
	if err := seven.Drop(t.Context()); err != nil {
		t.Error(err)
	}
	wantError(t, seven.Drop(t.Context()), nil, "dropped or given away")
	if got := must(inst.Call(t.Context(), "dropped")); got != uint32(7) {
		t.Errorf("the destructor has seen %v", got)
	}
}

func TestLinkErrorsListEveryImport(t *testing.T) {
	c := compile(t, counters, nil)
	var imports component.Imports
	imports.DefineResource("example:host/files@2.0.0#file", nil)
	imports.DefineTyped("example:host/files@1.9.0#open", "func() -> u32", nil)
	_, err := c.Instantiate(t.Context(), &imports)
	wantError(t, err, nil, `(?s)#file": unknown import: define a resource.*#open": incompatible .* needs func\(\) -> file, but the definition is func\(\) -> u32`)
}

func TestAHostFunctionCanFailOrPanicButNotCallBack(t *testing.T) {
	c, failure := compile(t, counters, nil), errors.New("no room")
	var inst *component.Instance
	call := func(open func(*pith.Caller) error) (err error) {
		imports := files(new([]component.Value))
		imports.Define("example:host/files@1.0.0#open", func(c *pith.Caller, _ []component.Value) (component.Value, error) { return nil, open(c) })
		inst = instantiate(t, c, imports)
		_, err = inst.Call(t.Context(), "open", 1)
		return err
	}
	wantError(t, call(func(*pith.Caller) error { return failure }), failure, `example:host/files@1.4.2.open \[pith:host`)
	wantError(t, call(func(c *pith.Caller) error {
		_, err := inst.Call(c.Context(), "dropped")
		return err
	}), nil, "already in a call")
	defer func() {
		_, err := inst.Call(t.Context(), "dropped")
		if wantError(t, err, pith.ErrSpent, ""); recover() != any(failure) {
			t.Error("the panic has been lost")
		}
	}()
	t.Error(call(func(*pith.Caller) error { panic(failure) }))
}

func TestTheTwoKindsOfImageAreToldApart(t *testing.T) {
	c, path := compile(t, echo, nil), filepath.Join(t.TempDir(), "echo.pith")
	if err := c.Image().Save(path, nil); err != nil {
		t.Fatal(err)
	}
	opened := must(component.Open(path, nil))
	defer opened.Close()
	if got := must(instantiate(t, opened, nil).Call(t.Context(), "echo", "saved")); got != "saved" || opened.WIT() != c.WIT() {
		t.Errorf("got %v, from %s", got, opened.WIT())
	}
	_, err := opened.Image().Instantiate(t.Context(), nil)
	wantError(t, err, nil, "is of a component")
	_, err = pith.Compile(t.Context(), must(wat.Assemble(echo)), nil)
	wantError(t, err, errors.ErrUnsupported, "package component")
	module := must(pith.Compile(t.Context(), must(wat.Assemble("(module)")), nil))
	defer module.Close()
	_, err = component.FromImage(module)
	wantError(t, err, component.ErrModule, "")
	_, err = component.Compile(t.Context(), must(wat.Assemble("(module)")), nil)
	wantError(t, err, nil, "a core module, not a component")
}

// chain is a component with so many copies of one, each of which calls the next. The last does what its argument says.
func chain(copies int) string {
	var text strings.Builder
	text.WriteString(`(component
  (component $last
    (core module $end
      (func $crash unreachable)
      (func (export "f") (param i32) (result i32)
        (if (i32.eq (local.get 0) (i32.const 1)) (then (call $crash)))
        (loop (br_if 0 (i32.eq (local.get 0) (i32.const 2))))
        (i32.const 0)))
    (core instance $end (instantiate $end))
    (func (export "f") (param "what" u32) (result u32) (canon lift (core func $end "f"))))
  (instance $i0 (instantiate $last))`)
	for i := range copies {
		fmt.Fprintf(&text, `
  (component $link%d
    (import "next" (func $next (param "what" u32) (result u32)))
    (core func $next (canon lower (func $next)))
    (core module $link
      (import "" "next" (func $next (param i32) (result i32)))
      (memory 1) (data (i32.const 8) "\05") (global $calls (mut i32) (i32.const 0))
      (table 1 funcref) (elem (i32.const 0) $count)
      (func $count (result i32)
        (table.set (i32.const 0) (ref.func $count))
        %s
        (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
        (i32.store8 (i32.const 8) (i32.add (i32.load8_u (i32.const 8)) (global.get $calls)))
        (i32.load8_u (i32.const 8)))
      (func $pass (export "f") (param i32) (result i32) (i32.add (call $next (local.get 0)) (call_indirect (result i32) (i32.const 0)))))
    (core instance $link (instantiate $link (with "" (instance (export "next" (func $next))))))
    (func (export "f") (param "what" u32) (result u32) (canon lift (core func $link "f"))))
  (instance $i%[1]d (instantiate $link%[1]d (with "next" (func $i%[3]d "f"))))`,
			i+1, strings.Repeat("(i32.store (i32.load (i32.const 64)) (i32.mul (i32.load (i32.const 32)) (i32.load (i32.const 36))))", 1000), i)
	}
	return text.String() + fmt.Sprintf(`(export "f" (func $i%d "f")))`, copies)
}

func TestAModuleThatOccursOftenIsCompiledOnceAndKeepsItsStatesApart(t *testing.T) {
	size := func(copies int) int64 {
		return must(compile(t, chain(copies), nil).Image().WriteTo(new(strings.Builder)))
	}
	if one, four := size(1), size(4); one < 15_000 || four > one+2000 {
		t.Errorf("the image has %d bytes with one copy, and %d with four", one, four)
	}
	for _, checks := range []string{"", "explicit"} {
		inst := instantiate(t, compile(t, chain(4), &pith.CompileOptions{Checks: checks, Verify: true}), nil)
		for _, want := range []uint32{4 * (5 + 1), 4 * (5 + 1 + 2)} {
			if got, err := inst.Call(t.Context(), "f", 0); got != want {
				t.Errorf("got %v, %v, want %d", got, err, want)
			}
		}
	}
}

func TestOnlyWhatTheModulesUseIsRefused(t *testing.T) {
	opts := &pith.CompileOptions{RefuseFeatures: []string{"tail-call,multi-memory,exceptions,simd"}}
	compile(t, chain(2), opts)
	_, err := component.Compile(t.Context(), must(wat.Assemble(strings.Replace(chain(2), "$crash unreachable", "$crash (return_call $crash)", 1))), opts)
	wantError(t, err, errors.ErrUnsupported, "tail calls")
}

func TestATraceRunsThroughEveryModule(t *testing.T) {
	binary := must(wat.Assemble(chain(2)))
	for _, frames := range []string{"native", "per-function", "per-call"} {
		_, err := instantiate(t, compile(t, chain(2), &pith.CompileOptions{Frames: frames}), nil).Call(t.Context(), "f", 1)
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok {
			t.Fatal(err)
		}
		var got []string
		for _, f := range trap.Frames() {
			if got = append(got, f.Module+" "+f.Name); f.Module != "glue" {
				got[len(got)-1] += fmt.Sprintf(" %d %#x", f.Func, binary[f.Offset])
			}
		}
		const unreachable, call = "0x0", "0x10"
		want := []string{"end crash 0 " + unreachable, "end f 1 " + call, "glue lower f", "link pass 2 " + call, "glue lower f", "link pass 2 " + call, "glue lift f"}
		if !slices.Equal(got, want) {
			t.Errorf("with %s frames:\n got %q\nwant %q", frames, got, want)
		}
	}
}

func TestLimitsCoverEveryModule(t *testing.T) {
	c := compile(t, chain(3), &pith.CompileOptions{Fuel: true})
	_, err := c.Instantiate(t.Context(), nil, pith.WithLimits(pith.Limits{MemoryBytes: 2 << 16}))
	wantError(t, err, pith.ErrLimit, "")

	_, err = instantiate(t, c, nil, pith.WithFuel(100_000)).Call(t.Context(), "f", 2)
	if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind != pith.TrapOutOfFuel || trap.Frames()[0].Module != "end" {
		t.Errorf("with little fuel: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = instantiate(t, c, nil, pith.WithFuel(1<<62)).Call(ctx, "f", 2)
	wantError(t, err, context.DeadlineExceeded, "")
}

func TestClosingEndsACall(t *testing.T) {
	inst := instantiate(t, compile(t, echo, nil), nil)
	go func() {
		for len(must(inst.Core().Store().Trace(t.Context())).Frames) == 0 {
			time.Sleep(time.Millisecond)
		}
		_, err := inst.Call(t.Context(), "echo", "")
		wantError(t, err, pith.ErrBusy, "")
		inst.Close()
	}()
	_, err := inst.Call(t.Context(), "spin")
	wantError(t, err, pith.ErrClosed, "")
}
