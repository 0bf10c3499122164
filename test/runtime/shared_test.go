package runtime

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// sharer has one function for each thing that can be done to a shared memory.
const sharer = `(module
	(import "env" "memory" (memory 1 2000 shared))
	(func $wait (export "wait") (param i32 i32 i64) (result i32) (memory.atomic.wait32 (local.get 0) (local.get 1) (local.get 2)))
	(func (export "wait64") (param i32 i64 i64) (result i32) (memory.atomic.wait64 offset=8 (local.get 0) (local.get 1) (local.get 2)))
	(func (export "notify") (param i32 i32) (result i32) (memory.atomic.notify (local.get 0) (local.get 1)))
	(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
	(func (export "load") (param i32) (result i32) (i32.load (local.get 0)))

	;; Counts n times in three ways: with an addition, with a loop of exchanges, and under a lock that waits.
	(func (export "count") (param $n i32) (local $old i32)
		(loop $next
			(drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
			(loop $retry
				(local.set $old (i32.atomic.load (i32.const 4)))
				(br_if $retry (i32.ne (local.get $old)
					(i32.atomic.rmw.cmpxchg (i32.const 4) (local.get $old) (i32.add (local.get $old) (i32.const 1))))))
			(loop $lock
				(if (i32.atomic.rmw.or (i32.const 12) (i32.const 1)) (then
					(drop (memory.atomic.wait32 (i32.const 12) (i32.const 1) (i64.const -1)))
					(br $lock))))
			(i32.store (i32.const 8) (i32.add (i32.load (i32.const 8)) (i32.const 1)))
			(i32.atomic.store (i32.const 12) (i32.const 0))
			(drop (memory.atomic.notify (i32.const 12) (i32.const 1)))
			(br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

	;; With no call in between, reads each page that another thread says it has added, up to the last.
	(func (export "follow") (param $last i32) (local $page i32)
		(loop $next
			(local.set $page (i32.atomic.load (i32.const 0)))
			(if (i32.ne (local.get $page) (i32.load offset=65532 (i32.shl (local.get $page) (i32.const 16)))) (then unreachable))
			(br_if $next (i32.lt_u (local.get $page) (local.get $last)))))
	(func (export "lead") (param $last i32) (local $page i32)
		(loop $next
			(local.set $page (memory.grow (i32.const 1)))
			(i32.store offset=65532 (i32.shl (local.get $page) (i32.const 16)) (local.get $page))
			(i32.atomic.store (i32.const 0) (local.get $page))
			(br_if $next (i32.lt_u (local.get $page) (local.get $last))))))`

var sharedType = pith.MemoryType{Min: 1, Max: 2000, HasMax: true, Shared: true}

const forever = -1

// sharers returns a shared memory and that many instances that import it, each in a store of its own.
func sharers(t *testing.T, n int) (*pith.Memory, []*pith.Instance) {
	memory := must(newStore(t, pith.Limits{}).NewMemory(sharedType))
	img, instances := compile(t, sharer), make([]*pith.Instance, n)
	for i := range instances {
		instances[i] = must(img.Instantiate(t.Context(), env{"memory": memory}.Imports()))
		t.Cleanup(func() { instances[i].Close() })
	}
	return memory, instances
}

func result32(t *testing.T, inst *pith.Instance, name string, args ...pith.Value) int32 {
	results, err := inst.Call(t.Context(), name, args...)
	if err != nil {
		t.Errorf("%s: %v", name, err)
		return -2
	}
	return results[0].I32()
}

// untilWaiting returns once an instance's stack is that of its wait.
func untilWaiting(t *testing.T, inst *pith.Instance) {
	for len(must(inst.Store().Trace(t.Context())).Frames) == 0 {
		time.Sleep(100 * time.Microsecond)
	}
}

func TestThreadsLoseNoUpdate(t *testing.T) {
	const threads, each = 4, 20_000
	_, instances := sharers(t, threads)
	var wg sync.WaitGroup
	for _, inst := range instances {
		wg.Go(func() {
			if err := invoke(t.Context(), inst, "count", pith.I32(each)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for address, how := range map[int32]string{0: "adding", 4: "exchanging", 8: "locking"} {
		if got := result32(t, instances[0], "load", pith.I32(address)); got != threads*each {
			t.Errorf("%s has counted to %d, want %d", how, got, threads*each)
		}
	}
}

func TestASharedMemoryGrowsUnderRunningGuests(t *testing.T) {
	memory, instances := sharers(t, 3)
	before, _ := memory.View(0, 1)
	var wg sync.WaitGroup
	for i, name := range []string{"follow", "follow", "lead"} {
		wg.Go(func() {
			if err := invoke(t.Context(), instances[i], name, pith.I32(1999)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	wg.Wait()
	if after, ok := memory.View(0, 2000*pith.PageSize); !ok || &after[0] != &before[0] {
		t.Errorf("the memory has %d bytes, or has moved", memory.Size())
	}
}

func TestWaitAndNotify(t *testing.T) {
	memory, instances := sharers(t, 4)
	guest := instances[3]
	if got := result32(t, guest, "wait", pith.I32(16), pith.I32(1), pith.I64(forever)); got != int32(pith.WaitNotEqual) {
		t.Errorf("a wait for another value gave %d", got)
	}
	if got := result32(t, guest, "wait64", pith.I32(16), pith.I64(1<<32), pith.I64(forever)); got != int32(pith.WaitNotEqual) {
		t.Errorf("a wait for another upper half gave %d", got)
	}
	for _, timeout := range []time.Duration{0, 2 * time.Millisecond} {
		start := time.Now()
		if got := result32(t, guest, "wait", pith.I32(16), pith.I32(0), pith.I64(int64(timeout))); got != int32(pith.WaitTimedOut) || time.Since(start) < timeout {
			t.Errorf("a wait for %v gave %d after %v", timeout, got, time.Since(start))
		}
	}
	if got := must(memory.Wait64(t.Context(), 16, 0, time.Millisecond)); got != pith.WaitTimedOut {
		t.Errorf("the host's wait gave %d", got)
	}
	if got := must(memory.Notify(16, 9)); got != 0 {
		t.Errorf("%d of those that have timed out were woken", got)
	}

	// Waiters are woken in the order in which they came, and only at their own address.
	woken := make(chan int)
	for i, inst := range instances[:3] {
		go func() {
			if got := result32(t, inst, "wait", pith.I32(16), pith.I32(0), pith.I64(forever)); got != int32(pith.WaitWoken) {
				t.Errorf("a wait gave %d", got)
			}
			woken <- i
		}()
		untilWaiting(t, inst)
	}
	if got := must(memory.Notify(20, 9)) + must(memory.Notify(16, 0)); got != 0 {
		t.Errorf("%d were woken by mistake", got)
	}
	if got, first := result32(t, guest, "notify", pith.I32(16), pith.I32(1)), <-woken; got != 1 || first != 0 {
		t.Errorf("a guest has woken %d, and waiter %d first", got, first)
	}
	if got := must(memory.Notify(16, 1<<32-1)); got != 2 || <-woken+<-woken != 3 {
		t.Errorf("the host has woken %d", got)
	}

	go func() { woken <- int(must(memory.Wait32(t.Context(), 16, 0, forever))) }()
	for result32(t, guest, "notify", pith.I32(16), pith.I32(1)) == 0 {
		runtime.Gosched()
	}
	if got := <-woken; got != int(pith.WaitWoken) {
		t.Errorf("the host's wait gave %d", got)
	}
}

func TestABadWaitTrapsOrFails(t *testing.T) {
	memory, instances := sharers(t, 1)
	wait := func(inst *pith.Instance, address int32) error {
		return invoke(t.Context(), inst, "wait64", pith.I32(address), pith.I64(0), pith.I64(0))
	}
	wantTrap(t, wait(instances[0], 4), pith.TrapUnaligned)
	wantTrap(t, wait(instances[0], pith.PageSize-8), pith.TrapMemoryBounds)
	wantTrap(t, wait(instances[0], -8), pith.TrapMemoryBounds)
	wantTrap(t, invoke(t.Context(), instances[0], "notify", pith.I32(pith.PageSize), pith.I32(1)), pith.TrapMemoryBounds)
	alone := instantiate(t, strings.Replace(sharer, `(import "env" "memory" (memory 1 2000 shared))`, "(memory 1)", 1), nil)
	wantTrap(t, wait(alone, 0), pith.TrapUnshared)
	if got := result32(t, alone, "notify", pith.I32(0), pith.I32(1)); got != 0 {
		t.Errorf("%d were woken in a memory that is not shared", got)
	}
	wraps := instantiate(t, `(memory i64 1 1 shared)
		(func (export "f") (drop (memory.atomic.notify offset=0xfffffffffffffffc (i64.const 4) (i32.const 1))))`, nil)
	wantTrap(t, invoke(t.Context(), wraps, "f"), pith.TrapMemoryBounds)

	for want, err := range map[string]error{
		"unaligned":       second(memory.Wait32(t.Context(), 2, 0, 0)),
		"out of bounds":   second(memory.Notify(1<<64-4, 1)),
		"expected shared": second(alone.Memory().Wait32(t.Context(), 0, 0, 0)),
		"have a maximum":  second(alone.Store().NewMemory(pith.MemoryType{Shared: true})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestAWaitingGuestCanBeStopped(t *testing.T) {
	memory, instances := sharers(t, 3)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := func(ctx context.Context, inst *pith.Instance) error {
		return invoke(ctx, inst, "wait", pith.I32(0), pith.I32(0), pith.I64(forever))
	}
	ended := make(chan error)
	go func() { ended <- wait(context.Background(), instances[0]) }()
	untilWaiting(t, instances[0])
	instances[0].Close()
	err := <-ended
	wantTrap(t, err, pith.TrapInterrupted, "wait")
	wantIs(t, err, pith.ErrClosed)

	go func() { ended <- wait(ctx, instances[1]) }()
	go func() { ended <- second(memory.Wait32(ctx, 0, 0, forever)) }()
	// This one waits in an inner call, whose own context never ends.
	outer := instantiate(t, `(import "env" "host" (func $host)) (func (export "f") (call $host))`, env{"host": action(func(c *pith.Caller) error {
		inner := must(compile(t, sharer).Instantiate(context.Background(), env{"memory": memory}.Imports(), pith.WithStore(c.Instance().Store())))
		time.AfterFunc(time.Millisecond, cancel)
		return wait(context.Background(), inner)
	})})
	untilWaiting(t, instances[1])
	wantIs(t, invoke(ctx, outer, "f"), context.Canceled)
	wantIs(t, <-ended, context.Canceled)
	wantIs(t, <-ended, context.Canceled)
	if got := must(memory.Notify(0, 9)); got != 0 {
		t.Errorf("%d are still in the queue", got)
	}
}

func TestWaitingGuestsHoldNoThreadsOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "what the process holds")
	const guests = 200
	memory, instances := sharers(t, guests)
	stop := recordProfile(t) // A profiler ties each call to a thread.
	defer stop()
	before := pprof.Lookup("threadcreate").Count()
	var wg sync.WaitGroup
	for _, inst := range instances {
		wg.Go(func() { result32(t, inst, "wait", pith.I32(0), pith.I32(0), pith.I64(forever)) })
		untilWaiting(t, inst)
	}
	if more := pprof.Lookup("threadcreate").Count() - before; more > guests/4 {
		t.Errorf("%d guests that wait have taken %d threads", guests, more)
	}
	must(memory.Notify(0, guests))
	wg.Wait()
}

func TestASharedMemoryCountsOnceAndGoesWithItsLastUser(t *testing.T) {
	maker := newStore(t, pith.Limits{MemoryBytes: 3 * pith.PageSize})
	memory, img := must(maker.NewMemory(sharedType)), compile(t, sharer)
	imports, tiny := env{"memory": memory}.Imports(), pith.WithLimits(pith.Limits{MemoryBytes: 1})
	first, last := must(img.Instantiate(t.Context(), imports, tiny)), must(img.Instantiate(t.Context(), imports, tiny))
	maker.Close()
	if got := fmt.Sprint(result32(t, first, "grow", pith.I32(1)), must(memory.Grow(1)), result32(t, last, "grow", pith.I32(1))); got != "1 2 -1" {
		t.Errorf("growing gave %s", got)
	}
	first.Close()
	if result32(t, last, "load", pith.I32(3*pith.PageSize-4)); memory.Size() != 3*pith.PageSize {
		t.Errorf("with one user left, the memory has %d bytes", memory.Size())
	}

	ended := make(chan error)
	go func() { ended <- second(memory.Wait32(t.Context(), 0, 0, forever)) }()
	last.Close()
	wantIs(t, <-ended, pith.ErrClosed)
	wantIs(t, second(memory.Grow(0)), pith.ErrClosed)
	if _, err := img.Instantiate(t.Context(), imports); err == nil || memory.Size() != 0 {
		t.Errorf("a freed memory has %d bytes, and importing it gave %v", memory.Size(), err)
	}
}

// A movingBuffer puts its memory in a new place each time.
type movingBuffer struct{ old [][]byte }

func (b *movingBuffer) Free() {}

func (b *movingBuffer) Resize(size uint64) ([]byte, error) {
	b.old = append(b.old, make([]byte, size))
	return b.old[len(b.old)-1], nil
}

func TestASharedMemoryFromAnAllocatorStaysInPlace(t *testing.T) {
	store := newStore(t, pith.Limits{})
	memory := must(store.NewMemoryFrom(sharedType, pith.SliceAllocator))
	before, _ := memory.View(0, 1)
	must(memory.Grow(1999))
	if after, _ := memory.View(0, 1); &after[0] != &before[0] {
		t.Error("a slice has moved")
	}
	memory = must(store.NewMemoryFrom(sharedType, func(pith.MemoryType) (pith.MemoryBuffer, error) { return new(movingBuffer), nil }))
	if _, err := memory.Grow(1); err == nil || memory.Size() != pith.PageSize {
		t.Errorf("a buffer that moves gave %v and %d bytes", err, memory.Size())
	}
}

func TestPagesOfOneByte(t *testing.T) {
	const text = `(memory (export "memory") 3000 70000 (pagesize 1)) (data (i32.const 2999) "!")
		(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
		(func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))`
	for range 2 { // The second may get the first one's addresses.
		inst := instantiate(t, text, nil, pith.WithLimits(pith.Limits{MemoryBytes: 5000}))
		memory := inst.Memory()
		if got, want := memory.Type(), (pith.MemoryType{Min: 3000, Max: 70000, HasMax: true, BytePages: true}); got != want || memory.Size() != 3000 {
			t.Errorf("got %v with %d bytes, want %v", got, memory.Size(), want)
		}
		wantTrap(t, invoke(t.Context(), inst, "load", pith.I32(3000)), pith.TrapMemoryBounds)
		got := fmt.Sprint(result32(t, inst, "load", pith.I32(2999)), result32(t, inst, "grow", pith.I32(1)), result32(t, inst, "load", pith.I32(3000)),
			result32(t, inst, "grow", pith.I32(2000)), result32(t, inst, "grow", pith.I32(1999)), result32(t, inst, "load", pith.I32(4999)))
		if got != "33 3000 0 -1 3001 0" {
			t.Errorf("got %s", got)
		}
		must(memory.WriteAt([]byte{1}, 3000))
		wantTrap(t, invoke(t.Context(), inst, "load", pith.I32(5000)), pith.TrapMemoryBounds)
		inst.Close()
	}
	_, err := pith.Compile(t.Context(), assemble(text), &pith.CompileOptions{Target: pith.LinuxAMD64, Checks: "guard"})
	if err == nil || !strings.Contains(err.Error(), "pages of one byte") || errors.Is(err, pith.ErrLimit) {
		t.Errorf("guarded code gave %v", err)
	}
}
