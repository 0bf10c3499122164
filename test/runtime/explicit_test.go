package runtime

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"

	format "github.com/google/pprof/profile"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// withoutGuards makes a process of the tests choose explicit code.
const withoutGuards = testenv.DenyVariable + "=guards"

// restless runs for ever after its call of env.started, in the way that is filled in. No way comes to Go by itself, unless
// it allocates.
const restless = `(module
	(import "env" "started" (func $started))
	(type $f (func)) (type $k (cont $f)) (rec (type $p (func (param (ref null $kp)))) (type $kp (cont $p)))
	(type $box (struct (field i32)))
	(tag $e) (memory 2) (global $n (export "n") (mut i32) (i32.const 0))
	(table (export "table") funcref (elem $indirect $leaf $referred))
	(global $next (export "next") (mut (ref $f)) (ref.func $referred))
	(func $leaf (global.set $n (i32.add (global.get $n) (i32.const 1))))
	(func $tree (param $depth i32)
		(if (local.get $depth) (then
			(call $tree (i32.sub (local.get $depth) (i32.const 1)))
			(call $tree (i32.sub (local.get $depth) (i32.const 1)))))
		(call $leaf))
	(func $tail (return_call $tail))
	(func $indirect (return_call_indirect (global.get $n)))
	(func $referred (return_call_ref $f (global.get $next)))
	(func $thrower (throw $e))
	%s
	(func $run (export "run") (local $state i32) (call $started) %s))`

// restlessWays has what to fill in: more fields, and code.
var restlessWays = map[string][2]string{
	"an empty loop":        {``, `(loop (br 0))`},
	"a loop of calls":      {``, `(loop (call_indirect (i32.const 1)) (br 0))`},
	"a jump table":         {``, `(loop $a (loop $b (loop $c (br_table $a $b $c (global.get $n)))))`},
	"a dispatch loop":      {``, dispatchLoop},
	"deep recursion":       {``, `(call $tree (i32.const 2000))`},
	"tail calls":           {``, `(call $tail)`},
	"indirect tail calls":  {``, `(call $indirect)`},
	"tail calls of refs":   {``, `(call $referred)`},
	"short fills":          {``, `(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x10000)) (br 0))`},
	"long copies":          {``, `(loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 0x1ffff)) (br 0))`},
	"a handler that loops": {``, `(loop $again (try_table (catch $e $again) (call $thrower)))`},
	"a throw in place":     {``, `(loop $again (try_table (catch $e $again) (throw $e)))`},
	"allocation":           {`(global $kept (export "kept") (mut anyref) (ref.null any))`, `(loop (global.set $kept (struct.new $box (i32.const 1))) (br 0))`},
	"a loop on a fiber":    {`(elem declare func $spin) (func $spin (loop (br 0)))`, `(resume $k (cont.new $k (ref.func $spin)))`},
	"suspending": {
		`(elem declare func $yield) (func $yield (loop (suspend $e) (br 0)))`,
		`(cont.new $k (ref.func $yield)) (loop $again (param (ref $k)) (resume $k (on $e $again)))`,
	},
	"switching": {
		`(elem declare func $ping) (func $ping (type $p) (return_call $ping (switch $kp $e (local.get 0))))`,
		`(resume $kp (on $e switch) (cont.new $kp (ref.func $ping)) (cont.new $kp (ref.func $ping)))`,
	},
}

// dispatchLoop becomes a loop with two entries, once its dispatch has been threaded.
const dispatchLoop = `(local.set $state (i32.and (global.get $n) (i32.const 1)))
	(loop $top (block $second (block $first (br_table $first $second (local.get $state)))
		(local.set $state (i32.const 1)) (br $top))
	(local.set $state (i32.const 0)) (br $top))`

func instantiateWith(t *testing.T, text string, options pith.CompileOptions, e env) *pith.Instance {
	t.Helper()
	testenv.NeedRuntime(t)
	options.Verify = true
	img := must(pith.Compile(t.Context(), assemble(text), &options))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), e.Imports()))
	t.Cleanup(func() { inst.Close() })
	return inst
}

// The process has one processor and no signals, so a guest that did not poll would have it for good.
func TestExplicitCodeLetsGoCollectAndCanBeStopped(t *testing.T) {
	isolated(t, func(t *testing.T) {
		for name, way := range restlessWays {
			for _, options := range []pith.CompileOptions{{}, {Optimize: "size", Frames: "per-call"}} {
				if testing.Short() && options.Frames != "" {
					continue
				}
				t.Run(name, func(t *testing.T) { collectBeside(t, fmt.Sprintf(restless, way[0], way[1]), options) })
			}
		}
	}, withoutGuards, "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1")
}

func collectBeside(t *testing.T, text string, options pith.CompileOptions) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var inst *pith.Instance
	var running pith.Trace
	inst = instantiateWith(t, text, options, endlessEnv(soon(func() {
		runtime.GC()
		running = must(inst.Store().Trace(ctx))
		cancel()
	})))
	wantInterrupted(t, invoke(ctx, inst, "run"), context.Canceled, "run")
	if frames := frameNames(running); !strings.HasSuffix(frames, "run") {
		t.Errorf("it was running in %q", frames)
	}
}

// An onLook is a context that calls a function whenever the runtime looks whether it has ended.
type onLook struct {
	context.Context
	do func()
}

func (c onLook) Err() error {
	c.do()
	return c.Context.Err()
}

func TestExplicitCodeLetsGoCollectDuringOneBulkInstruction(t *testing.T) {
	for _, instruction := range []string{
		`(memory.fill (i32.const 0) (i32.const 1) (i32.const 0x40_0000))`,
		`(memory.copy (i32.const 0) (i32.const 0x40_0000) (i32.const 0x40_0000))`,
	} {
		inst := instantiateWith(t, `(module (memory 128) (func (export "run") `+instruction+`))`, pith.CompileOptions{Checks: "explicit"}, nil)
		memory, _ := inst.Memory().View(0, inst.Memory().Size())
		memory[0x40_0000], memory[0x7f_ffff] = 1, 1
		collected := false
		must(inst.Call(onLook{t.Context(), func() {
			if halfDone := memory[0] == 1 && memory[0x3f_ffff] == 0; halfDone && !collected {
				runtime.GC()
				collected = true
			}
		}}, "run"))
		if !collected || memory[0x3f_ffff] != 1 {
			t.Errorf("%s: collected is %v, and the last byte %d", instruction, collected, memory[0x3f_ffff])
		}
	}
}

// No handler of Pith's hides the guest's stack from Go. Short calls spend the most time on the way there and back.
func TestGosProfilerMayFindExplicitCodeAnywhere(t *testing.T) {
	testenv.Slow(t)
	isolated(t, func(t *testing.T) {
		once := must(pith.Bind[none, none](instantiate(t, endless, endlessEnv(nothing)).Func("once")))
		for samples := int64(0); samples < 100; {
			var data bytes.Buffer
			if err := pprof.StartCPUProfile(&data); err != nil {
				t.Fatal(err)
			}
			for range 10_000_000 {
				must(once(context.Background(), none{}))
			}
			pprof.StopCPUProfile()
			for _, sample := range must(format.Parse(&data)).Sample {
				samples += sample.Value[0]
			}
		}
	}, withoutGuards)
}

// useEveryFeature leaves the kind of code to Pith. It calls inHost from some host functions.
func useEveryFeature(t *testing.T, inHost func()) {
	for code, kind := range trappingCode {
		wantTrap(t, runTrapping(t, instantiate(t, trapping(code), nil)), kind, "inner", "outer")
	}
	null := instantiate(t, `(module (type $s (struct (field i32))) (func (export "f") (param (ref null $s)) (result i32) (struct.get $s 0 (local.get 0)))
		(global $null (export "null") (mut (ref null $s)) (ref.null $s)))`, nil)
	wantTrap(t, invoke(t.Context(), null, "f", must(null.Global("null").Get())), pith.TrapNullReference)

	host := func(*pith.Caller) error { inHost(); return nil }
	fibers := instantiate(t, fiberGuest, hostOf(host))
	if err := switchStacks(t.Context(), fibers); err != nil {
		t.Fatal(err)
	}
	wantTrap(t, invoke(t.Context(), fibers, "throw"), pith.TrapException)
	wantTrap(t, invoke(t.Context(), fibers, "overflow"), pith.TrapStackOverflow)
	wantTrap(t, invoke(t.Context(), instantiate(t, `(module (func $f (export "f") (call $f) (call $f)))`, nil), "f"), pith.TrapStackOverflow)

	testEveryGuestStops(t)
	inst := instantiate(t, profiledProgram, hostOf(host))
	recording := profileOf(t, func() { burn(shortProfile, func() { must(inst.Call(t.Context(), "long")) }) })
	if recording["count long"] == 0 {
		t.Errorf("the profile is %v", recording)
	}
}
