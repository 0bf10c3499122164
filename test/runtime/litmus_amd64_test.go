package runtime

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
)

// A litmus test runs two short sequences of accesses at once, many times, and counts an outcome that sequential consistency
// forbids. An emulator would show only its host's order, so arm64 has listings in test/golden instead.

const litmusRounds = 20_000

// litmusModule has the threads "0" and "1". Each round has new places $x and $y, and they keep its results. They meet every 16 rounds.
// "count" counts the rounds with two given results. One that has spun for long waits, so that a single processor is enough.
const litmusModule = `(module (import "env" "memory" (memory 64 64 shared))
	(func $meet (param $mine i32) (param $theirs i32) (param $round i32) (local $seen i32) (local $spins i32)
		(i32.atomic.store (local.get $mine) (local.get $round))
		(if (i32.atomic.load offset=4 (local.get $theirs)) (then (drop (memory.atomic.notify (local.get $mine) (i32.const 1)))))
		(loop $spin
			(br_if 1 (i32.ge_u (local.tee $seen (i32.atomic.load (local.get $theirs))) (local.get $round)))
			(br_if $spin (i32.lt_u (local.tee $spins (i32.add (local.get $spins) (i32.const 1))) (i32.const 100000)))
			(i32.atomic.store offset=4 (local.get $mine) (i32.const 1))
			(drop (memory.atomic.wait32 (local.get $theirs) (local.get $seen) (i64.const -1)))
			(i32.atomic.store offset=4 (local.get $mine) (i32.const 0))
			(br $spin)))
	THREADS
	(func (export "count") (param $first i32) (param $second i32) (result i32) (local $round i32) (local $count i32)
		(loop
			(local.set $round (i32.add (local.get $round) (i32.const 1)))
			(local.set $count (i32.add (local.get $count) (i32.and
				(i32.eq (i32.load8_u offset=0x300000 (local.get $round)) (local.get $first))
				(i32.eq (i32.load8_u offset=0x380000 (local.get $round)) (local.get $second)))))
			(br_if 0 (i32.lt_u (local.get $round) (i32.const ROUNDS))))
		(local.get $count)))`

const litmusThread = `(func (export "%d") (local $round i32) (local $x i32) (local $y i32)
	(loop
		(local.set $round (i32.add (local.get $round) (i32.const 1)))
		(local.set $y (i32.add (local.tee $x (i32.shl (i32.add (local.get $round) (i32.const 1)) (i32.const 7))) (i32.const 64)))
		(if (i32.eqz (i32.and (local.get $round) (i32.const 15))) (then (call $meet (i32.const %d) (i32.const %d) (local.get $round))))
		(i32.store8 offset=%d (local.get $round) (block (result i32) %s))
		(br_if 0 (i32.lt_u (local.get $round) (i32.const ROUNDS)))))`

// litmusOnce runs each thread in a store of its own.
func litmusOnce(t *testing.T, threads [2]string) outcomes {
	var funcs string
	for i, code := range threads {
		funcs += fmt.Sprintf(litmusThread, i, 64*i, 64-64*i, 0x300000+0x80000*i, code)
	}
	img := compile(t, strings.ReplaceAll(strings.Replace(litmusModule, "THREADS", funcs, 1), "ROUNDS", fmt.Sprint(litmusRounds)))
	memory := must(newStore(t, pith.Limits{}).NewMemory(pith.MemoryType{Min: 64, Max: 64, HasMax: true, Shared: true}))
	must(memory.WriteAt(make([]byte, 64*pith.PageSize), 0)) // A page fault would put one thread far ahead.
	var imports pith.Imports
	imports.Define("env", "memory", memory)
	var (
		wg   sync.WaitGroup
		last *pith.Instance
	)
	for i := range threads {
		inst := must(img.Instantiate(t.Context(), &imports, pith.WithStore(newStore(t, pith.Limits{}))))
		last = inst
		wg.Go(func() {
			if err := invoke(t.Context(), inst, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	return func(first, second int32) int32 {
		return must(last.Call(t.Context(), "count", pith.I32(first), pith.I32(second)))[0].I32()
	}
}

// outcomes counts the rounds in which the threads had the given results.
type outcomes func(first, second int32) int32

// litmus runs a test again, a few times, until its outcomes show that the threads had a processor each. Every run must pass check.
func litmus(t *testing.T, name string, threads [2]string, overlap [2]int32, check func(outcomes) bool) {
	const runs, enough = 4, 10
	for range runs {
		count := litmusOnce(t, threads)
		if !check(count) {
			t.Errorf("%s: an outcome is forbidden, and both threads read 0 in %d rounds", name, count(0, 0))
		}
		if n := count(overlap[0], overlap[1]); n >= enough {
			t.Logf("%s: the threads read %v in %d of %d rounds", name, overlap, n, litmusRounds)
			return
		}
	}
	t.Logf("%s: the threads did not seem to run at once", name)
}

// storeBuffering has each thread write 1 to its own place, and then read the other's. They cannot both read 0.
func storeBuffering(code string) [2]string {
	return [2]string{
		strings.NewReplacer("MINE", "(local.get $x)", "THEIRS", "(local.get $y)").Replace(code),
		strings.NewReplacer("MINE", "(local.get $y)", "THEIRS", "(local.get $x)").Replace(code),
	}
}

func TestLitmusStoreBuffering(t *testing.T) {
	// Nothing promises that plain accesses are seen out of order, so this is only reported.
	litmus(t, "plain accesses", storeBuffering("(i32.store MINE (i32.const 1)) (i32.load THEIRS)"), [2]int32{0, 0}, func(outcomes) bool { return true })
	for name, code := range map[string]string{
		"store":      "(i32.atomic.store MINE (i32.const 1)) (i32.atomic.load THEIRS)",
		"add":        "(drop (i32.atomic.rmw.add MINE (i32.const 1))) (i32.atomic.load THEIRS)",
		"or":         "(i32.add (i32.atomic.rmw8.or_u MINE (i32.const 1)) (i32.atomic.load8_u THEIRS))",
		"compare":    "(drop (i64.atomic.rmw.cmpxchg MINE (i64.const 0) (i64.const 1))) (i32.atomic.load THEIRS)",
		"with fence": "(i32.store MINE (i32.const 1)) (atomic.fence) (i32.load THEIRS)",
	} {
		litmus(t, name, storeBuffering(code), [2]int32{1, 1}, func(count outcomes) bool { return count(0, 1)+count(1, 0)+count(1, 1) == litmusRounds })
	}
}

// The processor keeps this order by itself. What could break it is the compiler's reusing the first load of the data.
func TestLitmusMessagePassing(t *testing.T) {
	count := litmusOnce(t, [2]string{
		"(i32.store (local.get $x) (i32.const 1)) (i32.atomic.store (local.get $y) (i32.const 1)) (i32.const 0)",
		`(i32.store offset=8 (local.get $x) (i32.load (local.get $x)))
		 (i32.add (i32.shl (i32.atomic.load (local.get $y)) (i32.const 1)) (i32.load (local.get $x)))`,
	})
	const flagAlone = 2
	if allowed := count(0, 0) + count(0, 1) + count(0, 3); allowed != litmusRounds {
		t.Errorf("the flag came without the data in %d rounds, and %d had an outcome that is allowed", count(0, flagAlone), allowed)
	}
}

// Each thread changes the same place. Exactly one of them must see the other's change.
func TestLitmusNoChangeIsLost(t *testing.T) {
	for _, change := range []string{"rmw.add X", "rmw16.xor_u X", "rmw.xchg X", "rmw8.cmpxchg_u X (i32.const 0)"} {
		code := "(i32.atomic." + strings.Replace(change, "X", "(local.get $x)", 1) + " (i32.const 1))"
		if count := litmusOnce(t, [2]string{code, code}); count(0, 1)+count(1, 0) != litmusRounds {
			t.Errorf("%s: both threads read 0 in %d rounds", change, count(0, 0))
		}
	}
}
