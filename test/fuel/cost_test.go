package fuel

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// Each cost has one for entering "f", whose parameter is 300.
var costs = []struct {
	name, body string
	cost       uint64
}{
	{"nothing", ``, 1},
	{"free", `(nop) (block (loop)) (return) (drop (i32.const 1))`, 1},
	{"dead code", `(drop (i32.add (i32.const 1) (i32.const 2)))`, 4},
	{"then", `(if (local.get 0) (then (drop (i32.const 1))) (else (unreachable)))`, 4},
	{"else", `(if (i32.eqz (local.get 0)) (then (drop (i32.const 1))))`, 4},
	{"loop", `(loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))`, 1 + 300*5},
	{"table of branches", `(block (block (br_table 0 1 (local.get 0))) (drop (i32.const 1)))`, 3},
	{"call", `(call $nop)`, 3},
	{"indirect call", `(call_indirect (i32.const 0))`, 4},
	{"call of a reference", `(call_ref $v (ref.func $nop))`, 4},
	{"tail call", `(return_call $private)`, 4},
	{"caught", `(block (try_table (catch_all 0) (call $throw)))`, 5},
	{"caught, legacy", `try (call $throw) catch_all (drop (i32.const 1)) end`, 6},
	{"fiber", `(resume $k (cont.new $k (ref.func $nop)))`, 5},
	{"short fill", `(memory.fill (i32.const 0) (i32.const 0) (i32.const 16))`, 5 + 16},
	{"memory.fill", `(memory.fill (i32.const 0) (i32.const 0) (local.get 0))`, 5 + 300},
	{"long fill", `(memory.fill (i32.const 0) (i32.const 0) (i32.const 1_000_000))`, 5 + 1_000_000},
	{"64-bit fill", `(memory.fill $wide (i64.const 0) (i32.const 0) (i64.extend_i32_u (local.get 0)))`, 6 + 300},
	{"memory.copy", `(memory.copy (i32.const 0) (i32.const 1) (local.get 0))`, 5 + 300},
	{"memory.init", `(memory.init $data (i32.const 0) (i32.const 0) (i32.const 3))`, 5 + 3},
	{"memory.grow", `(drop (memory.grow (local.get 0)))`, 3},
	{"table.grow", `(drop (table.grow (ref.null func) (local.get 0)))`, 4 + 300},
	{"table.fill", `(table.fill (i32.const 1) (ref.null func) (local.get 0))`, 5 + 300},
	{"table.copy", `(table.copy (i32.const 1) (i32.const 2) (local.get 0))`, 5 + 300},
	{"table.init", `(table.init $elem (i32.const 1) (i32.const 0) (i32.const 2))`, 5 + 2},
	{"array.new", `(drop (array.new $bytes (i32.const 1) (local.get 0)))`, 4 + 300},
	{"array.new_fixed", `(drop (array.new_fixed $bytes 2 (i32.const 1) (i32.const 2)))`, 4},
	{"array.new_data", `(drop (array.new_data $bytes $data (i32.const 0) (i32.const 3)))`, 4 + 3},
	{"array.new_elem", `(drop (array.new_elem $funcs $elem (i32.const 0) (i32.const 2)))`, 4 + 2},
	{"array.fill", `(array.fill $bytes (call $bytes) (i32.const 0) (i32.const 1) (local.get 0))`, 6 + 503 + 300},
	{"array.copy", `(array.copy $bytes $bytes (call $bytes) (i32.const 0) (call $bytes) (i32.const 1) (local.get 0))`, 7 + 2*503 + 300},
	{"array.init_data", `(array.init_data $bytes $data (call $bytes) (i32.const 0) (i32.const 0) (i32.const 3))`, 6 + 503 + 3},
	{"array.init_elem", `(array.init_elem $funcs $elem (array.new_default $funcs (i32.const 4)) (i32.const 0) (i32.const 0) (i32.const 2))`, 7 + 4 + 2},
}

func withBody(body string) []byte {
	wide := "" // An emulator takes 400 MB for each such memory.
	if strings.Contains(body, "$wide") {
		wide = "(memory $wide i64 1)"
	}
	return assemble(fmt.Sprintf(`(module
		(type $v (func)) (type $k (cont $v)) (type $bytes (array (mut i8))) (type $funcs (array (mut funcref)))
		(memory 16) %s (table 400 funcref) (tag $e)
		(elem (i32.const 0) $nop) (elem $elem func $nop $nop) (data $data "abc")
		(func $nop) (func $private (drop (i32.const 1))) (func $throw (throw $e))
		(func $bytes (result (ref $bytes)) (array.new_default $bytes (i32.const 500)))
		(func (export "f") (param i32) %s))`, wide, body))
}

func TestWhatInstructionsCost(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		for _, c := range costs {
			t.Run(c.name, func(t *testing.T) { wantCost(t, k.instantiate(t, withBody(c.body), nil), c.cost, "f", pith.I32(300)) })
		}
	})
}

func TestAModuleCountsTheSameByItself(t *testing.T) {
	for _, c := range costs {
		inst := kind{}.instantiate(t, must(Counted(withBody(c.body))), nil)
		must(inst.Call(t.Context(), "f", pith.I32(300)))
		if got := must(inst.Global(Spent).Get()).I64(); uint64(got) != c.cost {
			t.Errorf("%s: counted %d, want %d", c.name, got, c.cost)
		}
		inst.Close()
	}
}

func TestABulkInstructionThatIsNotPaidForDoesNothing(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		inst := k.instantiate(t, assemble(`(module (memory i64 1)
			(func (export "fill") (param i64) (memory.fill (i64.const 0) (i32.const 7) (local.get 0))))`), nil)
		for _, c := range []struct {
			fuel   uint64
			length int64
		}{{1004, 1000}, {ample, math.MaxInt64}, {ample, math.MinInt64}, {ample, -1}} {
			used, err := spend(t, inst, c.fuel, "fill", pith.I64(c.length))
			if first, _ := inst.Memory().View(0, 1); used != c.fuel || trapKind(err) != pith.TrapOutOfFuel || first[0] != 0 {
				t.Errorf("filling %d bytes used %d of %d, wrote %d and gave %v", c.length, used, c.fuel, first[0], err)
			}
		}
	})
}
