package runtime

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

const shuffler = `(module
	(func (export "reverse") (param i32 v128 f32 i64 f64) (result f64 i64 f32 v128 i32)
		(local.get 4) (local.get 3) (local.get 2) (local.get 1) (local.get 0))
	(func (export "widen") (param i32) (result i64) (i64.extend_i32_u (local.get 0)))
	(func (export "narrow") (param i64) (result i32) (i32.wrap_i64 (local.get 0)))
	(func (export "pair") (result i32 i32) (i32.const -1) (i32.const 2))
	(func (export "nothing"))
	(func (export "fail") (param i32) unreachable)
	(func (export "null") (result externref) (ref.null extern)))`

func TestBindBits(t *testing.T) {
	const junk = 0xdeadbeef << 32
	inst := instantiate(t, shuffler, nil)
	for name, c := range map[string]struct{ words, want []uint64 }{
		"reverse": {[]uint64{junk | 1, junk | 2, junk | 3, junk | 4, junk | 5, junk | 6}, []uint64{junk | 6, junk | 5, 4, junk | 2, junk | 3, 1}},
		"widen":   {[]uint64{junk | 7, 8}, []uint64{7, 8}},
		"narrow":  {[]uint64{junk | 7}, []uint64{7}},
		"pair":    {[]uint64{junk, junk}, []uint64{0xffffffff, 2}},
		"nothing": {},
	} {
		call := must(pith.BindBits(inst.Func(name)))
		if err := call(t.Context(), c.words); err != nil || !slices.Equal(c.words, c.want) {
			t.Errorf("%s gives %#x and %v, want %#x", name, c.words, err, c.want)
		}
		if n := testing.AllocsPerRun(100, func() { _ = call(t.Context(), c.words) }); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func TestBindBitsErrors(t *testing.T) {
	inst := instantiate(t, shuffler, nil)
	bind := func(f *pith.Func) error {
		_, err := pith.BindBits(f)
		return err
	}
	for want, err := range map[string]error{
		"no such function":    bind(inst.Func("missing")),
		"a reference":         bind(inst.Func("null")),
		"in no store":         bind(action(func(*pith.Caller) error { return nil })),
		"got 1 words, need 2": must(pith.BindBits(inst.Func("pair")))(t.Context(), []uint64{0}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	err := must(pith.BindBits(inst.Func("fail")))(t.Context(), []uint64{0})
	if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind != pith.TrapUnreachable {
		t.Errorf("got %v, want a trap", err)
	}
}

func TestHostFuncBits(t *testing.T) {
	const junk = 0xdeadbeef << 32
	i32, i64, f32, v128 := pith.TypeI32, pith.TypeI64, pith.TypeF32, pith.TypeV128
	var got []uint64
	host := pith.HostFuncBits(pith.FuncType{Params: []pith.ValueType{i32, v128, f32}, Results: []pith.ValueType{i64, v128, i32, i32}},
		func(_ *pith.Caller, words []uint64) error {
			got = append(got[:0], words...)
			copy(words, []uint64{junk | 5, junk | 6, junk | 7, junk | 8, junk | 9})
			return nil
		})
	inst := instantiate(t, `(module
		(import "env" "f" (func $f (param i32 v128 f32) (result i64 v128 i32 i32)))
		(func (export "f") (param i32 v128 f32) (result i64 v128 i32 i64)
			(call $f (local.get 0) (local.get 1) (local.get 2)) i64.extend_i32_u))`, env{"f": host})
	call := must(pith.BindBits(inst.Func("f")))
	for range 2 {
		words := []uint64{junk | 1, junk | 2, junk | 3, junk | 4, junk}
		if err := call(t.Context(), words); err != nil || !slices.Equal(words, []uint64{junk | 5, junk | 6, junk | 7, 8, 9}) {
			t.Errorf("the guest got %#x and %v", words, err)
		}
		if want := []uint64{1, junk | 2, junk | 3, 4, 0}; !slices.Equal(got, want) {
			t.Errorf("the host got %#x, want %#x", got, want)
		}
	}
	words := make([]uint64, 5)
	if n := testing.AllocsPerRun(100, func() { _ = call(t.Context(), words) }); n != 0 {
		t.Errorf("a call allocates %v times", n)
	}
}

func TestHostFuncBitsKeepsItsWordsWhileItCallsBack(t *testing.T) {
	failed := errors.New("negative")
	one := []pith.ValueType{pith.TypeI32}
	sum := pith.HostFuncBits(pith.FuncType{Params: one, Results: one}, func(c *pith.Caller, words []uint64) error {
		switch n := int32(words[0]); {
		case n < 0:
			return failed
		case n > 0:
			rest, err := c.Instance().Call(c.Context(), "sum", pith.I32(n-1))
			if err != nil {
				return err
			}
			words[0] += uint64(rest[0].I32())
		}
		return nil
	})
	inst := instantiate(t, `(module (import "env" "sum" (func $sum (param i32) (result i32)))
		(func (export "sum") (param i32) (result i32) (call $sum (local.get 0))))`, env{"sum": sum})
	if got := must(inst.Call(t.Context(), "sum", pith.I32(100)))[0].I32(); got != 5050 {
		t.Errorf("got %d, want 5050", got)
	}
	if _, err := inst.Call(t.Context(), "sum", pith.I32(-1)); !errors.Is(err, failed) {
		t.Errorf("got %v, want the host's error", err)
	}
}

func TestHostFuncBitsRefusesReferences(t *testing.T) {
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "use DynamicHostFunc") {
			t.Errorf("the panic is %q", message)
		}
	}()
	pith.HostFuncBits(pith.FuncType{Results: []pith.ValueType{pith.TypeExternRef}}, nil)
}
