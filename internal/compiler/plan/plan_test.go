package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/wattest"
)

func planOf(t *testing.T, text string, small bool) *Plan {
	t.Helper()
	m, summaries := wattest.Validated(t, text)
	return New(m, summaries, Options{Small: small}, nil)
}

// funcsThat lists the indexes of the functions of which something holds.
func funcsThat(p *Plan, holds func(Func) bool) (list []int) {
	for i, f := range p.Funcs {
		if holds(f) {
			list = append(list, i)
		}
	}
	return list
}

func TestWhichFunctionsCanRunAndWhichEscape(t *testing.T) {
	for _, test := range []struct {
		name, text         string
		reachable, escapes []int
	}{
		{"an export and what it calls", `(func (export "f") call 1) (func call 2) (func) (func call 0)`, []int{0, 1, 2}, []int{0}},
		{"the start function", `(func) (func) (start 1)`, []int{1}, []int{1}},
		{"no cycle that nothing enters", `(func call 1) (func call 0)`, nil, nil},
		{"only the imports that are called", `(import "m" "a" (func)) (import "m" "b" (func)) (func (export "f") call 1)`, []int{1, 2}, []int{2}},
		{"a reference in code that can run", `(func (export "f") (drop (ref.func 1))) (func) (func (drop (ref.func 3))) (func)
			(elem declare func 1 3)`, []int{0, 1}, []int{0, 1}},
		{"a reference in a global", `(func) (global funcref (ref.func 0))`, []int{0}, []int{0}},
		{"of a constant table, the type that is called", `(table funcref (elem 1 2))
			(func (export "f") (call_indirect (i32.const 0))) (func) (func (param i32))`, []int{0, 1}, []int{0}},
		{"all of an exported table", `(table (export "t") funcref (elem 0 1)) (func) (func (param i32))`, []int{0, 1}, []int{0, 1}},
		{"no passive segment that no code names", `(func) (elem func 0)`, nil, nil},
		{"a passive segment that code names", `(func) (elem func 0) (func (export "f") elem.drop 0)`, []int{0, 1}, []int{0, 1}},
	} {
		p := planOf(t, test.text, false)
		if got := funcsThat(p, func(f Func) bool { return f.Reachable }); !slices.Equal(got, test.reachable) {
			t.Errorf("%s: %v can run, want %v", test.name, got, test.reachable)
		}
		if got := funcsThat(p, func(f Func) bool { return f.Escapes }); !slices.Equal(got, test.escapes) {
			t.Errorf("%s: %v escape, want %v", test.name, got, test.escapes)
		}
	}
}

func TestATableIsConstantIfOnlyIndirectCallsCanSeeIt(t *testing.T) {
	const table = `(table 100 funcref) (func)`
	for text, want := range map[string]bool{
		table + `(elem (i32.const 1) 0) (func (call_indirect (table.size)))`: true,

		table + `(export "t" (table 0))`:                                            false,
		table + `(func (drop (table.get (i32.const 0))))`:                           false,
		table + `(func (return_call_indirect (i32.const 0)))`:                       false,
		table + `(type (sub (func))) (func (call_indirect (type 0) (i32.const 0)))`: false,
		// Instantiating must trap.
		table + `(elem (i32.const 100) 0)`: false,
		// Its nulls would take too much room.
		table + `(elem (i32.const 0) 0) (elem (i32.const 99) 0)`: false,

		`(import "m" "g" (global i32))` + table + `(elem (global.get 0) 0)`: false,
		`(import "m" "t" (table 1 funcref))` + table:                        false,
	} {
		tables := planOf(t, text, false).Tables
		if got := tables[len(tables)-1]; got.Constant != want || (got.Slot == image.NoSlot) != want {
			t.Errorf("%s: got %+v, want Constant to be %t, and a slot otherwise", text, got, want)
		}
	}
}

func TestAConstantTableHoldsWhatWasWrittenLast(t *testing.T) {
	table := planOf(t, `(table 5 funcref) (func) (func) (func) (elem (i32.const 2) 0 0) (elem (i32.const 1) 1 2)`, false).Tables[0]
	if want := []Element{{1, 1}, {2, 2}, {3, 0}}; !slices.Equal(table.Elements, want) {
		t.Errorf("got %v, want %v", table.Elements, want)
	}
	if f, ok := table.Lookup(2); !ok || f != 2 {
		t.Errorf("element 2 is %d, %t", f, ok)
	}
	if f, ok := table.Lookup(0); ok {
		t.Errorf("the null at 0 is function %d", f)
	}
}

func TestWhereAFunctionIsInlined(t *testing.T) {
	const (
		calledOnce  = `(func (export "f") call 0)`
		calledTwice = `(func (export "f") call 0 call 0)`
		withObjects = calledTwice + `(type $s (struct)) (func (export "g") (drop (struct.new $s)))`
	)
	for _, test := range []struct {
		name, body string
		bytes      int // that the body is padded by
		rest       string
		small      bool
		want       Inlining
	}{
		{"a wrapper", "call 1", 0, calledTwice, false, InlineAlways},
		{"a tiny leaf", "", 12, calledTwice, true, InlineAlways},
		{"a short leaf", "", 40, calledTwice, false, InlineForSpeed},
		{"a short leaf, for size", "", 40, calledTwice, true, InlineNever},
		{"a short leaf with a loop", "(loop)", 40, calledTwice, false, InlineNever},
		{"a long leaf", "", 200, calledTwice, false, InlineNever},
		{"a long one with one call", "", 100, calledOnce, true, InlineAlways},
		{"the same, but exported", "", 200, calledOnce + `(export "e" (func 0))`, false, InlineNever},
		{"a very long one with one call", "", 1100, calledOnce, false, InlineNever},
		{"one that never returns", "unreachable", 0, calledOnce, false, InlineNever},
		{"one with a tail call", "return_call 1", 0, calledOnce, false, InlineNever},
		{"a forwarder", "call 1", 16, calledTwice, true, InlineAlways},
		{"two calls", "call 1 call 2", 16, calledTwice + "(func)", false, InlineNever},
		{"two calls among objects", "call 1 call 2", 16, withObjects, false, InlineWhereHot},
		{"two calls beside an unused struct", "call 1 call 2", 16, calledTwice + `(func) (type (struct))`, false, InlineNever},
	} {
		text := fmt.Sprintf("(func %s %s) %s", strings.Repeat("nop ", test.bytes), test.body, test.rest)
		if got := planOf(t, text, test.small).Funcs[0].Inline; got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, got, test.want)
		}
	}
}

func TestThePrimaryRegionIsTheOneMostUsed(t *testing.T) {
	const (
		point = `(type $point (struct))`
		load  = `(drop (i32.load (i32.const 0)))`
		alloc = `(drop (struct.new $point))`
	)
	exported := func(body string) string { return `(func (export "f") ` + body + `)` }
	first := ir.MemoryRegion(0)
	for _, test := range []struct {
		name, text string
		want       ir.Region
	}{
		{"neither", ``, ir.NoRegion},
		{"a memory", `(memory 1)`, first},
		{"a 64-bit memory", `(memory i64 1)`, ir.NoRegion},
		{"objects", point + exported(alloc), ir.Heap},
		{"objects and a 64-bit memory", point + `(memory i64 1)` + exported(alloc+strings.Repeat(`(drop (i32.load (i64.const 0)))`, 2)), ir.Heap},
		{"an unused struct type", point + `(memory 1)` + exported(load), first},
		{"objects in code that cannot run", point + `(memory 1) (func ` + alloc + alloc + `)` + exported(load), first},
		{"mostly loads", point + `(memory 1)` + exported(load+load+alloc), first},
		{"mostly objects", point + `(memory 1)` + exported(load+alloc+alloc), ir.Heap},
		{"loads from another memory", point + `(memory 1) (memory 1)` + exported(alloc+strings.Repeat(`(drop (i32.load 1 (i32.const 0)))`, 2)), ir.Heap},
	} {
		p := planOf(t, test.text, false)
		if p.Primary != test.want || (p.PrimarySlot() == image.NoSlot) != (test.want == ir.NoRegion) {
			t.Errorf("%s: got %v in slot %d, want %v", test.name, p.Primary, p.PrimarySlot(), test.want)
		}
	}
}

func TestAGlobalHasASlotOnlyIfItNeedsOne(t *testing.T) {
	globals := planOf(t, `
		(import "m" "shared" (global $shared (mut i32)))
		(import "m" "unused" (global $unused i32))
		(global $known i64 (i64.const 7))
		(global $rare (mut v128) (v128.const i64x2 0 0))
		(global $busy (mut i32) (i32.const 0))
		(func (export "f")
			(global.set $busy (global.get $busy))
			(drop (global.get $known)) (drop (global.get $rare)))`, false).Globals
	shared, unused, known, rare, busy := globals[0], globals[1], globals[2], globals[3], globals[4]
	if !shared.Indirect || shared.Slot == image.NoSlot || shared.Slot%8 != 0 {
		t.Errorf("an imported variable is %+v, want a slot for its address", shared)
	}
	if unused != (Global{Slot: image.NoSlot}) {
		t.Errorf("an unused import is %+v, want nothing", unused)
	}
	if known.Slot != image.NoSlot || known.Constant == nil || known.Constant.Op != wasm.OpI64Const || known.Constant.Imm != 7 {
		t.Errorf("a constant is %+v, want its value and no slot", known)
	}
	if busy.Slot == image.NoSlot || busy.Slot+4 > rare.Slot || rare.Slot%16 != 0 || rare.Slot+16 > shared.Slot {
		t.Errorf("the slots are %d, %d and %d, want them aligned, apart, and the busiest first", busy.Slot, rare.Slot, shared.Slot)
	}
}
