package runtime

import (
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
)

const lists = `(module
	(type $list (sub (struct (field $head (mut i32)) (field $tail (ref null $list)))))
	(type $named (sub $list (struct (field (mut i32)) (field (ref null $list)) (field externref))))
	(type $bytes (array (mut i8)))
	(type $step (func (param i32) (result i32)))
	(import "env" "visit" (func $visit (param (ref $list)) (result (ref null $list))))
	(func $cons (export "cons") (param i32 (ref null $list)) (result (ref $list))
		(struct.new $list (local.get 0) (local.get 1)))
	(func $head (export "head") (param (ref null $list)) (result i32) (struct.get $list $head (local.get 0)))
	(func (export "name") (param (ref $named)) (result externref) (struct.get $named 2 (local.get 0)))
	(func $cast (export "cast") (param anyref) (drop (ref.cast (ref $named) (local.get 0))))
	(func $byte (export "byte") (param (ref $bytes) i32) (result i32) (array.get_s $bytes (local.get 0) (local.get 1)))
	(func (export "apply") (param (ref $step)) (result i32) (call_ref $step (i32.const 20) (local.get 0)))
	(func (export "small") (param i31ref) (result i32) (i31.get_s (local.get 0)))
	(func (export "around") (param $n i32) (result i32) (local $mine (ref $list))
		(local.set $mine (call $cons (local.get $n) (ref.null $list)))
		(i32.add (call $head (call $visit (local.get $mine))) (call $head (local.get $mine))))
	(func $hoard (export "hoard") (local $all (ref null $list))
		(loop $more (local.set $all (call $cons (i32.const 0) (local.get $all))) (br $more))))`

// instantiateLists gives lists a visit function of the type that it imports, in a heap that always collects.
func instantiateLists(t *testing.T, visit func(*pith.Caller, []pith.Value) ([]pith.Value, error)) *pith.Instance {
	t.Helper()
	store, img := newStore(t, pith.Limits{}), compile(t, lists)
	(*vm.Store)(store).Stress()
	e := env{"visit": pith.DynamicHostFunc(img.Imports()[0].Type.(pith.FuncType), visit)}
	return must(img.Instantiate(t.Context(), e.Imports(), pith.WithStore(store)))
}

func param(inst *pith.Instance, name string) pith.ValueType {
	return inst.Func(name).Type().Params[0]
}

func TestTheHostReadsAndMakesObjects(t *testing.T) {
	inst, ctx := instantiateLists(t, nil), t.Context()
	store := inst.Store()
	first := must(inst.Call(ctx, "cons", pith.I32(1), pith.AnyRef(nil)))[0]
	named := must(store.NewObject(param(inst, "name"), pith.I32(2), first, pith.ExternRef("two")))
	second := must(inst.Call(ctx, "cons", pith.I32(3), pith.AnyRef(named)))[0].AnyRef().(*pith.Object)

	tail := must(second.Get(1)).AnyRef().(*pith.Object)
	if !must(tail.Same(named)) || must(tail.Same(second)) || tail.Len() != 3 || tail.Type() != param(inst, "name") {
		t.Errorf("the tail is a %v with %d fields, and not the object that was put there", tail.Type(), tail.Len())
	}
	if err := tail.Set(0, pith.I32(22)); err != nil {
		t.Fatal(err)
	}
	if head, name := must(inst.Call(ctx, "head", pith.AnyRef(named)))[0], must(inst.Call(ctx, "name", pith.AnyRef(named)))[0]; head.I32() != 22 || name.ExternRef() != "two" {
		t.Errorf("the guest finds %v and %v", head, name.ExternRef())
	}
	bytes := must(store.NewObject(param(inst, "byte"), pith.I32(1), pith.I32(-2)))
	if signed, unsigned := must(inst.Call(ctx, "byte", pith.AnyRef(bytes), pith.I32(1)))[0], must(bytes.Get(1)); signed.I32() != -2 || unsigned.I32() != 254 {
		t.Errorf("the guest reads %v, and the host %v", signed, unsigned)
	}
	if got := must(inst.Call(ctx, "small", pith.AnyRef(pith.I31(-5))))[0].I32(); got != -5 {
		t.Errorf("the i31 is %d", got)
	}
	double := pith.HostFunc(func(_ *pith.Caller, n int32) (int32, error) { return 2 * n, nil })
	if got := must(inst.Call(ctx, "apply", pith.FuncRef(double)))[0].I32(); got != 40 {
		t.Errorf("the host's function gave %d", got)
	}
	inst.Store().Close()
	_, err := named.Get(0)
	wantIs(t, err, pith.ErrClosed)
}

func TestReferencesAreCheckedOnTheWayIn(t *testing.T) {
	inst, ctx := instantiateLists(t, nil), t.Context()
	cons := func(inst *pith.Instance) pith.Value {
		return must(inst.Call(ctx, "cons", pith.I32(1), pith.AnyRef(nil)))[0]
	}
	list, store := cons(inst), inst.Store()
	second := func(_ any, err error) error { return err }
	for _, test := range []struct {
		err  error
		want string
	}{
		{invoke(ctx, inst, "name", list), "got (ref struct#"},
		{invoke(ctx, inst, "name", pith.AnyRef(nil)), "got null"},
		{invoke(ctx, inst, "head", pith.AnyRef(pith.I31(1))), "got (ref i31)"},
		{invoke(ctx, inst, "head", pith.AnyRef("text")), "got (ref any)"},
		{invoke(ctx, inst, "head", pith.ExternRef(nil)), "got externref"},
		{invoke(ctx, inst, "head", pith.I32(8)), "got i32"},
		{invoke(ctx, inst, "head", cons(instantiateLists(t, nil))), "another store"},
		{invoke(ctx, inst, "apply", pith.FuncRef(inst.Func("head"))), "got (ref func#"},
		{list.AnyRef().(*pith.Object).Set(1, list), "immutable"},
		{second(list.AnyRef().(*pith.Object).Get(2)), "out of bounds"},
		{second(store.NewObject(param(inst, "head"), pith.I32(1))), "got 1 fields, need 2"},
		{second(store.NewObject(param(inst, "apply"))), "not a struct or array"},
		{second(store.NewObject(param(inst, "head") + 1<<62)), "not a value type"},
		{second(store.NewGlobal(pith.GlobalType{Value: param(inst, "name")}, list)), "got (ref struct#"},
		{second(store.NewTable(pith.TableType{Elem: pith.TypeFuncRef.NonNull(), Min: 1})), "cannot hold null"},
	} {
		if test.err == nil || !strings.Contains(test.err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", test.err, test.want)
		}
	}
}

func TestFramesThatWaitForTheHostAreRoots(t *testing.T) {
	inst := instantiateLists(t, func(c *pith.Caller, args []pith.Value) ([]pith.Value, error) {
		n := must(args[0].AnyRef().(*pith.Object).Get(0)).I32()
		if n == 0 {
			return args, nil
		}
		sum := must(c.Instance().Call(c.Context(), "around", pith.I32(n-1)))[0]
		return c.Instance().Call(c.Context(), "cons", sum, args[0])
	})
	if got := must(inst.Call(t.Context(), "around", pith.I32(100)))[0].I32(); got != 5050 {
		t.Errorf("got %d, want 5050", got)
	}
}

func TestTrapsOfTheHeap(t *testing.T) {
	inst, ctx := instantiateLists(t, nil), t.Context()
	empty := must(inst.Store().NewObject(param(inst, "byte")))
	wantTrap(t, invoke(ctx, inst, "head", pith.Null(param(inst, "head"))), pith.TrapNullReference, "head")
	wantTrap(t, invoke(ctx, inst, "cast", pith.AnyRef("text")), pith.TrapCast, "cast")
	wantTrap(t, invoke(ctx, inst, "byte", pith.AnyRef(empty), pith.I32(0)), pith.TrapArrayBounds, "byte")
}

func TestTheHeapLimitIsATrap(t *testing.T) {
	visit := pith.DynamicHostFunc(compile(t, lists).Imports()[0].Type.(pith.FuncType), nil)
	inst := instantiate(t, lists, env{"visit": visit}, pith.WithLimits(pith.Limits{HeapBytes: 1 << 20}))
	for range 2 {
		wantTrap(t, invoke(t.Context(), inst, "hoard"), pith.TrapOutOfMemory, "cons", "hoard")
		must(inst.Call(t.Context(), "cons", pith.I32(1), pith.AnyRef(nil)))
	}
}

func TestAHostFunctionTakesTheTypeOfItsImport(t *testing.T) {
	inst := instantiate(t, `(module
		(rec (type $get (sub (func (result i32)))) (type (struct)))
		(import "env" "get" (func $get (type $get)))
		(table funcref (elem $get))
		(func (export "run") (result i32) (call_indirect (type $get) (i32.const 0))))`,
		env{"get": pith.HostFunc(func(*pith.Caller, none) (int32, error) { return 6, nil })})
	if got := must(inst.Call(t.Context(), "run"))[0].I32(); got != 6 {
		t.Errorf("got %d, want 6", got)
	}
}
