package runtime

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

var stress = flag.Duration("stress", 2*time.Second, "how long TestBusyHostOnAKernel runs")

const busyGoroutines = 64

// A busyHost has what the goroutines of TestBusyHostOnAKernel share.
type busyHost struct {
	endless, traps, moody, fibers, threads *pith.Image
	imports                                *pith.Imports
	hostile                                *hostileGuests
	// data is an image that is closed and replaced while others use it. saved is its file.
	data   atomic.Pointer[pith.Image]
	saved  []byte
	rounds atomic.Int64
}

// TestBusyHostOnAKernel is most telling with -race and a long -stress. A fifth of the time lets Go's runtime
// settle, and the rest must add nothing.
func TestBusyHostOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "what the process holds")
	if cmd := child(t); cmd != nil {
		cmd.Args = append(cmd.Args, "-test.v", fmt.Sprint("-stress=", *stress), fmt.Sprint("-test.timeout=", growthPeriods**stress+2*time.Minute))
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Error(err)
		}
		return
	}
	h := newBusyHost(t)
	startThreads(2 * busyGoroutines)
	h.work(t, *stress/5)
	before := h.footprint(t)
	for range growthPeriods {
		first := h.rounds.Load()
		h.work(t, *stress*4/5)
		after, rounds := h.footprint(t), int(h.rounds.Load()-first)
		t.Logf("%d rounds\nfrom %+v\nto   %+v", rounds, before, after)
		if !after.exceeds(before, rounds, int(h.hostile.viewed.Load()>>10)) {
			return
		}
		before = after
	}
	t.Error("the process keeps growing")
}

// growthPeriods is how often in a row the process must grow for that to be a leak. It may do so by chance,
// as when a stack that went deep stays in a pool, or the race detector keeps what it had at a peak.
const growthPeriods = 6

func newBusyHost(t *testing.T) *busyHost {
	text, _ := withData(8, "x", "")
	var saved bytes.Buffer
	must(compile(t, text).WriteTo(&saved))
	definitions := endlessEnv(nothing)
	definitions["host"] = action(nothing)
	h := &busyHost{
		endless: compile(t, endless), traps: compile(t, trapping("(i32.load (local.get $ones))")), moody: compile(t, moody),
		fibers: compile(t, fiberGuest), threads: compile(t, spawner), imports: definitions.Imports(), saved: saved.Bytes(), hostile: newHostileGuests(t),
	}
	h.data.Store(must(pith.Load(h.saved, nil)))
	t.Cleanup(func() { h.data.Load().Close() })
	return h
}

// footprint first puts the runtime's pools in a known state, full of what these instances leave, and
// closes the image that may or may not have a template by now.
func (h *busyHost) footprint(t *testing.T) footprint {
	h.replaceData()
	var instances []*pith.Instance
	for range 2 * busyGoroutines {
		moody, fibers := must(h.moody.Instantiate(t.Context(), h.imports)), must(h.fibers.Instantiate(t.Context(), h.imports))
		if err := errors.Join(invoke(t.Context(), moody, "run", pith.I32(int32(returns))), switchStacks(t.Context(), fibers)); err != nil {
			t.Fatal(err)
		}
		other := must(h.hostile.reacher.Instantiate(t.Context(), nil))
		instances = append(instances, moody, fibers, other)
	}
	for _, inst := range instances {
		h.hostile.view(inst)
		inst.Close()
	}
	return measureFootprint()
}

func (h *busyHost) work(t *testing.T, duration time.Duration) {
	if err := errors.Join(pprof.StartCPUProfile(io.Discard), trace.Start(io.Discard)); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	defer trace.Stop()
	end := time.Now().Add(duration)
	var wg sync.WaitGroup
	for range busyGoroutines {
		wg.Go(func() {
			for time.Now().Before(end) {
				ctx, i := t.Context(), int(h.rounds.Add(1))
				if err := errors.Join(h.trap(ctx), h.call(ctx, i), h.useData(ctx, i), h.useFibers(ctx), h.timeOut(ctx, i), h.hostile.try(ctx, i),
					h.useThreads(ctx, i)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for time.Now().Before(end) {
		runtime.GC()
	}
	wg.Wait()
}

func (h *busyHost) trap(ctx context.Context) error {
	inst := must(h.traps.Instantiate(ctx, nil))
	err := invoke(ctx, inst, "run", pith.I32(0), pith.I32(-1), pith.I32(0))
	inst.Close()
	if trap, ok := errors.AsType[*pith.Trap](err); !ok || len(trap.Frames()) != 2 {
		return errors.Join(errors.New("want a trap with two frames"), err)
	}
	return nil
}

func (h *busyHost) call(ctx context.Context, i int) error {
	inst := must(h.moody.Instantiate(ctx, h.imports))
	defer inst.Close()
	run := must(pith.Bind[mood, int32](inst.Func("run")))
	for before, m := range []mood{returns, returns, []mood{callsHost, grows}[i%2], returns} {
		if n, err := run(ctx, m); err != nil || int(n) != before+1 {
			return errors.Join(fmt.Errorf("call %d counted to %d", before+1, n), err)
		}
	}
	return nil
}

func (h *busyHost) useFibers(ctx context.Context) error {
	inst := must(h.fibers.Instantiate(ctx, h.imports))
	defer inst.Close()
	return switchStacks(ctx, inst)
}

// switchStacks leaves an instance of fiberGuest with objects, and with fibers that have not ended.
func switchStacks(ctx context.Context, inst *pith.Instance) error {
	return errors.Join(invoke(ctx, inst, "churn", pith.I32(10)), invoke(ctx, inst, "bind"), invoke(ctx, inst, "host"))
}

func (h *busyHost) replaceData() {
	h.data.Swap(must(pith.Load(h.saved, nil))).Close()
}

func (h *busyHost) useData(ctx context.Context, i int) error {
	inst, err := h.data.Load().Instantiate(ctx, nil)
	if errors.Is(err, pith.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer inst.Close()
	if i%20 == 0 {
		h.replaceData()
	}
	if got := must(inst.Call(ctx, "load", pith.I32(dataAddress)))[0].I32(); got != 'x' {
		return fmt.Errorf("a new instance holds %q", got)
	}
	_, err = inst.Memory().WriteAt([]byte("soiled"), dataAddress)
	return err
}

func (h *busyHost) timeOut(ctx context.Context, i int) error {
	victim := must(h.endless.Instantiate(ctx, h.imports))
	defer victim.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(i%7)*time.Millisecond)
	defer cancel()
	if i%3 == 0 {
		go victim.Close()
		_, _ = victim.Memory().ReadAt(make([]byte, 1<<12), 0) // It may or may not be closed yet.
	}
	err := invoke(ctx, victim, endlessExports[i%len(endlessExports)])
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, pith.ErrClosed) {
		return errors.Join(errors.New("want a timeout"), err)
	}
	return nil
}
