package runtime

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith"
)

var stress = flag.Duration("stress", time.Second, "how long TestBusyHost runs")

func TestHostsOwnFaultsStillPanic(t *testing.T) {
	var null *int
	zero := 0
	for want, fault := range map[string]func(){
		"nil pointer":    func() { zero = *null },
		"divide by zero": func() { zero = 1 / zero },
	} {
		inst := instantiate(t, endless, endlessEnv(func(*pith.Caller) error { fault(); return nil }))
		func() {
			defer func() {
				if err, ok := recover().(runtime.Error); !ok || !strings.Contains(err.Error(), want) {
					t.Errorf("recovered %v, want %q", err, want)
				}
			}()
			must(inst.Call(t.Context(), "once"))
		}()
	}
}

// signalGuest sends sig to the thread of a guest that spins until ctx ends.
func signalGuest(ctx context.Context, t *testing.T, sig syscall.Signal) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := syscall.Gettid()
	inst := instantiate(t, endless, endlessEnv(soon(func() {
		if err := syscall.Tgkill(os.Getpid(), thread, sig); err != nil {
			t.Error(err)
		}
	})))
	return invoke(ctx, inst, "spin")
}

func TestSentSignalsReachTheHost(t *testing.T) {
	isolated(t, func(t *testing.T) {
		for _, sig := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGFPE, syscall.SIGUSR1} {
			ctx, stop := signal.NotifyContext(t.Context(), sig)
			wantTrap(t, signalGuest(ctx, t, sig), pith.TrapInterrupted, "spin")
			stop()
		}
	})
}

func TestQuitDumpsAGuestsGoroutine(t *testing.T) {
	cmd := child(t)
	if cmd == nil {
		t.Fatal(signalGuest(t.Context(), t, syscall.SIGQUIT))
	}
	out, _ := cmd.CombinedOutput()
	if !bytes.HasPrefix(out, []byte("SIGQUIT: quit")) || !bytes.Contains(out, []byte(".signalGuest(")) {
		t.Errorf("the dump does not lead to the guest's caller:\n%s", out)
	}
}

func TestHandlerReturnsAfterIgnore(t *testing.T) {
	isolated(t, func(t *testing.T) {
		instantiate(t, endless, endlessEnv(nothing))
		signal.Ignore()
		testPreemption(t)
		signal.Notify(make(chan os.Signal, 1))
		testPreemption(t)
	})
}

// usage counts the process's mappings and descriptors.
func usage() (mappings, descriptors int) {
	return bytes.Count(must(os.ReadFile("/proc/self/maps")), []byte("\n")), len(must(os.ReadDir("/proc/self/fd")))
}

func TestTenThousandInstances(t *testing.T) {
	img := compile(t, provider)
	before, _ := usage()
	instances := make([]*pith.Instance, 10_000)
	for i := range instances {
		instances[i] = must(img.Instantiate(t.Context(), nil))
		must(instances[i].Memory().WriteAt([]byte{byte(i)}, 0))
	}
	for i, inst := range instances {
		if got := must(inst.Call(t.Context(), "load", pith.I32(0)))[0].I32(); got != int32(byte(i)) {
			t.Fatalf("instance %d holds %d", i, got)
		}
	}
	for _, inst := range instances {
		inst.Close()
	}
	if after, _ := usage(); after > before+500 {
		t.Errorf("%d mappings before, and %d after", before, after)
	}
}

func TestLackOfAddressSpaceIsAnError(t *testing.T) {
	isolated(t, func(t *testing.T) {
		img := compile(t, provider)
		pages := must(strconv.ParseUint(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[0], 10, 64))
		limit := pages*uint64(os.Getpagesize()) + 2<<30
		if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			t.Fatal(err)
		}
		_, err := img.Instantiate(t.Context(), nil)
		wantIs(t, err, syscall.ENOMEM)
	})
}

// TestBusyHost is most telling with -race and a long -stress.
func TestBusyHost(t *testing.T) {
	img, traps := compile(t, endless), compile(t, trapping("(i32.load (local.get $ones))"))
	imports := endlessEnv(nothing).imports()
	if err := errors.Join(pprof.StartCPUProfile(io.Discard), trace.Start(io.Discard)); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	defer trace.Stop()
	mappings, descriptors := usage()

	end := time.Now().Add(*stress)
	var wg sync.WaitGroup
	for worker := range 64 {
		wg.Go(func() {
			for i := worker; time.Now().Before(end); i++ {
				if err := busyRound(t.Context(), img, traps, imports, i); err != nil {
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
	// The pools and new threads account for some mappings.
	if m, d := usage(); m > mappings+1000 || d > descriptors {
		t.Errorf("mappings went from %d to %d, and descriptors from %d to %d", mappings, m, descriptors, d)
	}
}

func busyRound(ctx context.Context, img, traps *pith.Image, imports *pith.Imports, i int) error {
	inst := must(traps.Instantiate(ctx, nil))
	err := invoke(ctx, inst, "run", pith.I32(0), pith.I32(-1), pith.I32(0))
	inst.Close()
	if trap, ok := errors.AsType[*pith.Trap](err); !ok || len(trap.Frames()) != 2 {
		return errors.Join(errors.New("want a trap with two frames"), err)
	}

	victim := must(img.Instantiate(ctx, imports))
	defer victim.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(i%7)*time.Millisecond)
	defer cancel()
	if i%3 == 0 {
		go victim.Close()
		_, _ = victim.Memory().ReadAt(make([]byte, 1<<12), 0) // It may or may not be closed yet.
	}
	err = invoke(ctx, victim, endlessExports[i%len(endlessExports)])
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, pith.ErrClosed) {
		return errors.Join(errors.New("want a timeout"), err)
	}
	return nil
}
