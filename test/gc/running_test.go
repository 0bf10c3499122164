package gc

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

// churn spends its time allocating. Each round replaces one of the trees in an old array with a new
// one, and checks the tree that it drops.
const churn = `(module
	(type $bytes (array i8))
	(type $tree (struct (field $left (ref null $tree)) (field $right (ref null $tree)) (field $bytes (ref $bytes))))
	(type $forest (array (mut (ref null $tree))))
	(global $forest (ref $forest) (array.new_default $forest (i32.const 64)))
	(func $grow (param $depth i32) (result (ref $tree))
		(if (result (ref $tree)) (local.get $depth)
			(then (struct.new $tree
				(call $grow (local.tee $depth (i32.sub (local.get $depth) (i32.const 1))))
				(call $grow (local.get $depth))
				(array.new_default $bytes (i32.const 1))))
			(else (struct.new $tree (ref.null none) (ref.null none) (array.new_default $bytes (i32.const 1))))))
	(func $count (param $t (ref null $tree)) (result i32)
		(if (result i32) (ref.is_null (local.get $t)) (then (i32.const 0))
			(else (i32.add (array.len (struct.get $tree $bytes (local.get $t)))
				(i32.add (call $count (struct.get $tree $left (local.get $t))) (call $count (struct.get $tree $right (local.get $t))))))))
	(func $churn (export "churn") (param $rounds i32) (local $i i32) (local $old (ref null $tree))
		(loop $more
			(local.set $old (array.get $forest (global.get $forest) (local.tee $i (i32.and (local.get $rounds) (i32.const 63)))))
			(array.set $forest (global.get $forest) (local.get $i) (call $grow (i32.const 8)))
			(if (i32.rem_u (call $count (local.get $old)) (i32.const 511)) (then (unreachable)))
			(br_if $more (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))))`

const forever = -1

func TestAGuestIsPreemptedWhileItAllocates(t *testing.T) {
	inst := instantiate(t, compile(t, assemble(t, churn), pith.CompileOptions{}), false)
	ctx, cancel := context.WithCancel(t.Context())
	var pauser sync.WaitGroup
	defer pauser.Wait()
	pauser.Go(func() {
		defer cancel()
		for inGrow := 0; inGrow < 30; {
			runtime.GC() // stops the world, and so the guest
			trace, err := inst.Store().Trace(ctx)
			if err != nil {
				return // The call has ended, and says why.
			}
			if n := len(trace.Frames); n > 0 && trace.Frames[n-1].Name != "churn" {
				t.Errorf("the stack does not end in churn:\n%v", trace)
				return
			} else if n > 0 && trace.Frames[0].Name == "grow" {
				inGrow++
			}
			if ctx.Err() != nil {
				return
			}
		}
	})
	_, err := inst.Call(ctx, "churn", pith.I32(forever))
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADeadlineStopsAGuestThatAllocates(t *testing.T) {
	img := compile(t, assemble(t, churn), pith.CompileOptions{})
	for i := range 20 {
		// Under stress, the deadline nearly always passes during a collection.
		inst := instantiate(t, img, i%2 == 0)
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(5+i)*time.Millisecond)
		_, err := inst.Call(ctx, "churn", pith.I32(forever))
		cancel()
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok || trap.Kind != pith.TrapInterrupted || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		frames := trap.Frames()
		if len(frames) == 0 {
			continue // The deadline passed before the call began.
		}
		if frames[len(frames)-1].Name != "churn" {
			t.Errorf("the stack does not end in churn:\n%v", trap)
		}
		// An object may be half made, so the heap must not be walked again unless it is whole.
		if err := inst.Store().Collect(); err != nil && !errors.Is(err, pith.ErrSpent) {
			t.Errorf("collecting afterwards: %v", err)
		}
	}
}

func TestPerfNamesTheGuestAndTheCollectorOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "perf's samples")
	perf, dir := testenv.Tool(t, "perf"), t.TempDir()
	app, data := filepath.Join(dir, "app.pith"), filepath.Join(dir, "perf.data")
	if out, err := exec.Command(perf, "record", "-N", "-e", "cpu-clock", "-o", data, "true").CombinedOutput(); err != nil {
		testenv.Skip(t, "perf cannot record here: %v\n%s", err, out)
	}
	if err := compile(t, assemble(t, churn), pith.CompileOptions{}).Save(app, nil); err != nil {
		t.Fatal(err)
	}
	var out []byte
	for _, args := range [][]string{
		{perf, "record", "-N", "-e", "cpu-clock", "-g", "-o", data, setup.Command(), "run", "--invoke", "churn", app, "20000"},
		{perf, "script", "--no-inline", "-F", "ip,sym", "-i", data},
	} {
		var err error
		if out, err = exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
	out = regexp.MustCompile(`\t +[0-9a-f]+ `).ReplaceAll(out, []byte("\t"))
	const toMain = `(\t.*\n)*\tmain\.main\n`
	// The collector runs on the goroutine's stack, like a host function, so it has no guest frames.
	for what, stack := range map[string]string{"the guest": `\n\n(\tgrow\n)+\tchurn\n` + toMain, "the collector": `\(\*Heap\)\.minor\n` + toMain} {
		if !regexp.MustCompile(stack).Match(out) {
			t.Errorf("no sample in %s leads to main.main; the last are\n%s", what, out[max(len(out)-3000, 0):])
		}
	}
}
