package runtime

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith"
)

var stress = flag.Duration("stress", 2*time.Second, "how long TestBusyHost runs")

// A busyHost has what the goroutines of TestBusyHost share.
type busyHost struct {
	endless, traps, moody *pith.Image
	imports               *pith.Imports
	// data is an image that is closed and replaced while others use it. saved is its file.
	data   atomic.Pointer[pith.Image]
	saved  []byte
	rounds atomic.Int64
}

// A footprint is what a process holds while no guest is alive.
type footprint struct{ HeapKiB, ResidentKiB, Mappings, Descriptors, Goroutines int }

// footprint closes the image that has a template first, since it may or may not have one by now.
func (h *busyHost) footprint() (f footprint) {
	h.replaceData()
	runtime.GC() // The second collection, which empties every sync.Pool, comes next.
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	pages := must(strconv.Atoi(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[1]))
	f.HeapKiB, f.ResidentKiB, f.Goroutines = int(stats.HeapAlloc>>10), pages*os.Getpagesize()>>10, runtime.NumGoroutine()
	f.Mappings, f.Descriptors = usage()
	return f
}

// TestBusyHost is most telling with -race and a long -stress. A fifth of the time fills the pools
// and starts the threads, and the rest must add nothing.
func TestBusyHost(t *testing.T) {
	text, _ := withData(8, "x", "")
	var saved bytes.Buffer
	must(compile(t, text).WriteTo(&saved))
	definitions := endlessEnv(nothing)
	definitions["host"] = action(nothing)
	h := &busyHost{
		endless: compile(t, endless), traps: compile(t, trapping("(i32.load (local.get $ones))")), moody: compile(t, moody),
		imports: definitions.imports(), saved: saved.Bytes(),
	}
	h.data.Store(must(pith.Load(h.saved, nil)))
	defer func() { h.data.Load().Close() }()

	h.work(t, *stress/5)
	before := h.footprint()
	h.work(t, *stress*4/5)
	after := h.footprint()
	t.Logf("%d rounds, from %+v to %+v", h.rounds.Load(), before, after)
	// What is in the pools varies, and Go and the race detector keep threads and stacks for reuse.
	if after.HeapKiB > before.HeapKiB+512 || after.ResidentKiB > before.ResidentKiB+64<<10 || after.Mappings > before.Mappings+500 ||
		after.Descriptors > before.Descriptors || after.Goroutines > before.Goroutines+64 {
		t.Errorf("the process has grown from %+v to %+v", before, after)
	}
}

func (h *busyHost) work(t *testing.T, duration time.Duration) {
	if err := errors.Join(pprof.StartCPUProfile(io.Discard), trace.Start(io.Discard)); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	defer trace.Stop()
	end := time.Now().Add(duration)
	var wg sync.WaitGroup
	for range 64 {
		wg.Go(func() {
			for time.Now().Before(end) {
				ctx, i := t.Context(), int(h.rounds.Add(1))
				if err := errors.Join(h.trap(ctx), h.call(ctx, i), h.useData(ctx, i), h.timeOut(ctx, i)); err != nil {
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
