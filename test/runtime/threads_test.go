package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/profile"
	"github.com/pithwasm/pith/wasi"
)

// A role is what a thread of spawner does.
type role int32

const (
	threadReturns role = iota
	threadWaits
	threadSpins
	threadTraps
	threadExits
	threadGrows
	threadSleeps
	threadReads
	threadSpawns // another, which returns
	threadWorks  // for a while
)

// spawner counts the threads that have begun at address 0, and those that have returned at address 4.
const spawner = `(module
	(import "env" "memory" (memory 1 1000 shared))
	(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
	(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
	(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
	(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
	(table funcref (elem $return $wait $spin $trap $quit $grow $sleep $input $nest $work))
	(func $return)
	(func $wait (drop (memory.atomic.wait32 (i32.const 8) (i32.const 0) (i64.const -1))))
	(func $spin (loop (br 0)))
	(func $trap unreachable)
	(func $quit (call $exit (i32.const 7)))
	(func $grow (i32.store (i32.shl (memory.grow (i32.const 1)) (i32.const 16)) (i32.const 1)))
	(func $sleep
		(i64.store (i32.const 88) (i64.const 1_000_000_000_000_000))
		(drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 160))))
	(func $input
		(i64.store (i32.const 200) (i64.const 0x1_0000_0100))
		(drop (call $read (i32.const 0) (i32.const 200) (i32.const 1) (i32.const 208))))
	(func $nest (drop (call $spawn (i32.const 0))))
	(func $work (local $i i32)
		(loop (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1_000_000)))))
	(func $count (param $at i32)
		(drop (i32.atomic.rmw.add (local.get $at) (i32.const 1)))
		(drop (memory.atomic.notify (local.get $at) (i32.const -1))))
	(func $thread (export "wasi_thread_start") (param $id i32) (param $role i32)
		(call $count (i32.const 0))
		(call_indirect (local.get $role))
		(call $count (i32.const 4)))
	(func (export "spawn") (param $role i32) (result i32) (call $spawn (local.get $role)))
	(func $await (export "await") (param $at i32) (param $n i32) (local $now i32)
		(loop (if (i32.lt_u (local.tee $now (i32.atomic.load (local.get $at))) (local.get $n)) (then
			(drop (memory.atomic.wait32 (local.get $at) (local.get $now) (i64.const -1)))
			(br 1)))))
	(func $act (export "act") (param $role i32) (call_indirect (local.get $role)))
	(func (export "race") (param $other i32) (param $own i32) (drop (call $spawn (local.get $other))) (call $act (local.get $own)))
	(func (export "_start")
		(drop (call $spawn (i32.const 1)))
		(drop (call $spawn (i32.const 2)))
		(call $await (i32.const 0) (i32.const 2))))`

const begun, returned = 0, 4

// A program is an instance of spawner, whose input never comes.
type program struct {
	*pith.Instance
	system *wasi.System
	input  io.Closer
}

func startProgram(ctx context.Context, img *pith.Image, threads int, options ...pith.InstanceOption) program {
	stdin, input := io.Pipe()
	system := must(wasi.New(wasi.Config{MaxThreads: threads, Stdin: stdin}))
	return program{must(system.Instantiate(ctx, img, nil, options...)), system, input}
}

func newProgram(t *testing.T, threads int) program {
	p := startProgram(t.Context(), compile(t, spawner), threads)
	t.Cleanup(p.close)
	return p
}

func (p program) close() {
	p.Close()
	p.system.Close()
	p.input.Close()
}

// spawn returns the first error, and otherwise waits until that many threads in all have begun.
func (p program) spawn(ctx context.Context, roles ...role) error {
	for _, r := range roles {
		if results, err := p.Call(ctx, "spawn", pith.I32(int32(r))); err != nil {
			return err
		} else if id := results[0].I32(); id <= 0 {
			return fmt.Errorf("spawning gave %d", id)
		}
	}
	return p.await(ctx, begun, len(roles))
}

func (p program) await(ctx context.Context, counter int32, n int) error {
	return invoke(ctx, p.Instance, "await", pith.I32(counter), pith.I32(int32(n)))
}

func (p program) act(ctx context.Context, r role) error {
	return invoke(ctx, p.Instance, "act", pith.I32(int32(r)))
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stacksOf spells out the innermost function of each thread in a trace.
func stacksOf(tr pith.Trace) string {
	if tr.Thread == nil {
		return "no threads"
	}
	top := func(id uint32, frames []pith.Frame) string {
		return fmt.Sprint(id, names(frames[:min(1, len(frames))]))
	}
	parts := []string{top(*tr.Thread, tr.Frames)}
	for _, other := range tr.OtherThreads {
		parts = append(parts, top(other.ID, other.Frames))
	}
	return strings.Join(parts, ", ")
}

// stuckRoles never return. stuckStacks is where they are, as threads 1 to 4.
var stuckRoles = []role{threadWaits, threadSpins, threadSleeps, threadReads}

const stuckStacks = "1 [wait], 2 [spin], 3 [wasi_snapshot_preview1.poll_oneoff], 4 [wasi_snapshot_preview1.fd_read]"

// getStuck spawns stuckRoles, and waits until each is in its place.
func (p program) getStuck(t *testing.T) {
	succeed(t, p.spawn(t.Context(), stuckRoles...))
	for stacksOf(must(p.Store().Trace(t.Context()))) != "0 [], "+stuckStacks {
		time.Sleep(time.Millisecond)
	}
}

// awaitNoThreads fails by the test's timeout if the program's threads go on.
func (p program) awaitNoThreads() {
	for p.Memory().Size() != 0 {
		time.Sleep(100 * time.Microsecond)
	}
}

func TestAGuestSpawnsOnlyAsManyThreadsAsItMay(t *testing.T) {
	const again = -6
	for _, most := range []int{0, 3} {
		p := newProgram(t, most)
		succeed(t, p.spawn(t.Context(), slices.Repeat([]role{threadWaits}, most)...))
		if got := result32(t, p.Instance, "spawn", pith.I32(int32(threadReturns))); got != again {
			t.Errorf("with %d of %[1]d threads, spawning gave %d", most, got)
		}
		err := invoke(t.Context(), p.Instance, "race", pith.I32(int32(threadReturns)), pith.I32(int32(threadTraps)))
		if want := fmt.Sprintf("needs %d spawned threads, and Config.MaxThreads is %d", most+1, most); !errors.Is(err, pith.ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("a crash after the refusal gave %v, want %q", err, want)
		}
	}

	// A thread that has ended frees its place, and its ID is not used again.
	p := newProgram(t, 1)
	for i := 1; i <= 100; i++ {
		if id := result32(t, p.Instance, "spawn", pith.I32(int32(threadReturns))); id != int32(i) {
			t.Fatalf("thread %d got the ID %d", i, id)
		}
		succeed(t, p.await(t.Context(), returned, i))
		for len(must(p.Store().Trace(t.Context())).OtherThreads) > 0 {
			time.Sleep(10 * time.Microsecond)
		}
	}
}

func TestThreadsSpawnThreadsEvenOnceTheImageIsClosed(t *testing.T) {
	img := compile(t, spawner)
	p := startProgram(t.Context(), img, 8)
	defer p.close()
	img.Close()
	succeed(t, p.spawn(t.Context(), threadSpawns, threadGrows, threadSpawns))
	succeed(t, p.await(t.Context(), returned, 5))
	if size := p.Memory().Size(); size != 2*pith.PageSize {
		t.Errorf("the memory has %d bytes", size)
	}
}

func TestATrapOrAnExitInOneThreadEndsAll(t *testing.T) {
	for _, own := range stuckRoles {
		for _, other := range []role{threadTraps, threadExits} {
			p := newProgram(t, 8)
			p.getStuck(t)
			err := invoke(context.Background(), p.Instance, "race", pith.I32(int32(other)), pith.I32(int32(own)))
			trap, _ := errors.AsType[*pith.Trap](err)
			if exit, _ := errors.AsType[*wasi.ExitError](err); other == threadTraps {
				wantTrap(t, err, pith.TrapUnreachable, "trap", "thread")
			} else if exit == nil || exit.Code != 7 {
				t.Fatalf("got %v, want an exit with 7", err)
			}
			if tr := trap.Trace(); tr.Thread == nil || *tr.Thread != 5 || len(tr.OtherThreads) != 0 {
				t.Errorf("the trace has the stacks %s", stacksOf(tr))
			}
			if got := stacksOf(must(p.Store().Trace(t.Context()))); got != "0 []" {
				t.Errorf("afterwards, the stacks are %s", got)
			}
			wantIs(t, p.act(t.Context(), threadReturns), pith.ErrSpent)
		}
	}
}

func TestTheFirstThreadsTrapEndsTheOthers(t *testing.T) {
	p := newProgram(t, 8)
	p.getStuck(t)
	trap, _ := errors.AsType[*pith.Trap](p.act(t.Context(), threadTraps))
	if got := stacksOf(trap.Trace()) + "; " + stacksOf(must(p.Store().Trace(t.Context()))); got != "0 [trap]; 0 []" {
		t.Errorf("the trap's stacks, and those afterwards, are %s", got)
	}
	wantIs(t, p.act(t.Context(), threadReturns), pith.ErrSpent)
}

func TestATrapBetweenCallsGoesToTheNext(t *testing.T) {
	p := newProgram(t, 8)
	act := must(pith.Bind[role, none](p.Func("act")))
	must(act(t.Context(), threadReturns))
	err := invoke(t.Context(), p.Instance, "spawn", pith.I32(int32(threadTraps)))
	for err == nil {
		time.Sleep(100 * time.Microsecond)
		_, err = act(context.Background(), threadReturns)
	}
	wantTrap(t, err, pith.TrapUnreachable, "trap", "thread")
}

func TestATimeoutGivesEveryThreadsStack(t *testing.T) {
	p := newProgram(t, 8)
	p.getStuck(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		untilWaiting(t, p.Instance)
		cancel()
	}()
	err := p.act(ctx, threadWaits)
	wantIs(t, err, context.Canceled)
	trap, _ := errors.AsType[*pith.Trap](err)
	if got := stacksOf(trap.Trace()); got != "0 [wait], "+stuckStacks {
		t.Errorf("got %s", got)
	}
}

func TestThreadsEndWithTheirProgram(t *testing.T) {
	p := newProgram(t, 8)
	succeed(t, wasi.Start(t.Context(), p.Instance))
	if p.Close(); p.Memory().Size() != 0 {
		t.Error("a thread has outlived _start")
	}

	p = newProgram(t, 8)
	p.getStuck(t)
	p.Close()
	p.awaitNoThreads()

	p = newProgram(t, 8)
	p.getStuck(t)
	p.system.Close()
	wantIs(t, p.act(t.Context(), threadSpins), pith.ErrClosed)
	if p.Close(); p.Memory().Size() != 0 {
		t.Error("a thread has outlived the system")
	}
}

func TestThreadsShareTheirProgramsLimits(t *testing.T) {
	testenv.NeedRuntime(t)
	img := must(pith.Compile(t.Context(), assemble(spawner), &pith.CompileOptions{Fuel: true}))
	defer img.Close()
	// Each thread that works takes 7 million.
	const fuel = 25_000_000
	p := startProgram(t.Context(), img, 8, pith.WithFuel(fuel))
	defer p.close()
	succeed(t, p.spawn(t.Context(), threadWaits, threadWorks, threadWorks, threadWorks))
	succeed(t, p.await(t.Context(), returned, 3))
	if left := must(p.Store().Fuel()); left < 3_900_000 || left > 4_000_000 {
		t.Errorf("%d is left", left)
	}
	err := invoke(t.Context(), p.Instance, "race", pith.I32(int32(threadWorks)), pith.I32(int32(threadWaits)))
	wantTrap(t, err, pith.TrapOutOfFuel, "work", "thread")

	// Each instance of this one has a memory of its own too.
	private := compile(t, strings.Replace(spawner, "(table ", "(memory 2) (table ", 1))
	p = startProgram(t.Context(), private, 8, pith.WithLimits(pith.Limits{MemoryBytes: 5 * pith.PageSize}))
	defer p.close()
	for i := 1; i <= 3; i++ {
		for p.spawn(t.Context(), threadReturns) != nil { // until the last has gone
			time.Sleep(100 * time.Microsecond)
		}
	}
	for p.spawn(t.Context(), threadWaits) != nil {
		time.Sleep(100 * time.Microsecond)
	}
	if err := p.spawn(t.Context(), threadWaits); err == nil {
		t.Error("three instances and the shared memory fit in five pages")
	}
}

func TestAModuleThatCannotHaveThreadsIsToldWhy(t *testing.T) {
	for want, text := range map[string]string{
		"must export a function wasi_thread_start": strings.Replace(spawner, "wasi_thread_start", "other", 1),
		"must import a shared memory":              strings.NewReplacer(`(import "env" "memory" (memory 1 1000 shared))`, "", "(table ", "(memory 1 1 shared) (table ").Replace(spawner),
	} {
		p := startProgram(t.Context(), compile(t, text), 1)
		if err := p.spawn(t.Context(), threadReturns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		p.close()
	}
}

func recordProfile(t *testing.T) (stop func() *pprof.Profile) {
	cpu := must(profile.StartCPU())
	return func() *pprof.Profile {
		var out bytes.Buffer
		succeed(t, cpu.Stop(&out))
		return must(pprof.Parse(&out))
	}
}

func TestProfilesCoverAndLabelThreads(t *testing.T) {
	p := newProgram(t, 8)
	succeed(t, p.spawn(t.Context(), threadWaits, threadSpins))
	seen := map[string]bool{}
	for !seen["0 work"] || !seen["2 spin"] {
		stop := recordProfile(t)
		for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
			succeed(t, p.act(t.Context(), threadWorks))
		}
		for _, s := range stop().Sample {
			seen[strings.Join(s.Label["thread"], "")+" "+s.Location[0].Line[0].Function.Name] = true
		}
	}
	if seen["1 wait"] || seen["0 spin"] || seen["2 work"] {
		t.Errorf("the samples are %v", seen)
	}

	counting := must(pith.Compile(t.Context(), assemble(spawner), &pith.CompileOptions{PerfProfiling: true}))
	defer counting.Close()
	p = startProgram(t.Context(), counting, 8)
	defer p.close()
	succeed(t, wasi.Start(t.Context(), p.Instance))
	counts := must(p.CallCounts())
	if i := slices.IndexFunc(counts, func(c pith.CallCount) bool { return c.Name == "thread" }); i < 0 || counts[i].Calls != 2 {
		t.Errorf("the counts are %v", counts)
	}
}

// useThreads is the busy host's round of spawning, waiting, growing, and ending in one way or another.
func (h *busyHost) useThreads(ctx context.Context, i int) error {
	p := startProgram(ctx, h.threads, 8)
	defer p.awaitNoThreads()
	defer p.close()
	if err := p.spawn(ctx, threadGrows, stuckRoles[i%len(stuckRoles)], threadGrows, threadWaits); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	other, want := threadSpawns, context.Canceled
	switch i % 3 {
	case 0:
		time.AfterFunc(time.Duration(i%5)*100*time.Microsecond, cancel)
	case 1:
		want = pith.ErrClosed
		go p.Close()
	case 2:
		other = threadTraps
	}
	err := invoke(ctx, p.Instance, "race", pith.I32(int32(other)), pith.I32(int32(threadWaits)))
	if trap, ok := errors.AsType[*pith.Trap](err); other == threadTraps && ok && trap.Kind == pith.TrapUnreachable || errors.Is(err, want) {
		return nil
	}
	return errors.Join(fmt.Errorf("round %d of threads has ended wrongly", i), err)
}
