package runtime

import (
	"errors"
	"fmt"
	"io"
	"math"
	"testing"

	"github.com/pithwasm/pith"
)

func TestEveryBadImportIsListed(t *testing.T) {
	store, other := newStore(t, pith.Limits{}), newStore(t, pith.Limits{})
	img := compile(t, `(module
		(import "env" "absent" (func (param i32) (result f64)))
		(import "env" "good" (func))
		(import "env" "func" (func (param i64)))
		(import "env" "memory" (memory 1 2))
		(import "env" "table" (table 1 funcref))
		(import "env" "global" (global (mut i32))))`)
	nop := action(func(*pith.Caller) error { return nil })
	_, err := img.Instantiate(t.Context(), env{
		"absent": (*pith.Func)(nil), "good": nop, "func": nop,
		"memory": must(store.NewMemory(pith.MemoryType{Min: 1})),
		"table":  must(other.NewTable(pith.TableType{Elem: pith.TypeFuncRef, Min: 1})),
		"global": must(store.NewGlobal(pith.GlobalType{Value: pith.TypeI32}, pith.I32(0))),
	}.Imports(), pith.WithStore(store))
	const want = `cannot link the module's imports:
  "env" "absent": unknown import: define a func(i32) -> (f64)
  "env" "func": incompatible import type: the module needs func(i64), but the definition is func()
  "env" "memory": incompatible import type: the module needs memory(min 1, max 2), but the definition is memory(min 1)
  "env" "table": the definition belongs to another store: instantiate with WithStore
  "env" "global": incompatible import type: the module needs global(mut i32), but the definition is global(i32)`
	if _, ok := errors.AsType[*pith.LinkError](err); !ok || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
	if got := fmt.Sprint(img.Imports()[3:5]); got != "[{env memory memory(min 1, max 2)} {env table table(funcref, min 1)}]" {
		t.Errorf("the imports are %s", got)
	}
}

const provider = `(module
	(memory (export "memory") 1 3)
	(table (export "table") 2 4 funcref)
	(global (export "counter") (mut i64) (i64.const 40))
	(global (export "base") i32 (i32.const 8))
	(func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))
	(func (export "dispatch") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))`

// user imports all of provider, and has more in it.
func user(more string) string {
	return `(module
		(import "p" "memory" (memory 1)) (import "p" "table" (table 1 funcref))
		(import "p" "counter" (global $counter (mut i64))) (import "p" "base" (global $base i32))
		(import "p" "load" (func $load (param i32) (result i32)))
		(data (global.get $base) "\07") (elem (i32.const 0) $count)
		(func $count (result i32)
			(global.set $counter (i64.add (global.get $counter) (i64.const 1)))
			(call $load (global.get $base)))` + more + `)`
}

func TestInstancesShareState(t *testing.T) {
	for name, test := range map[string]struct {
		more string
		trap pith.TrapKind
	}{
		"success":               {},
		"segment out of bounds": {`(data (i32.const 65535) "ab") (data (i32.const 8) "\09")`, pith.TrapMemoryBounds},
		"start function traps":  {`(func $start unreachable) (start $start)`, pith.TrapUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			p := instantiate(t, provider, nil)
			var imports pith.Imports
			imports.DefineInstance("p", p)
			img := compile(t, user(test.more))
			inst, err := img.Instantiate(t.Context(), &imports, pith.WithStore(p.Store()))
			if test.trap != 0 {
				wantTrap(t, err, test.trap)
			} else {
				must(inst, err).Close()
			}
			img.Close()

			// What the second instance left in the first one's table and memory still works.
			if got := must(p.Call(t.Context(), "dispatch", pith.I32(0)))[0].I32(); got != 7 {
				t.Errorf("dispatch gave %d", got)
			}
			if got := must(p.Global("counter").Get()).I64(); got != 41 {
				t.Errorf("the counter is %d", got)
			}
			if got := must(p.Call(t.Context(), "load", pith.I32(65535)))[0].I32(); got != 0 {
				t.Errorf("a segment that did not fit wrote %d", got)
			}
		})
	}
}

func TestMemoryAccessIsChecked(t *testing.T) {
	inst := instantiate(t, provider, nil)
	m := inst.Memory()
	const end = pith.PageSize
	for _, test := range []struct {
		offset, length uint64
		ok             bool
	}{{0, end, true}, {end, 0, true}, {end, 1, false}, {end + 1, 0, false}, {1, math.MaxUint64, false}, {math.MaxUint64, 2, false}} {
		if b, ok := m.View(test.offset, test.length); ok != test.ok || ok && uint64(cap(b)) != test.length {
			t.Errorf("View(%d, %d) gave %d bytes and %v", test.offset, test.length, cap(b), ok)
		}
	}
	for _, offset := range []int64{-1, end - 1, math.MaxInt64} {
		if n, err := m.WriteAt([]byte("xy"), offset); n != 0 || err == nil {
			t.Errorf("WriteAt(%d) gave %d and %v", offset, n, err)
		}
	}
	must(m.WriteAt([]byte("ab"), end-2))
	buf := make([]byte, 4)
	if n, err := m.ReadAt(buf, end-2); string(buf[:n]) != "ab" || !errors.Is(err, io.EOF) {
		t.Errorf("ReadAt gave %q and %v", buf[:n], err)
	}

	view, _ := m.View(0, 1)
	if old := must(m.Grow(2)); old != 1 || m.Size() != 3*end || m.Type() != (pith.MemoryType{Min: 3, Max: 3, HasMax: true}) {
		t.Errorf("grew from %d pages to a %v", old, m.Type())
	}
	_, err := m.Grow(1)
	wantIs(t, err, pith.ErrLimit)
	view[0] = 5
	if got := must(inst.Call(t.Context(), "load", pith.I32(0)))[0].I32(); got != 5 {
		t.Errorf("the guest read %d through a view from before growing", got)
	}

	inst.Close()
	if _, ok := m.View(0, 1); ok || m.Size() != 0 {
		t.Error("a closed memory is not empty")
	}
}

func TestTablesAndGlobalsFromTheHost(t *testing.T) {
	inst := instantiate(t, provider, nil)
	table := inst.Table("table")
	answer := pith.FuncRef(pith.HostFunc(func(*pith.Caller, none) (int32, error) { return 42, nil }))
	if old := must(table.Grow(2, answer)); old != 2 || table.Size() != 4 {
		t.Errorf("grew from %d to %d", old, table.Size())
	}
	if err := errors.Join(table.Set(0, must(table.Get(3))), inst.Global("counter").Set(pith.I64(-1))); err != nil {
		t.Fatal(err)
	}
	if got := must(inst.Call(t.Context(), "dispatch", pith.I32(0)))[0].I32(); got != 42 {
		t.Errorf("dispatch gave %d", got)
	}
	if f, n := must(table.Get(1)).FuncRef(), must(inst.Global("counter").Get()).I64(); f != nil || n != -1 {
		t.Errorf("element 1 is %v, and the counter %d", f, n)
	}
	_, getErr := table.Get(4)
	_, growErr := table.Grow(1, answer)
	for what, err := range map[string]error{
		"get out of bounds":     getErr,
		"grow past the maximum": growErr,
		"set out of bounds":     table.Set(4, answer),
		"wrong element":         table.Set(0, pith.ExternRef(1)),
		"wrong value":           inst.Global("counter").Set(pith.I32(1)),
		"immutable global":      inst.Global("base").Set(pith.I32(1)),
	} {
		if err == nil {
			t.Errorf("%s: no error", what)
		}
	}
}

func TestLimitsCoverTheWholeStore(t *testing.T) {
	img := compile(t, `(module (memory 2) (table 10 funcref)
		(func (export "memory") (param i32) (result i32) (memory.grow (local.get 0)))
		(func (export "table") (param i32) (result i32) (table.grow (ref.null func) (local.get 0))))`)
	for _, limits := range []pith.Limits{{MemoryBytes: 2*pith.PageSize - 1}, {TableElements: 9}} {
		_, err := img.Instantiate(t.Context(), nil, pith.WithLimits(limits))
		wantIs(t, err, pith.ErrLimit)
	}
	_, err := compile(t, `(module (table 0xffffffff funcref) (export "t" (table 0)))`).Instantiate(t.Context(), nil)
	wantIs(t, err, pith.ErrLimit)

	store := pith.WithStore(newStore(t, pith.Limits{MemoryBytes: 5 * pith.PageSize, TableElements: 25}))
	must(img.Instantiate(t.Context(), nil, store))
	inst := must(img.Instantiate(t.Context(), nil, store))
	_, err = img.Instantiate(t.Context(), nil, store)
	wantIs(t, err, pith.ErrLimit)
	for _, step := range []struct {
		export   string
		by, want int32
	}{{"memory", 2, -1}, {"memory", 1, 2}, {"memory", 1, -1}, {"table", -1, -1}, {"table", 6, -1}, {"table", 5, 10}} {
		if got := must(inst.Call(t.Context(), step.export, pith.I32(step.by)))[0].I32(); got != step.want {
			t.Errorf("growing the %s by %d gave %d, want %d", step.export, step.by, got, step.want)
		}
	}
}

func TestReusedMemoryIsFresh(t *testing.T) {
	for _, pages := range []int{3, 1, 20, 2, 100, 0, 20, 1} {
		inst := instantiate(t, fmt.Sprintf(`(module (memory %d) (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))`, pages), nil)
		wantTrap(t, invoke(t.Context(), inst, "load", pith.I32(int32(pages*pith.PageSize))), pith.TrapMemoryBounds)
		must(inst.Memory().Grow(1))
		b, _ := inst.Memory().View(0, inst.Memory().Size())
		for i := range b {
			if b[i] != 0 {
				t.Fatalf("byte %d of a new memory of %d pages is %d", i, pages, b[i])
			}
			b[i] = 0xff
		}
		inst.Close()
	}
}
