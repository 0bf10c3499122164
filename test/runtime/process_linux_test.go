//go:build amd64 || arm64

package runtime

import (
	"bytes"
	"context"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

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
			wantTrap(t, signalGuest(ctx, t, sig), pith.TrapInterrupted) // On a busy machine, it may still be in the host.
			stop()
		}
	})
}

func TestQuitDumpsAGuestsGoroutineWithGuards(t *testing.T) {
	testenv.NeedGuards(t)
	cmd := child(t)
	if cmd == nil {
		t.Fatal(signalGuest(t.Context(), t, syscall.SIGQUIT))
	}
	out, _ := cmd.CombinedOutput()
	if !bytes.HasPrefix(out, []byte("SIGQUIT: quit")) || !bytes.Contains(out, []byte(".signalGuest(")) {
		t.Errorf("the dump does not lead to the guest's caller:\n%s", out)
	}
}

func TestQuitDumpsTheOtherGoroutinesBesideExplicitCode(t *testing.T) {
	cmd := child(t, withoutGuards)
	if cmd == nil {
		t.Fatal(signalGuest(t.Context(), t, syscall.SIGQUIT))
	}
	out, _ := cmd.CombinedOutput()
	if !bytes.HasPrefix(out, []byte("SIGQUIT: quit")) || !bytes.Contains(out, []byte("\nmain.main()")) || bytes.Contains(out, []byte("fatal")) {
		t.Errorf("the dump is not whole:\n%s", out)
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

func TestTenThousandInstancesOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "thousands of reservations")
	testenv.Slow(t)
	withTemplate, _ := withData(8, "x", "")
	for _, text := range []string{provider, withTemplate} {
		testTenThousandInstances(t, compile(t, text))
	}
}

func testTenThousandInstances(t *testing.T, img *pith.Image) {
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

func TestLackOfAddressSpaceIsAnErrorWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "its limit on address space")
	isolated(t, func(t *testing.T) {
		img := compile(t, provider)
		pages := must(strconv.ParseUint(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[0], 10, 64))
		limit := pages*uint64(os.Getpagesize()) + 2<<30
		if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			t.Fatal(err)
		}
		_, err := img.Instantiate(t.Context(), nil)
		wantIs(t, err, pith.ErrLimit)
	})
}

// A 64-bit memory reserves so much that a few thousand fill the whole address space.
func TestInstancesCanFillTheAddressSpaceWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "thousands of reservations")
	isolated(t, func(t *testing.T) {
		large, small := compile(t, `(module (memory i64 1))`), compile(t, provider)
		var instances []*pith.Instance
		for _, img := range []*pith.Image{large, small} {
			inst, err := img.Instantiate(t.Context(), nil)
			for ; err == nil; inst, err = img.Instantiate(t.Context(), nil) {
				instances = append(instances, inst)
			}
			wantIs(t, err, pith.ErrLimit)
		}
		instances[0].Close() // Its reservation is pooled, and must make way for one of another size.
		must(must(small.Instantiate(t.Context(), nil)).Call(t.Context(), "load", pith.I32(0)))
	})
}
