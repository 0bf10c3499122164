package frontend

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

func assemble(t *testing.T, fields string) []byte {
	t.Helper()
	binary, err := wat.Assemble("(module " + fields + ")")
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func decode(t testing.TB, binary []byte) *wasm.Module {
	t.Helper()
	m, err := wasm.Decode(binary)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func instructions(t *testing.T, m *wasm.Module, f wasm.FuncIndex) []wasm.Instr {
	t.Helper()
	var r wasm.Reader
	if err := r.ResetBody(m, f); err != nil {
		t.Fatal(err)
	}
	var list []wasm.Instr
	for r.More() {
		in, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, *in)
	}
	return list
}

func summarize(t *testing.T, fields string) *wasm.Summary {
	t.Helper()
	var s wasm.Summary
	if err := wasm.NewValidator(decode(t, assemble(t, fields)), nil).Validate(0, &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestImmediates(t *testing.T) {
	for text, want := range map[string]wasm.Instr{
		"local.get 5":                    {Op: wasm.OpLocalGet, Index: 5},
		"call 300":                       {Op: wasm.OpCall, Index: 300},
		"i32.const -1":                   {Op: wasm.OpI32Const, Imm: 0xffffffff},
		"i32.const 63":                   {Op: wasm.OpI32Const, Imm: 63},
		"i32.const -0x80000000":          {Op: wasm.OpI32Const, Imm: 0x80000000},
		"i64.const -2":                   {Op: wasm.OpI64Const, Imm: 1<<64 - 2},
		"f32.const -nan:0x1":             {Op: wasm.OpF32Const, Imm: 0xff800001},
		"f64.const 1":                    {Op: wasm.OpF64Const, Imm: 0x3ff << 52},
		"i32.load offset=8":              {Op: wasm.OpI32Load, Imm: 8, Align: 2},
		"i64.store 3 offset=0x100000000": {Op: wasm.OpI64Store, Index: 3, Imm: 1 << 32, Align: 3},
		"v128.load16_lane offset=2 7":    {Op: wasm.OpV128Load16Lane, Imm: 2, Align: 1, Lane: 7},
		"v128.const i64x2 1 2":           {Op: wasm.OpV128Const, V128: [16]byte{0: 1, 8: 2}},
		"call_indirect 2 (type 0)":       {Op: wasm.OpCallIndirect, Index2: 2},
		"table.init 1 2":                 {Op: wasm.OpTableInit, Index: 2, Index2: 1},
		"memory.copy 1 2":                {Op: wasm.OpMemoryCopy, Index: 1, Index2: 2},
		"br_table 1 200 3":               {Op: wasm.OpBrTable, Targets: []uint32{1, 200}, Index: 3},
		"select (result f32)":            {Op: wasm.OpSelectTyped, Type: wasm.F32},
		"ref.null extern":                {Op: wasm.OpRefNull, Type: wasm.ExternRef},
		"loop (result v128) end":         {Op: wasm.OpLoop, Block: wasm.BlockType{Result: wasm.V128}},
		"block (param i32) end":          {Op: wasm.OpBlock, Block: wasm.BlockType{HasIndex: true, Index: 1}},
		"try_table (catch_ref 4 0) (catch_all 1) end": {
			Op: wasm.OpTryTable, Catches: []wasm.Catch{{Ref: true, Tag: 4}, {All: true, Label: 1}},
		},
		"br_on_cast 1 funcref (ref 0)": {Op: wasm.OpBrOnCast, Index: 1, From: wasm.FuncRef, Type: wasm.ValType{Kind: wasm.KindRef}},
	} {
		want.Offset = 3 // after the count of bodies, the size of this one, and its count of locals
		// The Reader takes a short cut when a few more bytes follow.
		for _, padding := range []string{"", " nop nop"} {
			got := instructions(t, decode(t, assemble(t, "(func "+text+padding+")")), 0)[0]
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\ngot  %+v\nwant %+v", text, got, want)
			}
		}
	}
}

func TestFeatures(t *testing.T) {
	const typedRefs = wasm.FeatureFunctionReferences
	for fields, want := range map[string]wasm.Features{
		`(table 1 funcref) (table 1 externref) (func (result i32 i32) unreachable)`: 0,
		`(func (drop (ref.func 0))) (elem declare func 0)`:                          0,
		`(import "" "" (global i32)) (global i32 (global.get 0))`:                   0,
		`(rec (type (func)))`: 0,

		`(func (local v128))`:                                      wasm.FeatureSIMD,
		`(func (block (result v128) unreachable) drop)`:            wasm.FeatureSIMD,
		`(func unreachable f32x4.relaxed_min drop)`:                wasm.FeatureSIMD | wasm.FeatureRelaxedSIMD,
		`(func return_call 0)`:                                     wasm.FeatureTailCalls,
		`(func (param (ref extern)))`:                              typedRefs,
		`(func (drop (ref.null 0)))`:                               typedRefs,
		`(func unreachable select (result (ref func)) drop)`:       typedRefs,
		`(table 1 funcref (ref.null func))`:                        typedRefs,
		`(func) (elem (ref func) (ref.func 0))`:                    typedRefs,
		`(type (func (param (ref null 0))))`:                       typedRefs | wasm.FeatureGC,
		`(type (sub (func)))`:                                      wasm.FeatureGC,
		`(rec (type (func)) (type (func)))`:                        wasm.FeatureGC,
		`(global funcref (ref.null nofunc))`:                       wasm.FeatureGC,
		`(tag)`:                                                    wasm.FeatureExceptions,
		`(func (local exnref))`:                                    wasm.FeatureExceptions,
		`(func try catch_all end)`:                                 wasm.FeatureLegacyExceptions,
		`(table i64 1 funcref)`:                                    wasm.FeatureMemory64,
		`(import "" "" (memory 1)) (memory 1)`:                     wasm.FeatureMultiMemory,
		`(global i32 (i32.add (i32.const 1) (i32.const 2)))`:       wasm.FeatureExtendedConst,
		`(global i32 (i32.const 1)) (global i32 (global.get 0))`:   wasm.FeatureExtendedConst,
		`(memory 1 1 shared)`:                                      wasm.FeatureThreads,
		`(memory 1) (func (drop (i32.atomic.load (i32.const 0))))`: wasm.FeatureThreads,
	} {
		if got, err := validate(assemble(t, fields)); got != want || err != nil {
			t.Errorf("%s: got %v and error %v, want %v", fields, got, err, want)
		}
	}
}

func TestReturns(t *testing.T) {
	for body, want := range map[string]bool{
		"":                                                true,
		"unreachable":                                     false,
		"unreachable return":                              false,
		"return unreachable":                              true,
		"local.get 0 return_call 0":                       true,
		"block unreachable end":                           false,
		"block br 0 end":                                  true,
		"block br 1 end unreachable":                      true,
		"block unreachable br 0 end":                      false,
		"unreachable block br 0 end":                      false,
		"loop br 0 end":                                   false,
		"loop local.get 0 br_if 0 end":                    true,
		"local.get 0 br_if 0 unreachable":                 true,
		"local.get 0 if unreachable end":                  true,
		"local.get 0 if else br 0 end":                    true,
		"local.get 0 if else throw 0 end":                 true,
		"loop local.get 0 br_table 0 0 end":               false,
		"loop local.get 0 br_table 1 0 end":               true,
		"local.get 0 if unreachable else unreachable end": false,
		"try throw 0 catch_all end":                       true,
		"try throw 0 catch_all rethrow 0 end":             false,
		"try_table (catch_all 0) throw 0 end unreachable": true,
		"ref.null func br_on_null 0 unreachable":          true,
	} {
		if got := summarize(t, "(func (param i32) "+body+") (tag)").Returns; got != want {
			t.Errorf("%q: Returns is %v, want %v", body, got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	got := summarize(t, `
		(func
			call 1 call 1 return_call 0
			(call_indirect 1 (type 0))
			(drop (table.size 0))
			(table.set 2 (ref.func 1))
			(table.copy 3 2)
			(global.set 1 (global.get 0)))
		(func (export "f"))
		(table 0 funcref) (table 0 funcref) (table 0 funcref) (table 0 funcref)
		(global i32 (i32.const 0)) (global (mut i32) (i32.const 0))`)
	want := &wasm.Summary{
		Features:       wasm.FeatureTailCalls,
		Ops:            got.Ops,
		Calls:          []wasm.FuncIndex{1, 1, 0},
		Refs:           []wasm.FuncIndex{1},
		Indirect:       []wasm.IndirectCall{{Table: 1}},
		TablesAccessed: []wasm.TableIndex{2, 3, 2},
		GlobalsUsed:    []wasm.GlobalIndex{0, 1},
		Returns:        true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}

	ops := summarize(t, "(func unreachable i64x2.add drop)").Ops
	ops.Add(&got.Ops)
	var names []string
	for op := range wasm.NumOpcodes {
		if ops.Has(op) {
			names = append(names, op.String())
		}
	}
	const wantNames = "unreachable end call call_indirect return_call drop global.get global.set table.set ref.func table.copy table.size i64x2.add"
	if got := strings.Join(names, " "); got != wantNames {
		t.Errorf("got  %s\nwant %s", got, wantNames)
	}
}

func TestElemItems(t *testing.T) {
	m := decode(t, assemble(t, `(func) (func)
		(elem func 1 0)
		(elem funcref (ref.func 1) (ref.func 0))
		(elem funcref (ref.func 1) (ref.null func))`))
	for i, e := range m.Elems[:2] {
		if !slices.Equal(e.Funcs, []wasm.FuncIndex{1, 0}) || e.Exprs != nil {
			t.Errorf("segment %d: got %+v, want plain functions", i, e)
		}
	}
	want := []wasm.ConstExpr{{0xd2, 1, 0x0b}, {0xd0, 0x70, 0x0b}}
	if e := m.Elems[2]; e.Funcs != nil || !reflect.DeepEqual(e.Exprs, want) {
		t.Errorf("got %+v, want expressions %v", e, want)
	}
}

func TestTypesAreEquivalentAcrossModules(t *testing.T) {
	const pair = `(rec (type $a (sub (struct (field (ref null $b))))) (type $b (sub $a (struct (field (ref null $b)) (field i8)))))`
	first := decode(t, assemble(t, pair+`(type (func (param i32))) (type (func (param i32)))`))
	second := decode(t, assemble(t, `(type (func (param i32))) (type (sub (func (param i32))))`+pair+
		`(type (sub (struct (field (ref null $b)))))`))
	var r wasm.Registry
	ids := [][]wasm.CanonicalID{r.Register(first.Types), r.Register(second.Types)}
	if want := [][]wasm.CanonicalID{{0, 1, 2, 2}, {2, 3, 0, 1, 4}}; !reflect.DeepEqual(ids, want) {
		t.Errorf("got IDs %v, want %v", ids, want)
	}
	if !r.IsSubtype(1, 0) || r.IsSubtype(0, 1) || r.IsSubtype(1, 4) {
		t.Error("type 1 should extend type 0, and no other")
	}
	if a, b := first.CanonicalType(1), first.CanonicalType(3); a != 1 || b != 2 {
		t.Errorf("got canonical types %d and %d, want 1 and 2", a, b)
	}
}

func TestNames(t *testing.T) {
	n := decode(t, assemble(t, `$app
		(type $point (struct (field i32) (field $y i32)))
		(func) (func $run (param i32) (local $i i32))
		(table $t 0 funcref) (memory $m 0) (global $g i32 (i32.const 0)) (elem $e func) (data $d) (tag $x)`)).Names()
	got := []string{
		n.Module, n.Types.Name(0), n.Fields[0].Name(1), n.Funcs.Name(0), n.Funcs.Name(1), n.Locals[1].Name(1), n.Locals[0].Name(0),
		n.Tables.Name(0), n.Memories.Name(0), n.Globals.Name(0), n.Elems.Name(0), n.Datas.Name(0), n.Tags.Name(0),
	}
	if want := []string{"app", "point", "y", "", "run", "i", "", "t", "m", "g", "e", "d", "x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
