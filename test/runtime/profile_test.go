package runtime

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	format "github.com/google/pprof/profile"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/profile"
)

const profiledProgram = `(module
	(import "env" "host" (func $host))
	(func $count (param $n i32)
		(loop $again (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
	(func $brief (export "brief") (call $count (i32.const 800000)))
	(func $long (export "long") (call $count (i32.const 100000000)))
	(func $ask (export "ask") (call $host))
	(func $spin (export "spin") (loop $again (call $host) (call $count (i32.const 200000)) (br $again)))
	(func $deep (export "deep") (param $n i32)
		(if (local.get $n)
			(then (call $deep (i32.sub (local.get $n) (i32.const 1))))
			(else (call $long)))))`

// shortProfile is some ticks of the coarsest clock, which is that of Windows.
const shortProfile = 100 * time.Millisecond

func threadTime() time.Duration {
	now, ok := sys.ThreadCPUTime()
	if !ok {
		panic("this system does not tell a thread's CPU time")
	}
	return now
}

// profileGo starts Go's own profiler.
func profileGo(t *testing.T) (stop func()) {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Error(err)
	}
	return pprof.StopCPUProfile
}

// burn calls f until that has taken an amount of CPU time, and returns how much it did take.
func burn(amount time.Duration, f func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := threadTime()
	for threadTime()-start < amount {
		f()
	}
	return threadTime() - start
}

// profileOf returns the CPU time that a profile of f gives each stack.
func profileOf(t *testing.T, f func()) map[string]time.Duration {
	t.Helper()
	recording := must(profile.StartCPU())
	f()
	var data bytes.Buffer
	if err := recording.Stop(&data); err != nil {
		t.Fatal(err)
	}
	times := make(map[string]time.Duration)
	for _, sample := range must(format.Parse(&data)).Sample {
		var names []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				names = append(names, line.Function.Name)
			}
		}
		times[strings.Join(names, " ")] += time.Duration(sample.Value[1])
	}
	return times
}

func TestProfileAgreesWithTheKernelsClock(t *testing.T) {
	testenv.Slow(t)
	const share = 400 * time.Millisecond
	var host func()
	calling := hostOf(func(*pith.Caller) error { host(); return nil })
	inst, other := instantiate(t, profiledProgram, calling), instantiate(t, profiledProgram, calling)
	call := func(inst *pith.Instance, name string) func() {
		return func() { must(inst.Call(t.Context(), name)) }
	}
	// Go's own profiler sends signals too, which must not count.
	defer profileGo(t)()

	want := make(map[string]time.Duration)
	got := profileOf(t, func() {
		want["count long"] = burn(share, call(inst, "long"))
		burn(share/2, func() {}) // in no guest

		host = func() { want["count brief"] = burn(share, call(other, "brief")) }
		call(inst, "ask")()
		host = func() { want["count long env.host ask"] = burn(share, call(inst, "long")) }
		call(inst, "ask")()
		host = func() {
			want["env.host ask"] = burn(share, func() {})
			time.Sleep(share)
		}
		call(inst, "ask")()
	})
	for stack := range got {
		want[stack] += 0
	}
	for stack := range want {
		if math.Abs(float64(got[stack]-want[stack])) > float64(share/4) {
			t.Errorf("%q got %v, and took %v", stack, got[stack], want[stack])
		}
	}
}

func TestProfilesOfAGuestThatIsRunning(t *testing.T) {
	turns := make(chan none)
	inst := instantiate(t, profiledProgram, hostOf(func(c *pith.Caller) error {
		select {
		case <-turns:
			return nil
		case <-c.Context().Done():
			return c.Context().Err()
		}
	}))
	start(t, inst, "spin")
	turns <- none{}
	for range 2 {
		got := profileOf(t, func() {
			if _, err := profile.StartCPU(); err == nil {
				t.Error("a second profile started")
			}
			for range 3000 {
				turns <- none{}
			}
		})
		if got["count spin"] == 0 {
			t.Errorf("got %v", got)
		}
	}
}

func TestProfileKeepsTheInnerEndOfADeepStack(t *testing.T) {
	inst := instantiate(t, profiledProgram, hostOf(nil))
	got := profileOf(t, func() {
		burn(shortProfile, func() { must(inst.Call(t.Context(), "deep", pith.I32(5000))) })
		inst.Close()
	})
	for stack := range got {
		if names := strings.Fields(stack); len(names) < 1100 && slices.Equal(slices.Compact(names), []string{"count", "long", "deep"}) {
			return
		}
	}
	t.Errorf("got %v", got)
}

func TestAProfiledGuestYields(t *testing.T) {
	testenv.Slow(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	started := make(chan none)
	inst := instantiate(t, watchedProgram, hostOf(func(*pith.Caller) error { close(started); return nil }))
	profileOf(t, func() {
		start(t, inst, "spin")
		<-started
		time.Sleep(time.Millisecond)
		runtime.GC()
		if trace := must(inst.Store().Trace(t.Context())); !strings.HasSuffix(frameNames(trace), "spin") {
			t.Errorf("got %v", trace)
		}
	})
}
