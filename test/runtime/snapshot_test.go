package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
)

func snapshot(t *testing.T, inst *pith.Instance) *pith.Image {
	t.Helper()
	img, err := inst.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { img.Close() })
	return img
}

func instanceOf(t *testing.T, img *pith.Image, e env, options ...pith.InstanceOption) *pith.Instance {
	t.Helper()
	inst, err := img.Instantiate(t.Context(), e.Imports(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { inst.Close() })
	return inst
}

func bytesOf(img *pith.Image) []byte {
	var b bytes.Buffer
	must(img.WriteTo(&b))
	return b.Bytes()
}

// stateful changes every kind of state in "change". Each function whose name starts with "is" then returns 1.
const stateful = `(module
	(type $get (func (result i32)))
	(type $node (struct (field (mut (ref null $node))) (field (mut i8)) (field (mut funcref)) (field (mut v128)) (field (mut anyref))))
	(type $shorts (array (mut i16))) (type $nodes (array (mut (ref null $node)))) (type $funcs (array (mut funcref)))
	(type $nop (func)) (type $k (cont $nop))
	(import "env" "host" (func $host (result i32)))
	(memory $small 1) (memory $wide i64 0)
	(table $t 2 funcref) (table $objects 1 anyref) (table $constant 1 funcref)
	(global $starts (mut i32) (i32.const 0)) (global $wide (mut i64) (i64.const 0))
	(global $nan (mut f64) (f64.const 0)) (global $vector (mut v128) (v128.const i64x2 0 0))
	(global $root (ref $node) (struct.new_default $node))
	(global $shorts (mut (ref null $shorts)) (ref.null $shorts)) (global $nodes (mut (ref null $nodes)) (ref.null $nodes))
	(global $funcs (mut (ref null $funcs)) (ref.null $funcs)) (global $used (mut (ref null $k)) (ref.null $k))
	(data (i32.const 8) "active") (data $kept "kept") (data $dropped "dropped")
	(elem (table $t) (i32.const 0) func $one $one) (elem (table $constant) (i32.const 0) func $one)
	(elem $keptFuncs func $one) (elem $droppedFuncs func $one) (elem $keptObjects anyref (item (global.get $root)))
	(elem declare func $host $nop)
	(func $one (type $get) (i32.const 1))
	(func $nop)
	(func $start (global.set $starts (i32.add (global.get $starts) (i32.const 1)))) (start $start)
	(func (export "_initialize"))
	(func (export "change")
		(drop (memory.grow $small (i32.const 2))) (i32.store (i32.const 0x2fffc) (i32.const 77)) (i32.store8 (i32.const 8) (i32.const 0))
		(drop (memory.grow $wide (i64.const 1))) (i32.store $wide (i64.const 5) (i32.const 78))
		(table.set $t (i32.const 0) (ref.null func)) (drop (table.grow $t (ref.func $host) (i32.const 100)))
		(table.set $objects (i32.const 0) (global.get $root))
		(global.set $wide (i64.const -2)) (global.set $nan (f64.const -nan:0x123)) (global.set $vector (v128.const i64x2 3 -4))
		(struct.set $node 0 (global.get $root)
			(struct.new $node (global.get $root) (i32.const -1) (ref.func $one) (v128.const i64x2 5 6) (ref.i31 (i32.const -7))))
		(global.set $shorts (array.new_default $shorts (i32.const 50000)))
		(array.set $shorts (global.get $shorts) (i32.const 30000) (i32.const 9))
		(global.set $nodes (array.new $nodes (global.get $root) (i32.const 9000)))
		(array.set $nodes (global.get $nodes) (i32.const 1) (ref.null $node))
		(global.set $funcs (array.new_fixed $funcs 2 (ref.null func) (ref.func $one)))
		(global.set $used (cont.new $k (ref.func $nop))) (resume $k (global.get $used))
		(data.drop $dropped) (elem.drop $droppedFuncs))
	(func (export "litter") (local $n i32)
		(loop (drop (array.new_default $shorts (i32.const 500)))
			(br_if 0 (i32.ne (i32.const 2000) (local.tee $n (i32.add (local.get $n) (i32.const 1)))))))
	(func $next (result (ref null $node)) (struct.get $node 0 (global.get $root)))
	(func (export "is started once") (result i32) (i32.eq (global.get $starts) (i32.const 1)))
	(func (export "is grown") (result i32) (i32.eq (memory.size) (i32.const 3)))
	(func (export "is written") (result i32) (i32.eq (i32.load (i32.const 0x2fffc)) (i32.const 77)))
	(func (export "is written twice") (result i32) (i32.eq (i32.load $wide (i64.const 5)) (i32.const 78)))
	(func (export "is erased") (result i32) (i32.eq (i32.load16_u (i32.const 8)) (i32.const 0x6300)))
	(func (export "is cleared") (result i32) (ref.is_null (table.get $t (i32.const 0))))
	(func (export "is still there") (result i32) (call_indirect $t (type $get) (i32.const 1)))
	(func (export "is constant") (result i32) (call_indirect $constant (type $get) (i32.const 0)))
	(func (export "is longer") (result i32) (i32.eq (table.size $t) (i32.const 102)))
	(func (export "is the new import") (result i32) (call_indirect $t (type $get) (i32.const 101)))
	(func (export "is wide") (result i32) (i64.eq (global.get $wide) (i64.const -2)))
	(func (export "is that NaN") (result i32) (i64.eq (i64.reinterpret_f64 (global.get $nan)) (i64.const 0xfff0000000000123)))
	(func (export "is a vector") (result i32) (i64x2.all_true (i64x2.eq (global.get $vector) (v128.const i64x2 3 -4))))
	(func (export "is a cycle") (result i32) (ref.eq (struct.get $node 0 (call $next)) (global.get $root)))
	(func (export "is packed") (result i32) (i32.eq (struct.get_s $node 1 (call $next)) (i32.const -1)))
	(func (export "is a method") (result i32) (call_ref $get (ref.cast (ref $get) (struct.get $node 2 (call $next)))))
	(func (export "is a lane") (result i32) (i64.eq (i64x2.extract_lane 1 (struct.get $node 3 (call $next))) (i64.const 6)))
	(func (export "is an i31") (result i32) (i32.eq (i31.get_s (ref.cast i31ref (struct.get $node 4 (call $next)))) (i32.const -7)))
	(func (export "is one object") (result i32) (ref.eq (ref.cast eqref (table.get $objects (i32.const 0))) (global.get $root)))
	(func (export "is a short") (result i32) (i32.eq (array.get_u $shorts (global.get $shorts) (i32.const 30000)) (i32.const 9)))
	(func (export "is long") (result i32) (i32.eq (array.len (global.get $shorts)) (i32.const 50000)))
	(func (export "is repeated") (result i32) (ref.eq (array.get $nodes (global.get $nodes) (i32.const 8999)) (global.get $root)))
	(func (export "is a gap") (result i32) (ref.is_null (array.get $nodes (global.get $nodes) (i32.const 1))))
	(func (export "is in an array") (result i32) (call_ref $get (ref.cast (ref $get) (array.get $funcs (global.get $funcs) (i32.const 1)))))
	(func (export "is kept data") (result i32)
		(memory.init $kept (i32.const 100) (i32.const 0) (i32.const 4)) (i32.eq (i32.load8_u (i32.const 103)) (i32.const 0x74)))
	(func (export "is a kept function") (result i32)
		(table.init $t $keptFuncs (i32.const 50) (i32.const 0) (i32.const 1)) (call_indirect $t (type $get) (i32.const 50)))
	(func (export "is a kept object") (result i32)
		(table.init $objects $keptObjects (i32.const 0) (i32.const 0) (i32.const 1))
		(ref.eq (ref.cast eqref (table.get $objects (i32.const 0))) (global.get $root)))
	(func (export "dropped data") (memory.init $dropped (i32.const 0) (i32.const 0) (i32.const 1)))
	(func (export "dropped functions") (table.init $t $droppedFuncs (i32.const 0) (i32.const 0) (i32.const 1)))
	(func (export "resume") (resume $k (global.get $used))))`

func returning(n int32) env {
	return env{"host": pith.HostFunc(func(*pith.Caller, none) (int32, error) { return n, nil })}
}

func changed(t *testing.T, img *pith.Image) *pith.Instance {
	t.Helper()
	inst := instanceOf(t, img, returning(0))
	must(inst.Call(t.Context(), "change"))
	return inst
}

func wantChanged(t *testing.T, img *pith.Image, options ...pith.InstanceOption) {
	t.Helper()
	inst := instanceOf(t, img, returning(1), options...)
	must(inst.Call(t.Context(), "litter"))
	for _, e := range img.Exports() {
		if !strings.HasPrefix(e.Name, "is ") {
			continue
		}
		if results, err := inst.Call(t.Context(), e.Name); err != nil || results[0].I32() != 1 {
			t.Errorf("%q gives %v and %v", e.Name, results, err)
		}
	}
	wantTrap(t, invoke(t.Context(), inst, "dropped data"), pith.TrapMemoryBounds)
	wantTrap(t, invoke(t.Context(), inst, "dropped functions"), pith.TrapTableBounds)
	if err := invoke(t.Context(), inst, "resume"); err == nil || !strings.Contains(err.Error(), "consumed") {
		t.Errorf("resuming a continuation that was used gives %v", err)
	}
	if inst.Func("_initialize") != nil {
		t.Error("it can be initialised again")
	}
}

func TestASnapshotKeepsEveryKindOfState(t *testing.T) {
	for _, checks := range []string{"", "explicit"} {
		original := compileWith(t, checks, stateful)
		inst := changed(t, original)
		img := snapshot(t, inst)
		inst.Close()
		original.Close()
		wantChanged(t, img)
		wantChanged(t, snapshot(t, instanceOf(t, img, returning(2))))
		loaded := must(pith.Load(bytesOf(img), nil))
		wantChanged(t, loaded)
		loaded.Close()
		if checks == "explicit" {
			wantChanged(t, img, pith.WithMemoryAllocator(pith.SliceAllocator))
		}
	}
}

func TestASnapshotDoesNotDependOnTheCollector(t *testing.T) {
	inst := changed(t, compile(t, stateful))
	before := bytesOf(snapshot(t, inst))
	must(inst.Call(t.Context(), "litter"))
	if !bytes.Equal(bytesOf(snapshot(t, inst)), before) {
		t.Error("garbage has changed the snapshot")
	}
}

// scattered returns a snapshot whose memory has grown, and has data far apart.
func scattered(t *testing.T, checks string) (img *pith.Image, contents []byte) {
	text, contents := withData(8, "x", "")
	inst := instanceOf(t, compileWith(t, checks, text), nil)
	must(inst.Memory().Grow(40))
	contents = append(contents, make([]byte, 40*pith.PageSize)...)
	for _, at := range []int{0, dataAddress + 5, 30*pith.PageSize - 2, len(contents) - 4} {
		must(inst.Memory().WriteAt([]byte("m\x00rk"), int64(at)))
		copy(contents[at:], "m\x00rk")
	}
	img = snapshot(t, inst)
	must(inst.Memory().WriteAt([]byte("too late"), 16))
	return img, contents
}

func TestInstancesOfASnapshotShareNothing(t *testing.T) {
	for _, checks := range []string{"", "explicit"} {
		img, contents := scattered(t, checks)
		var group sync.WaitGroup
		for growth := range 3 {
			group.Go(func() {
				for i := range 4 {
					inst := soil(t, img, contents, growth)
					if i == 2 {
						inst.Memory().View(0, 1)
					}
					inst.Close()
				}
			})
		}
		group.Wait()
	}
}

func TestASnapshotOfAMemoryWithPagesOfOneByte(t *testing.T) {
	const size = 300_001
	inst := instantiate(t, `(module (memory 5 (pagesize 1)))`, nil)
	must(inst.Memory().Grow(size - 5))
	want := bytes.Repeat([]byte{7}, size)
	must(inst.Memory().WriteAt(want, 0))
	img := snapshot(t, inst)
	for range 4 {
		inst := instanceOf(t, img, nil)
		must(inst.Memory().Grow(1))
		got := make([]byte, inst.Memory().Size())
		must(inst.Memory().ReadAt(got, 0))
		if !bytes.Equal(got, append(want, 0)) {
			t.Errorf("the memory has %d bytes, or others than it had", len(got))
		}
		must(inst.Memory().WriteAt([]byte{1, 1}, size-1))
		inst.Close()
	}
}

func TestASnapshotIsHeldToTheLimitsOfEachInstance(t *testing.T) {
	img := snapshot(t, changed(t, compile(t, stateful)))
	for _, limits := range []pith.Limits{{MemoryBytes: 3 * pith.PageSize}, {TableElements: 100}, {HeapBytes: 120_000}} {
		if _, err := img.Instantiate(t.Context(), returning(1).Imports(), pith.WithLimits(limits)); !errors.Is(err, pith.ErrLimit) {
			t.Errorf("with %+v, got %v", limits, err)
		}
	}
}

func TestEachInstanceOfASnapshotHasItsOwnFuel(t *testing.T) {
	inst := instantiateWith(t, `(module (func (export "add") (drop (i32.add (i32.const 1) (i32.const 2)))))`, pith.CompileOptions{Fuel: true}, nil)
	if err := inst.Store().SetFuel(1000); err != nil {
		t.Fatal(err)
	}
	img := snapshot(t, inst)
	must(instanceOf(t, img, nil, pith.WithFuel(10)).Call(t.Context(), "add"))
	fuelled := instanceOf(t, img, nil, pith.WithFuel(2))
	if left := must(fuelled.Store().Fuel()); left != 2 {
		t.Errorf("%d of 2 is left after instantiating", left)
	}
	wantTrap(t, invoke(t.Context(), fuelled, "add"), pith.TrapOutOfFuel)
}

func TestASnapshotHasTheTracesOfItsImage(t *testing.T) {
	original := compile(t, `(module (func $inner unreachable) (func $outer (export "fail") (call $inner)))`)
	inst, dir := instanceOf(t, original, nil), t.TempDir()
	img, want := snapshot(t, inst), invoke(t.Context(), inst, "fail").Error()
	if err := errors.Join(original.Save(filepath.Join(dir, "a.pith"), nil), inst.Close(), original.Close(), img.Save(filepath.Join(dir, "b.pith"), nil)); err != nil {
		t.Fatal(err)
	}
	images := []*pith.Image{img}
	for _, names := range [][2]string{{"a.pith", "b.pith.debug"}, {"b.pith", "a.pith.debug"}} {
		opened := must(pith.Open(filepath.Join(dir, names[0]), nil))
		if err := opened.LoadDebugFile(filepath.Join(dir, names[1])); err != nil {
			t.Fatal(err)
		}
		images = append(images, snapshot(t, instanceOf(t, opened, nil)))
		opened.Close()
	}
	for _, img := range images {
		if got := invoke(t.Context(), instanceOf(t, img, nil), "fail"); fmt.Sprint(got) != want || !strings.Contains(want, "inner") {
			t.Errorf("got\n%v\nwant\n%s", got, want)
		}
	}
}

func TestASnapshotRefusesStateByName(t *testing.T) {
	store := newStore(t, pith.Limits{})
	other := instantiate(t, `(module (type $s (struct (field i64)))
		(memory (export "memory") 1) (table (export "table") 1 funcref) (global (export "counter") (mut i32) (i32.const 0))
		(func (export "func")) (func (export "object") (result anyref) (struct.new_default $s)))`, nil, pith.WithStore(store))
	imports := env{"memory": other.Export("memory"), "table": other.Export("table"), "counter": other.Export("counter")}
	for want, c := range map[string]struct {
		fields string
		args   []pith.Value
	}{
		`the memory "memory" is imported from "env"`:  {fields: `(import "env" "memory" (memory 1))`},
		`the table "table" is imported from "env"`:    {fields: `(import "env" "table" (table 1 funcref))`},
		`the global "counter" is imported from "env"`: {fields: `(import "env" "counter" (global (mut i32)))`},
		"memory 0 is shared":                          {fields: `(memory 1 1 shared)`},
		`global "g" leads to a Go value of type *testing.T`: {
			`(type $s (struct (field externref))) (global (export "g") (mut anyref) (ref.null any))
			(func (export "set") (param externref) (global.set 0 (struct.new $s (local.get 0))))`, []pith.Value{pith.ExternRef(t)},
		},
		"table 0 leads to a function that the module neither defines nor imports": {
			`(table 1 funcref) (func (export "set") (param funcref) (table.set (i32.const 0) (local.get 0)))`, []pith.Value{pith.FuncRef(other.Func("func"))},
		},
		"global 0 leads to an object of a type that the module does not define": {
			`(global (mut anyref) (ref.null any)) (func (export "set") (param anyref) (global.set 0 (local.get 0)))`, must(other.Call(t.Context(), "object")),
		},
		"global 0 leads to a live fiber": {fields: `(type $f (func)) (type $k (cont $f)) (global (mut (ref null $k)) (ref.null $k))
			(func $set (export "set") (global.set 0 (cont.new $k (ref.func $set))))`},
		"global 0 leads to an exception": {fields: `(tag $e) (global (mut exnref) (ref.null exn))
			(func (export "set") (global.set 0 (block (result exnref) (try_table (catch_all_ref 0) (throw $e)) unreachable)))`},
	} {
		inst := instantiate(t, "(module "+c.fields+")", imports, pith.WithStore(store))
		if set := inst.Func("set"); set != nil {
			must(set.Call(t.Context(), c.args...))
		}
		if _, err := inst.Snapshot(); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASnapshotNeedsAnInstanceAtRest(t *testing.T) {
	const text = `(module (import "env" "host" (func $host)) (func (export "call") (call $host)))`
	var during error
	ctx, cancel := context.WithCancel(t.Context())
	inst := instantiate(t, text, hostOf(func(c *pith.Caller) error {
		_, during = c.Instance().Snapshot()
		cancel()
		return nil
	}))
	wantTrap(t, invoke(ctx, inst, "call"), pith.TrapInterrupted)
	wantIs(t, during, pith.ErrBusy)
	_, err := inst.Snapshot()
	wantIs(t, err, pith.ErrSpent)
	inst.Close()
	_, err = inst.Snapshot()
	wantIs(t, err, pith.ErrClosed)
}

func TestASnapshotAndImportedConstants(t *testing.T) {
	original := compile(t, `(module (type $s (struct (field externref)))
		(import "env" "base" (global $base i32)) (import "env" "name" (global $name externref))
		(global $s (ref $s) (struct.new $s (global.get $name)))
		(func (export "name") (result externref) (struct.get $s 0 (global.get $s))))`)
	with := func(img *pith.Image, base int32, name string) (*pith.Instance, error) {
		store := newStore(t, pith.Limits{})
		imports := env{
			"base": must(store.NewGlobal(pith.GlobalType{Value: pith.TypeI32}, pith.I32(base))),
			"name": must(store.NewGlobal(pith.GlobalType{Value: pith.TypeExternRef}, pith.ExternRef(name))),
		}
		return img.Instantiate(t.Context(), imports.Imports(), pith.WithStore(store))
	}
	img := snapshot(t, must(with(original, 16, "old")))
	if got := must(must(with(img, 16, "new")).Call(t.Context(), "name"))[0].ExternRef(); got != "new" {
		t.Errorf("the object holds %v, and not the new import", got)
	}
	if _, err := with(img, 32, "new"); err == nil || !strings.Contains(err.Error(), `"base" from "env": the global had another value`) {
		t.Errorf("got %v for another number", err)
	}
}

func TestASnapshotStillTellsOfAnOverflowInLinearMemory(t *testing.T) {
	// As in C, data is below the stack, and the heap above.
	const text = `(module (memory 2) (global $__stack_pointer (mut i32) (i32.const 65536)) (data (i32.const 1024) "data")
		(func (export "allocate") (i32.store (i32.const 70000) (i32.const 1)))
		(func (export "overflow") (global.set 0 (i32.sub (global.get 0) (i32.const 65024))) unreachable))`
	inst := instantiate(t, text, nil)
	must(inst.Call(t.Context(), "allocate"))
	for _, inst := range []*pith.Instance{inst, instanceOf(t, snapshot(t, inst), nil)} {
		if err := invoke(t.Context(), inst, "overflow"); !strings.Contains(fmt.Sprint(err), "stack overflow in linear memory") {
			t.Errorf("got %v", err)
		}
	}
}
