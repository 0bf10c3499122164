package runtime

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

func compileWith(t testing.TB, checks, text string) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	img := must(pith.Compile(t.Context(), assemble(text), &pith.CompileOptions{Checks: checks}))
	t.Cleanup(func() { img.Close() })
	return img
}

// A restlessBuffer moves whenever it grows, and spoils the place that it leaves.
type restlessBuffer struct {
	contents []byte
	left     [][]byte
	sizes    []uint64
	freed    int
	// most is the size above which it fails, if it is not zero.
	most uint64
}

const spoiled = 0xdd

var errFull = errors.New("full")

func (b *restlessBuffer) Resize(size uint64) ([]byte, error) {
	if b.most != 0 && size > b.most {
		return nil, errFull
	}
	old := b.contents
	b.contents, b.left, b.sizes = make([]byte, size), append(b.left, old), append(b.sizes, size)
	copy(b.contents, old)
	copy(old, bytes.Repeat([]byte{spoiled}, len(old)))
	return b.contents, nil
}

func (b *restlessBuffer) Free() { b.freed++ }

func (b *restlessBuffer) allocate(pith.MemoryType) (pith.MemoryBuffer, error) { return b, nil }

// mover counts to nine times its argument, in a field that it reaches on both sides of every way of growing.
const mover = `(module
	(import "env" "memory" (memory $m 1))
	(import "env" "host" (func $host))
	(import "env" "other" (func $other))
	(memory $decoy 1)
	(type $f (func)) (type $k (cont $f)) (tag $pause) (tag $thrown)
	(table funcref (elem $grow)) (global $p (mut i32) (i32.const 0))
	(func $grow (export "grow") (drop (memory.grow $m (i32.const 1))))
	(func $deep (param i32) (if (local.get 0) (then (call $deep (i32.sub (local.get 0) (i32.const 1)))) (else (call $grow))))
	(func $throw (call $grow) (throw $thrown))
	(func $fiber (local $p i32) (local.set $p (global.get $p)) COUNT (suspend $pause) COUNT (call $grow))
	(elem declare func $fiber)
	(func (export "run") (param $p i32) (param $n i32) (result i32)
		(global.set $p (local.get $p))
		(loop $again
			COUNT (drop (memory.grow $m (i32.const 1)))
			COUNT (call $deep (local.get $n))
			COUNT (call_indirect (type $f) (i32.const 0))
			COUNT (call $host)
			COUNT (call $other)
			COUNT (block $caught (try_table (catch_all $caught) (call $throw)))
			(block $paused (result (ref $k)) (resume $k (on $pause $paused) (cont.new $k (ref.func $fiber))) (unreachable))
			(call $grow) (resume $k)
			COUNT (memory.fill $m (i32.const 200) (i32.const 1) (local.get $n))
			(memory.copy $m $m (i32.const 300) (i32.const 200) (local.get $n))
			(i32.store $m (i32.sub (i32.shl (memory.size $m) (i32.const 16)) (i32.const 4)) (local.get $n))
			(br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
		(i32.load $m offset=8 (local.get $p)))
	(func (export "load") (param i32) (result i32) (i32.load $m (local.get 0))))`

func TestCodeFollowsAMemoryThatMoves(t *testing.T) {
	text := strings.ReplaceAll(mover, "COUNT", `(i32.store $m offset=8 (local.get $p) (i32.add (i32.load $m offset=8 (local.get $p)) (i32.const 1)))`)
	second := strings.NewReplacer(`(import "env" "memory"`, `(import "env" "first" (memory 0)) (import "env" "memory"`).Replace(text)
	for name, text := range map[string]string{"first memory": text, "second memory": second} {
		t.Run(name, func(t *testing.T) {
			store, buffer, img := newStore(t, pith.Limits{}), new(restlessBuffer), compileWith(t, "explicit", text)
			memory := must(store.NewMemoryFrom(pith.MemoryType{Min: 1}, buffer.allocate))
			grow := action(func(*pith.Caller) error { _, err := memory.Grow(1); return err })
			e := env{"first": must(store.NewMemoryFrom(pith.MemoryType{}, pith.SliceAllocator)), "memory": memory, "host": grow, "other": grow}
			other := must(img.Instantiate(t.Context(), e.Imports(), pith.WithStore(store)))
			e["other"] = other.Func("grow")
			inst := must(img.Instantiate(t.Context(), e.Imports(), pith.WithStore(store)))

			const rounds = 3
			if got := must(inst.Call(t.Context(), "run", pith.I32(100), pith.I32(rounds)))[0].I32(); got != 9*rounds {
				t.Errorf("it counted to %d", got)
			}
			end := int32(memory.Size())
			if got := must(other.Call(t.Context(), "load", pith.I32(end-4)))[0].I32(); got != 1 || end != (1+8*rounds)*pith.PageSize {
				t.Errorf("the other instance read %d at the end of %d bytes", got, end)
			}
			wantTrap(t, invoke(t.Context(), other, "load", pith.I32(end-3)), pith.TrapMemoryBounds)
			for i, old := range buffer.left {
				if bytes.Count(old, []byte{spoiled}) != len(old) {
					t.Errorf("place %d was written after the memory had left it", i)
				}
			}
		})
	}
}

const grower = `(module (memory 1 100) (data (i32.const 16) "kept")
	(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
	(func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))`

func TestWhatABufferIsAsked(t *testing.T) {
	buffer := &restlessBuffer{most: 4 * pith.PageSize}
	inst := must(compileWith(t, "explicit", grower).Instantiate(t.Context(), nil,
		pith.WithLimits(pith.Limits{MemoryBytes: 10 * pith.PageSize}),
		pith.WithMemoryAllocator(func(typ pith.MemoryType) (pith.MemoryBuffer, error) {
			if typ != (pith.MemoryType{Min: 1, Max: 100, HasMax: true}) {
				t.Errorf("the type is %v", typ)
			}
			return buffer, nil
		})))
	for _, step := range [][2]int32{{0, 1}, {2, 1}, {2, -1}, {20, -1}, {1, 3}} {
		if got := must(inst.Call(t.Context(), "grow", pith.I32(step[0])))[0].I32(); got != step[1] {
			t.Errorf("growing by %d gave %d, want %d", step[0], got, step[1])
		}
	}
	_, err := inst.Memory().Grow(1)
	wantIs(t, err, errFull)
	if string(buffer.contents[16:20]) != "kept" || buffer.freed != 0 {
		t.Errorf("it holds %q, and was freed %d times", buffer.contents[16:20], buffer.freed)
	}
	inst.Close()
	inst.Close()
	if want := []uint64{pith.PageSize, 3 * pith.PageSize, 4 * pith.PageSize}; !slices.Equal(buffer.sizes, want) || buffer.freed != 1 {
		t.Errorf("it had the sizes %d, and was freed %d times", buffer.sizes, buffer.freed)
	}
}

type shortBuffer struct{ restlessBuffer }

func (b *shortBuffer) Resize(size uint64) ([]byte, error) { return make([]byte, size-1, size), nil }

func TestAnAllocatorThatFails(t *testing.T) {
	img := compileWith(t, "explicit", grower)
	full, short := &restlessBuffer{most: 1}, new(shortBuffer)
	for want, allocator := range map[string]pith.MemoryAllocator{
		"cannot allocate a memory: full":            func(pith.MemoryType) (pith.MemoryBuffer, error) { return nil, errFull },
		"has returned no buffer":                    func(pith.MemoryType) (pith.MemoryBuffer, error) { return nil, nil },
		"cannot make a memory of 65536 bytes: full": full.allocate,
		"its buffer has given 65535":                func(pith.MemoryType) (pith.MemoryBuffer, error) { return short, nil },
	} {
		if _, err := img.Instantiate(t.Context(), nil, pith.WithMemoryAllocator(allocator)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if full.freed != 1 || short.freed != 1 {
		t.Errorf("the buffers were freed %d and %d times", full.freed, short.freed)
	}
}

func TestViewsOfASliceOutliveGrowingAndClosing(t *testing.T) {
	img := compileWith(t, "explicit", grower)
	var views [][]byte
	for range 20 {
		inst := must(img.Instantiate(t.Context(), nil, pith.WithMemoryAllocator(pith.SliceAllocator)))
		places := map[*byte]bool{}
		for range 99 {
			view, _ := inst.Memory().View(16, 4)
			views, places[&view[0]] = append(views, view), true
			must(inst.Memory().Grow(1))
		}
		if len(places) > 12 {
			t.Fatalf("it was in %d places", len(places))
		}
		views = [][]byte{views[0], views[len(views)-1]} // the oldest of all, and the newest
		inst.Close()
		runtime.GC()
	}
	for _, view := range views {
		if string(view) != "kept" {
			t.Errorf("a view holds %q", view)
		}
	}
}

func TestOtherGoroutinesCanReadAMemoryThatMoves(t *testing.T) {
	inst := must(compileWith(t, "explicit", grower).Instantiate(t.Context(), nil, pith.WithMemoryAllocator(new(restlessBuffer).allocate)))
	var reader sync.WaitGroup
	reader.Go(func() {
		for got := make([]byte, 4); ; runtime.Gosched() {
			if n, _ := inst.Memory().ReadAt(got, 16); n == 0 {
				return
			}
			if string(got) != "kept" {
				t.Errorf("read %q", got)
			}
		}
	})
	for range 30 {
		must(inst.Call(t.Context(), "grow", pith.I32(1)))
	}
	inst.Close()
	reader.Wait()
}

func TestMovingAMemoryCanBeStopped(t *testing.T) {
	ctx := &countdown{Context: t.Context()}
	img := compileWith(t, "explicit", `(module (import "env" "started" (func $started)) (memory 1024) (data (i32.const 16) "kept")
		(func $run (export "run") (call $started) (drop (memory.grow (i32.const 1)))))`)
	started := action(func(*pith.Caller) error { ctx.left.Store(20); return nil })
	inst := must(img.Instantiate(t.Context(), env{"started": started}.Imports(), pith.WithMemoryAllocator(pith.SliceAllocator)))
	defer inst.Close()
	wantTrap(t, invoke(ctx, inst, "run"), pith.TrapInterrupted, "run")
	if view, _ := inst.Memory().View(16, 4); inst.Memory().Size() != 1024*pith.PageSize || string(view) != "kept" {
		t.Errorf("the memory has %d bytes, and holds %q", inst.Memory().Size(), view)
	}
}

func TestExplicitCodeCountsTheSpaceThatItUses(t *testing.T) {
	limited := func(text string, bytes uint64) (*pith.Instance, error) {
		return compileWith(t, "explicit", text).Instantiate(t.Context(), nil, pith.WithLimits(pith.Limits{AddressSpaceBytes: bytes}))
	}
	inst := must(limited(grower, 3*pith.PageSize))
	defer inst.Close()
	must(inst.Memory().Grow(2))
	_, growing := inst.Memory().Grow(1)
	_, instantiating := limited(grower, pith.PageSize-1)
	objects := must(limited(`(module (type (array i8)) (func (export "new") (param i32) (drop (array.new_default 0 (local.get 0)))))`, 100<<20))
	defer objects.Close()
	allocating := invoke(t.Context(), objects, "new", pith.I32(20<<20))
	for _, err := range []error{growing, instantiating, allocating} {
		if wantIs(t, err, pith.ErrLimit); !strings.Contains(err.Error(), "Limits.AddressSpaceBytes") {
			t.Errorf("%q does not name the limit", err)
		}
	}
	for range 10 {
		must(objects.Call(t.Context(), "new", pith.I32(10<<20)))
	}
}
