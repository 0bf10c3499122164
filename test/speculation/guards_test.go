package speculation

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// In each module, index 0 leads to 7, and nothing else does.
const (
	funcs = `(type $t (func (result i32))) (type $open (sub (func (result i32))))
		(func $seven (type $t) (i32.const 7)) (func $eight (type $t) (i32.const 8)) (func $sub (type $open) (i32.const 7))`
	constantTable = funcs + `(table funcref (elem $seven $eight))`
	sharedTable   = funcs + `(table (export "t") funcref (elem $seven $eight))`
	typedTable    = funcs + `(table 2 (ref null $t)) (elem (i32.const 0) (ref $t) (ref.func $seven) (ref.func $eight))`
	memory32      = `(memory 1) (data (i32.const 65532) "\07")`
	memory64      = `(memory i64 1) (data (i64.const 0) "\07")`

	x32, x64 = `(i32.wrap_i64 (local.get $x))`, `(local.get $x)`
)

type access struct {
	name, fields, body string
	index              int64
}

var jumpTable = access{"br_table", ``, `(block (block (block (br_table 0 1 2 1 2 1 2` + x32 + `)) (return (i32.const 7))) (return (i32.const 8))) (i32.const 9)`, -8}

var builds = map[string]build.Request{"speed": {}, "size": {Optimize: "size"}, "records": {Frames: "per-call"}}

func (a access) compile(t *testing.T, request build.Request) *image.Image {
	testenv.NeedRuntime(t)
	binary := must(wat.Assemble(fmt.Sprintf(`(module %s (func (export "f") (param $x i64) (result i32) %s))`, a.fields, a.body)))
	return must(build.Compile(t.Context(), binary, build.Config{Options: must(request.Options()), Verify: true})).Image
}

var cases = []access{
	{"call_indirect in a constant table", constantTable, `(call_indirect (type $t)` + x32 + `)`, 1000},
	{"call_indirect in a table that starts late", funcs + `(table 9 funcref) (elem (i32.const 5) $seven $eight)`, `(call_indirect (type $t)` + x32 + `)`, 3},
	{"call_indirect in a shared table", sharedTable, `(call_indirect (type $t)` + x32 + `)`, 1000},
	{"call_indirect in a 64-bit table", funcs + `(table i64 funcref (elem $seven $eight))`, `(call_indirect (type $t)` + x64 + `)`, 1<<32 + 1},
	{"call_indirect with subtypes", funcs + `(table funcref (elem $sub $eight))`, `(call_indirect (type $open)` + x32 + `)`, 1000},
	{"return_call_indirect", constantTable, `(return_call_indirect (type $t)` + x32 + `)`, 1000},
	{"table.get", typedTable, `(call_ref $t (table.get` + x32 + `))`, 1000},
	{"table.get at a constant", typedTable, `(call_ref $t (table.get (i32.const 1000)))`, 0},
	{"table.get twice", typedTable, `(drop (table.get` + x32 + `)) (call_ref $t (table.get` + x32 + `))`, 1000},
	{"table.get after the guest's own test", typedTable,
		`(if (i32.ge_u` + x32 + `(table.size)) (then unreachable)) (call_ref $t (table.get` + x32 + `))`, 1000},
	{"table.set", typedTable,
		`(table.set (i32.const 0) (ref.func $eight)) (table.set` + x32 + `(ref.func $seven)) (call_ref $t (table.get (i32.const 0)))`, 1000},
	{"load from a 64-bit memory", memory64, `(i32.load` + x64 + `)`, 1 << 40},
	{"load at a constant in a 64-bit memory", memory64, `(i32.load (i64.const 0x100_0000_0000))`, 0},
	{"load after the guest's own test", memory64, `(if (i64.ge_u` + x64 + `(i64.const 0x10_0000_0000)) (then unreachable)) (i32.load` + x64 + `)`, 1 << 40},
	{"store to a 64-bit memory", `(memory i64 1)`, `(i32.store` + x64 + `(i32.const 7)) (i32.load (i64.const 0))`, -8},
	{"vector load from a 64-bit memory", memory64, `(i32x4.extract_lane 1 (v128.load32_splat` + x64 + `))`, 1 << 40},
	{"load with a large offset", `(memory 2049) (data (i32.const 0x800_0000) "\07")`, `(i32.load offset=0x800_0000` + x32 + `)`, -8},
	{"large offset in a second memory", `(memory 1) (memory $m 2049) (data (memory $m) (i32.const 0x800_0000) "\07")`,
		`(i32.load $m offset=0x800_0000` + x32 + `)`, -8},
	{"short memory.copy", memory64, `(memory.copy (i64.const 8)` + x64 + `(i64.const 4)) (i32.load (i64.const 8))`, 1 << 40},

	// A range that is out of bounds becomes empty.
	{"memory.fill", memory32, `(memory.fill (i32.const 65532) (i32.const 8)` + x32 + `) (i32.load (i32.const 65532))`, 1000},
	{"memory.copy", memory32, `(memory.copy (i32.const 65532) (i32.const 4)` + x32 + `) (i32.load (i32.const 65532))`, 1000},
	{"memory.fill past a 64-bit memory", memory64, `(memory.fill` + x64 + `(i32.const 8) (i64.const 100)) (i32.load (i64.const 0))`, 1 << 40},
	{"memory.copy that wraps round", memory64, `(memory.copy (i64.const 0)` + x64 + `(i64.const 100)) (i32.load (i64.const 0))`, -8},
}

func TestABadIndexReachesOnlyTheFirstElement(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, c.reachesOnlyTheFirst)
	}
}

// Code that is to be small leaves memory.init to a service.
func TestABadMemoryInitBecomesEmpty(t *testing.T) {
	for _, c := range []access{
		{"memory.init past its memory", memory32 + `(data $d "\08\08\08\08\08")`,
			`(memory.init $d (i32.const 65532) (i32.const 0)` + x32 + `) (i32.load (i32.const 65532))`, 5},
		{"memory.init past its segment", memory32 + `(data $d "\08")`,
			`(memory.init $d (i32.const 65532)` + x32 + `(i32.const 4)) (i32.load (i32.const 65532))`, 1 << 30},
	} {
		c.reachesOnlyTheFirstIn(t, c.name, build.Request{})
	}
}

func (a access) reachesOnlyTheFirst(t *testing.T) {
	for name, request := range builds {
		a.reachesOnlyTheFirstIn(t, name, request)
	}
}

func (a access) reachesOnlyTheFirstIn(t *testing.T, name string, request build.Request) {
	img := a.compile(t, request)
	if got, err := call(t, img, a.index); err == nil && got == pith.I32(7) {
		t.Fatalf("%s: the index is not out of bounds", name)
	}
	if got, err := call(t, mispredicted(img), a.index); err != nil || got != pith.I32(7) {
		t.Errorf("%s: got %v and %v, want what index 0 leads to", name, got, err)
	}
}

func call(t *testing.T, built *image.Image, index int64, options ...pith.InstanceOption) (pith.Value, error) {
	img := must(pith.Load(built.Bytes(), nil))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), nil, options...))
	defer inst.Close()
	results, err := inst.Call(t.Context(), "f", pith.I64(index))
	if err != nil {
		return pith.Value{}, err
	}
	return results[0], nil
}

// mispredicted returns an image in which no jump is taken for an index that is too large, and the
// jumps for one that is small enough always are.
func mispredicted(img *image.Image) *image.Image {
	p := *img.Program
	p.Code = bytes.Clone(p.Code)
	mispredict(p.Code, int(p.StubsStart), int(p.AdaptersStart))
	mispredict(p.Code, int(p.FunctionsStart), int(p.ConstantsStart))
	contents := image.Contents{Header: img.Header, Program: &p}
	return must(contents.Build())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
