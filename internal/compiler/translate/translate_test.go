package translate

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/wattest"
)

// translated returns the IR of the function named $f, which it exports so that it can run.
func translated(t *testing.T, text string) *ir.Func {
	t.Helper()
	m, summaries := wattest.Validated(t, text+`(export "f" (func $f))`)
	f := new(ir.Func)
	if err := New(plan.New(m, summaries, plan.Options{}, nil)).Func(wasm.FuncIndex(m.Exports[0].Index), f); err != nil {
		t.Fatal(err)
	}
	if err := ir.Verify(f); err != nil {
		t.Fatalf("%v in\n%s", err, f)
	}
	return f
}

// all returns the instructions of f that have an operation, in order.
func all(f *ir.Func, op ir.Op) (list []*ir.Inst) {
	for _, b := range f.Layout {
		for _, v := range f.Blocks[b].Insts {
			if f.Insts[v].Op == op {
				list = append(list, &f.Insts[v])
			}
		}
	}
	return list
}

var noise = regexp.MustCompile(`^func.*|;.*`)

// words returns the text of some IR without its heading, origins and spacing.
func words(text string) string {
	return strings.Join(strings.Fields(noise.ReplaceAllString(text, "")), " ")
}

func TestWhatABodyBecomes(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{
			"operands are values, and a local is not read again on a straight path",
			`(func $f (param i32) (result i32) (i32.add (local.get 0) (local.tee 0 (i32.const 5))))`, `
			b0(v0 i32):
				set var0 v0
				set var0 5
				v1 i32 = add v0, 5
				return v1`,
		},
		{
			"what branches carry goes through a variable, which is read where paths meet",
			`(func $f (param i32) (result i32) (if (result i32) (local.get 0) (then (i32.const 1)) (else (i32.const 2))))`, `
			b0(v0 i32):
				set var0 v0
				branch v0, b1, b2
			b1:
				set var1 1
				jump b3
			b2:
				set var1 2
				jump b3
			b3:
				v1 i32 = get var1
				return v1`,
		},
		{
			"a loop reads its locals afresh",
			`(func $f (param i32) (loop (br_if 0 (local.get 0))))`, `
			b0(v0 i32):
				set var0 v0
				jump b1
			b1:
				v1 i32 = get var0
				branch v1, b1, b2
			b2:
				return`,
		},
		{
			"a table of branches has one edge for each target",
			`(func $f (block (block (br_table 0 1 0 1 (i32.const 9))) unreachable))`, `
			b0:
				switch 9 [0 1 0 1], b1, b2
			b1:
				trap "unreachable"
			b2:
				return`,
		},
		{
			"code that cannot be reached is left out",
			`(func $f return (block (if (i32.const 1) (then unreachable) (else unreachable))) (loop))`, `
			b0:
				return`,
		},
		{
			"nothing follows a call that cannot return",
			`(func $abort unreachable) (func $f call $abort call $abort)`, `
			b0:
				call func[0]
				no_return`,
		},
		{
			"a global that cannot change is its value",
			`(global i64 (i64.const 7)) (func $f (result i64) global.get 0)`, `
			b0:
				return 7`,
		},
		{
			"a known element of a constant table is called directly",
			`(import "m" "g" (func)) (table funcref (elem 0)) (func $f (call_indirect (i32.const 0)) (call_indirect (i32.const 1)))`, `
			b0:
				call func[0]
				call table[0].type[0] 1
				return`,
		},
		{
			"a short copy loads first, and stores from the end so as to trap before it writes",
			`(memory 1) (func $f (memory.copy (i32.const 100) (i32.const 200) (i32.const 11)))`, `
			b0:
				v0 i64 = load 8 200 +3
				v1 i64 = load 8 200 +0
				store 8 100, v0 +3
				store 8 100, v1 +0
				return`,
		},
		{
			"a long fill is a call",
			`(memory 1) (func $f (memory.fill (i32.const 0) (i32.const 1) (i32.const 65)))`, `
			b0:
				call memory[0].fill 0, 1, 65
				return`,
		},
	} {
		if f := translated(t, test.text); words(f.String()) != words(test.want) {
			t.Errorf("%s: got\n%swant%s", test.name, f, test.want)
		}
	}
}

func TestAnAccessNamesItsRegion(t *testing.T) {
	const (
		box   = `(type $box (struct (field i32))) (memory 1) (func $f (param (ref $box)) `
		load  = `(drop (i32.load offset=8 (i32.const 0)))`
		field = `(drop (struct.get $box 0 (local.get 0)))`
	)
	first, second := ir.MemoryRegion(0), ir.MemoryRegion(1)
	for _, test := range []struct {
		name, text      string
		region, primary ir.Region
		offset          uint32
		checked         bool
	}{
		{"the only memory", `(memory 1) (func $f ` + load + `)`, first, first, 8, false},
		{"another memory", `(memory 1) (memory 1) (func $f (drop (i32.load 1 offset=8 (i32.const 0))))`, second, first, 8, false},
		{"a 64-bit memory", `(memory i64 1) (func $f (drop (i32.load offset=8 (i64.const 0))))`, first, ir.NoRegion, 8, true},
		{"an offset past the guard", `(memory 1) (func $f (drop (i32.load offset=0xf0000000 (i32.const 0))))`, first, first, 0, true},
		{"a field among fields", box + field + `)`, ir.Heap, ir.Heap, abi.ObjectHeaderSize, false},
		{"a field among loads", box + field + load + load + `)`, ir.Heap, first, abi.ObjectHeaderSize, false},
		{"a load among fields", box + load + field + field + `)`, first, ir.Heap, 8, false},
	} {
		f := translated(t, test.text)
		in, checked := all(f, ir.OpLoad)[0], len(all(f, ir.OpCheckIndex)) > 0
		if in.Region() != test.region || f.Primary != test.primary || in.Offset() != test.offset || checked != test.checked || !in.CanTrap() {
			t.Errorf("%+v: got %v as the primary region, and\n%s", test, f.Primary, f)
		}
	}
}

func TestAnInlinedInstructionKnowsItsCalls(t *testing.T) {
	f := translated(t, `
		(func $inner (result i32) (i32.div_u (i32.const 1) (i32.const 0)))
		(func $outer (result i32) call $inner)
		(func $f (result i32) (i32.eqz (call $outer)))`)
	// A body here is its size, its number of locals and then its code, after the number of bodies.
	want := []frametable.Inline{{Site: 16, Callee: 1}, {Parent: 1, Site: 11, Callee: 0}}
	if !slices.Equal(f.Inlines, want) || len(all(f, ir.OpCall)) > 0 {
		t.Fatalf("got\n%swant no calls but the inlined %+v", f, want)
	}
	for op, want := range map[ir.Op]frametable.Origin{ir.OpDivU: {Offset: 7, Inline: 2}, ir.OpCompare: {Offset: 18}} {
		if got := all(f, op)[0].Origin; got != want {
			t.Errorf("%s is from %+v, want %+v", op, got, want)
		}
	}
}

func TestHowManyOfAnOperationABodyGets(t *testing.T) {
	const (
		imported = `(import "m" "g" (func $g)) (memory 1)`
		box      = `(type $box (struct)) (memory 1)`
		alloc    = `(drop (struct.new $box))`
		load     = `(drop (i32.load (i32.const 0)))`
	)
	leaf := `(func $leaf ` + strings.Repeat("nop ", 40) + `)`
	for _, test := range []struct {
		name, text string
		op         ir.Op
		want       int
	}{
		{"a recursion is inlined once", `(func $r call $r) (func $f call $r)`, ir.OpCall, 1},
		{"a short leaf is inlined at each call", leaf + `(func $f (loop call $leaf) call $leaf call $leaf)`, ir.OpCall, 0},
		{"only a call in a try can catch", imported + `(func $f call $g (try_table (catch_all 0) call $g call $g) call $g)`, ir.OpCatch, 2},
		{"growing a memory cannot throw", imported + `(func $f (try_table (catch_all 0) (drop (memory.grow (i32.const 1)))))`, ir.OpCatch, 0},
		{"structs share a check for room", box + `(func $f ` + alloc + alloc + alloc + `)`, ir.OpBranch, 1},
		{"also if the heap is not primary", box + `(func $f ` + alloc + alloc + load + load + load + `)`, ir.OpBranch, 1},
		{"but not across a trap", box + `(func $f ` + alloc + load + alloc + `)`, ir.OpBranch, 2},
	} {
		if f := translated(t, test.text); len(all(f, test.op)) != test.want {
			t.Errorf("%s: want %s %d times, got\n%s", test.name, test.op, test.want, f)
		}
	}
}
