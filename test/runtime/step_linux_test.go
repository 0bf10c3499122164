//go:build amd64 || arm64

package runtime

import (
	"fmt"
	"io"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	amd64 "github.com/pithwasm/pith/internal/compiler/target/amd64/disasm"
	arm64 "github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/runtime/singlestep"
)

// In these two modules each function runs once and has one caller. Between them they go through
// every kind of call, adapter and stub.
const (
	stepLibrary = `(module
		(memory 1)
		(func $remote (export "remote") (param f64) (result f64)
			(f64.store (i32.const 0) (local.get 0)) (f64.mul (f64.load (i32.const 0)) (f64.const 2))))`

	stepProgram = `(module
		(import "env" "host" (func $host (param i32) (result i32)))
		(import "env" "remote" (func $remote (param f64) (result f64)))
		(type $wide (func (param i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64 i64)))
		(memory 1)
		(table (export "table") 4 funcref) (elem (i32.const 0) $wide $bulk $outward $leaf)
		(func $leaf (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
		(func $wide (type $wide) (i64.add (local.get 0) (local.get 15)) (local.get 14))
		(func $bulk (param i32) (result i32)
			(memory.fill (i32.const 0) (i32.const 3) (local.get 0))
			(memory.copy (i32.const 50) (i32.const 0) (local.get 0))
			(i32.add (memory.grow (i32.const 1)) (i32.load8_u (i32.const 140))))
		(func $callback (export "callback") (param i32) (result i32)
			(i32.mul (call_indirect (param i32) (result i32) (local.get 0) (i32.const 3)) (local.get 0)))
		(func $outward (param i32) (result i32)
			(i32.add (call $host (local.get 0)) (i32.trunc_f64_s (call $remote (f64.const 4)))))
		(func $main (export "main") (param $n i32) (result i32)
			(call_indirect (type $wide)
				(i64.const 0) (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4) (i64.const 5) (i64.const 6) (i64.const 7)
				(i64.const 8) (i64.const 9) (i64.const 10) (i64.const 11) (i64.const 12) (i64.const 13) (i64.const 14) (i64.const 15)
				(i32.const 0))
			(i32.wrap_i64 (i64.add))
			(i32.add (call_indirect (param i32) (result i32) (local.get $n) (i32.const 1)))
			(i32.add (call_indirect (param i32) (result i32) (local.get $n) (i32.const 2)))))`
)

// Every change of stack, in order. A walk that lost or invented a frame at even one instruction
// would add a line.
var stepStacks = []string{
	"",
	"main",
	"main wide",
	"main",
	"main bulk",
	"main",
	"main outward",
	"main outward host",
	"main outward host callback",
	"main outward host callback leaf",
	"main outward host callback",
	"main outward host",
	"main outward",
	"main outward remote",
	"main outward",
	"main",
	"",
}

func TestWalkAtEveryInstruction(t *testing.T) {
	library := instantiate(t, stepLibrary, nil)
	var callback func(*pith.Caller, int32) (int32, error)
	inst := instantiate(t, stepProgram, env{
		"remote": library.Func("remote"),
		"host":   pith.HostFunc(func(c *pith.Caller, n int32) (int32, error) { return callback(c, n) }),
	}, pith.WithStore(library.Store()))
	bound := must(pith.Bind[int32, int32](inst.Func("callback")))
	callback = func(c *pith.Caller, n int32) (int32, error) { return bound(c.Context(), n) }
	main := must(pith.Bind[int32, int32](inst.Func("main")))

	var samples []*callstack.Segment
	(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
	// With the profiler on, Go's own unwinder runs at each step. With a trap flag, those include the stack switches.
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	var result int32
	if err := singlestep.Run(inst.Store(), func() { result = must(main(t.Context(), 100)) }); err != nil {
		t.Fatal(err)
	}
	if want := int32(29 + 4 + 101*100 + 8); result != want {
		t.Errorf("the result is %d, want %d", result, want)
	}

	var stacks []string
	for _, sample := range samples {
		stacks = append(stacks, stackText(sample))
	}
	if stacks = slices.Compact(stacks); !slices.Equal(stacks, stepStacks) {
		t.Errorf("the stacks of %d steps are\n%s", len(samples), strings.Join(stacks, "\n"))
	}
	t.Logf("%d steps", len(samples))
}

// stackText names a stack's functions, outermost first.
func stackText(stack *callstack.Segment) string {
	var list []string
	for _, name := range names(stack.Describe().Frames) {
		list = append(list, strings.TrimPrefix(name, "env."))
	}
	slices.Reverse(list)
	return strings.Join(list, " ")
}

// stepExits leaves functions by every kind of tail call and by an exception, from frames of every size.
var stepExits = `(module
	(import "env" "host" (func $host (param i32) (result i32)))
	(type $narrow (func (param i32) (result i32))) (type $box (struct (field i32)))
	(tag $e (param i32))
	(memory 1) (table (export "table") funcref (elem $direct $wide $tabled $large $thrower))
	(elem declare func $referred)
	(func $direct (type $narrow) (return_call $wide` + strings.Repeat(" (local.get 0)", 20) + `))
	(func $wide (param` + strings.Repeat(" i32", 20) + `) (result i32)
		(drop (memory.grow (i32.const 0)))
		(return_call_indirect (type $narrow) (i32.add (local.get 0) (local.get 19)) (i32.const 2)))
	(func $tabled (type $narrow) (return_call_ref $narrow (local.get 0) (global.get $target)))
	(global $target (export "target") (mut (ref $narrow)) (ref.func $referred))
	(global $kept (export "kept") (mut anyref) (ref.null any))
	(func $referred (type $narrow) (global.set $kept (struct.new $box (local.get 0))) (return_call $host (local.get 0)))
	(func $large (type $narrow) (i64.const 0)
		` + manyLoads(600) + ` (drop (call_indirect (type $narrow) (local.get 0) (i32.const 4)))` + strings.Repeat(" (i64.add)", 600) + ` (i32.wrap_i64))
	(func $thrower (type $narrow) (if (local.get 0) (then (throw $e (local.get 0)))) (i32.const 0))
	(func $main (export "main") (param i32) (result i32)
		(call_indirect (type $narrow) (local.get 0) (i32.const 0))
		(i32.add (call_indirect (type $narrow) (i32.const 0) (i32.const 3)))
		(i32.add (block $h (result i32) (try_table (result i32) (catch $e $h) (call_indirect (type $narrow) (i32.const 8) (i32.const 3)))))))`

var stepExitStacks = []string{
	"", "main direct", "main wide", "main tabled", "main referred",
	"main large", "main large thrower", "main large",
	"main large", "main large thrower", "",
}

func manyLoads(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("(i64.load offset=%d (local.get 0))", 64+8*i)
	}
	return text
}

func TestWalkAtEveryInstructionOfExits(t *testing.T) {
	testenv.Slow(t)
	for name, options := range map[string]pith.CompileOptions{
		"speed": {}, "size": {Optimize: "size"}, "per-function": {Frames: "per-function"}, "per-call": {Frames: "per-call"},
	} {
		t.Run(name, func(t *testing.T) {
			img := must(pith.Compile(t.Context(), assemble(stepExits), &options))
			defer img.Close()
			inst := must(img.Instantiate(t.Context(), env{"host": pith.HostFunc(func(_ *pith.Caller, n int32) (int32, error) { return n, nil })}.Imports()))
			defer inst.Close()
			var samples []*callstack.Segment
			(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
			var result int32
			if err := singlestep.Run(inst.Store(), func() { result = must(inst.Call(t.Context(), "main", pith.I32(3)))[0].I32() }); err != nil {
				t.Fatal(err)
			}
			var stacks []string
			for _, sample := range samples {
				stacks = append(stacks, stackText(sample))
			}
			// Whether a tail call has a moment with neither function depends on the stubs that it goes through.
			stacks = slices.DeleteFunc(slices.Compact(stacks), func(stack string) bool { return stack == "main" })
			if result != 6+0+8 || !slices.Equal(stacks, stepExitStacks) {
				t.Errorf("the result is %d, and the stacks of %d steps are\n%s", result, len(samples), strings.Join(stacks, "\n"))
			}
		})
	}
}

// stepFibers starts, grows, resumes, suspends past a handler, binds, switches, throws and finishes.
const stepFibers = `(module
	(type $f (func)) (type $k (cont $f))
	(rec (type $p (func (param (ref null $kp)))) (type $kp (cont $p)))
	(tag $yield) (tag $swap) (tag $e)
	(elem declare func $inner $outer $ping $pong)
	(func $inner (suspend $yield))
	(func $outer (resume $k (cont.new $k (ref.func $inner))))
	(func $ping (type $p) (block $h (try_table (catch $e $h) (drop (switch $kp $swap (local.get 0))))))
	(func $pong (type $p) (resume_throw $kp $e (local.get 0)))
	(func $second (param (ref $k)) (resume $k (local.get 0)))
	(func $main (export "main")
		(call $second (block $h (result (ref $k)) (resume $k (on $yield $h) (cont.new $k (ref.func $outer))) (unreachable)))
		(resume $k (on $swap switch) (cont.bind $kp $k (cont.new $kp (ref.func $pong)) (cont.new $kp (ref.func $ping))))))`

var stepFiberStacks = []string{
	"",
	"main",
	"main |",
	"main | outer",
	"main | outer |",
	"main | outer | inner",
	"main",
	"main second",
	"main second | outer | inner",
	"main second | outer |",
	"main second | outer",
	"main second |",
	"main second",
	"main",
	"main |",
	"main | ping",
	"main |",
	"main | pong",
	"main | pong | ping",
	"main | pong |",
	"main | pong",
	"main |",
	"main",
	"",
}

func TestWalkAtEveryInstructionOfFibers(t *testing.T) {
	testenv.Slow(t)
	// Recorded frames keep $second from being inlined, which would blur where it begins.
	img := must(pith.Compile(t.Context(), must(wat.Assemble(stepFibers)), &pith.CompileOptions{Frames: "per-function"}))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), nil))
	defer inst.Close()
	var samples []*callstack.Segment
	(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
	if err := singlestep.Run(inst.Store(), func() { must(inst.Call(t.Context(), "main")) }); err != nil {
		t.Fatal(err)
	}
	var stacks []string
	for _, sample := range samples {
		stacks = append(stacks, strings.ReplaceAll(stackText(sample), boundary, "|"))
	}
	if stacks = slices.Compact(stacks); !slices.Equal(stacks, stepFiberStacks) {
		t.Errorf("the stacks of %d steps are\n%s", len(samples), strings.Join(stacks, "\n"))
	}
}

// The tests above mean something only if a park comes before every instruction. So the places that they
// see in a function without branches must be the instructions that a disassembler finds there.
func TestSteppingMissesNoInstruction(t *testing.T) {
	inst := instantiate(t, `(module (memory 1) (func (export "f") (param i32 f64) (result f64)
		(i64.store (local.get 0) (i64.mul (i64.load offset=99 (local.get 0)) (i64.const 0x1234_5678_9abc)))
		(f64.mul (local.get 1) (f64.const 0.123))))`, nil)
	var code *callstack.Code
	var got []uint32
	(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) {
		if stack.Len() == 1 {
			code, got = stack.Frame(0).Code, append(got, stack.Frame(0).Offset)
		}
	})
	if err := singlestep.Run(inst.Store(), func() { must(inst.Call(t.Context(), "f", pith.I32(0), pith.F64(1))) }); err != nil {
		t.Fatal(err)
	}
	decode := map[string]func([]byte, uint32) abi.Instruction{"amd64": amd64.Decode, "arm64": arm64.Decode}[runtime.GOARCH]
	var want []uint32
	for at, i := code.Image.Program.Funcs[0].Target, (abi.Instruction{}); !strings.HasPrefix(i.Text, "ret"); at += uint32(i.Length) {
		want, i = append(want, at), decode(code.Bytes[at:], at)
	}
	if got = slices.Compact(got); !slices.Equal(got, want) || len(want) < 8 {
		t.Errorf("the guest was parked at %d, and has instructions at %d", got, want)
	}
}
