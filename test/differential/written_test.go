//go:build cgo

package differential

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// agree checks one function that takes $x and $y and returns an i64, for each pair of arguments.
func agree(t *testing.T, body string, xs, ys []int64) {
	t.Helper()
	testenv.NeedRuntime(t)
	p := program{Hosts: []signature{{}}, Stateless: true}
	var err error
	if p.binary, err = wat.Assemble(`(module (import "host" "0" (func $host)) (memory (export "memory") 1)
		(func (export "f") (param $x i32) (param $y i64) (result i64) ` + body + `))`); err != nil {
		t.Fatal(err)
	}
	pattern := make([]byte, pith.PageSize)
	for i := range pattern {
		pattern[i] = byte(i % 251)
	}
	// No function writes far from the ends.
	const end = 512
	patches := []patch{{0, pattern}}
	for _, x := range xs {
		for _, y := range ys {
			p.Calls = append(p.Calls, call{Name: "f", Args: []number{{i32, uint64(uint32(x))}, {i64, uint64(y)}}, Patches: patches})
			patches = []patch{{0, pattern[:end]}, {pith.PageSize - end, pattern[pith.PageSize-end:]}}
		}
	}
	if _, _, err := check(t.Context(), p, everyKind(levels)); err != nil {
		t.Errorf("%.400s\n%v", body, err)
	}
}

func between(first, last int64) (list []int64) {
	for n := first; n <= last; n++ {
		list = append(list, n)
	}
	return list
}

func repeat(n int, part func(i int) string) string {
	return strings.Join(convert(upTo(n), part), "\n")
}

func TestCodeThatWasMiscompiled(t *testing.T) {
	for name, body := range map[string]string{
		"the value of a dispatch is used after it": `
			(loop $top
				(local.get $x)
				(block $done
					(block $first (br_table $first $done (local.get $x)))
					(local.set $x (i32.const 7))
					(br $top))
				(return (i64.extend_i32_u)))
			(unreachable)`,
		"a test of a narrow load is both kept and branched on": `
			(block $done
				(br_if $done (local.tee $x (i32.eqz (i32.and (i32.load8_u (local.get $x)) (i32.const 3)))))
				(call $host))
			(i64.extend_i32_u (local.get $x))`,
	} {
		t.Run(name, func(t *testing.T) { agree(t, body, append(between(0, 8), pith.PageSize), []int64{0}) })
	}
}

// The value of a join that is left with one way in becomes a constant only after its users have been folded.
func TestOperandsThatTurnConstantLate(t *testing.T) {
	for _, op := range []string{"shl", "shr_s", "shr_u", "rotl", "rotr", "mul", "and"} {
		for _, n := range []int{-1, 0, 1, 5, 64, 77} {
			late := fmt.Sprintf(`(i64.%s (local.get $y)
				(if (result i64) (i32.const 1) (then (call $host) (i64.const %d)) (else (call $host) (local.get $y))))`, op, n)
			for _, use := range []string{"%s", "(i64.add (local.get $y) %s)", "(i64.and %s (i64.const 0xfff))"} {
				agree(t, fmt.Sprintf(use, late), []int64{0}, []int64{-0x123456789abcdef})
			}
		}
	}
}

func TestCopiesAndFillsOfEveryShortLength(t *testing.T) {
	const target, length = "(local.get $x)", "(i32.wrap_i64 (local.get $y))"
	overlapping := append(between(200-34, 200+34), 200-65, 200-64, 200+64, 200+65)
	edge := []int64{pith.PageSize - 70, pith.PageSize - 17, pith.PageSize - 1, pith.PageSize, pith.PageSize + 1, -1}
	for _, form := range []string{
		"(memory.copy " + target + " (i32.const 200) %s) (i64.const 0)",
		"(memory.copy (i32.const 200) " + target + " %s) (i64.const 0)",
		"(memory.fill " + target + " (i32.const 0x1fe) %s) (i64.const 0)",
	} {
		agree(t, fmt.Sprintf(form, length), append(overlapping, edge...), append(between(0, 132), -1))
		for n := range 67 {
			agree(t, fmt.Sprintf(form, fmt.Sprintf("(i32.const %d)", n)),
				append(edge, pith.PageSize-int64(n), pith.PageSize-int64(n)+1, 183, 199, 201, 217), []int64{0})
		}
	}
}

func TestAStoreAcrossTheEndWritesNothing(t *testing.T) {
	const vector = "(i64x2.splat (local.get $y))"
	for _, store := range []string{
		"i64.store16 %s (local.get $x) (local.get $y)", "i64.store %s (local.get $x) (local.get $y)",
		"v128.store %s (local.get $x)" + vector, "v128.store64_lane %s 1 (local.get $x)" + vector,
	} {
		for _, offset := range []string{"", "offset=3"} {
			agree(t, "("+fmt.Sprintf(store, offset)+") (i64.const 0)", between(pith.PageSize-20, pith.PageSize), []int64{-1})
		}
	}
}

// The distance between the cases decides whether a table's entries take one, two or four bytes.
func TestJumpTablesOfEveryWidth(t *testing.T) {
	for _, steps := range []int{1, 100, 3000} {
		arm := repeat(steps, func(i int) string {
			return fmt.Sprintf("(local.set $y (i64.xor (i64.rotl (local.get $y) (i64.const 5)) (i64.const %d)))", i+1000)
		})
		agree(t, strings.Repeat("(block ", 6)+"(br_table 0 1 2 3 4 5 (local.get $x))"+strings.Repeat(")"+arm, 6)+"(local.get $y)",
			between(-1, 7), []int64{1})
	}
}

func TestFrameLargerThanTheProbeStep(t *testing.T) {
	const values = abi.StackProbeStep/16 + 100
	agree(t, repeat(values, func(i int) string { return fmt.Sprintf("(v128.load offset=%d (local.get $x))", i) })+
		"(call $host)"+strings.Repeat("(i64x2.sub)", values-1)+"(i64x2.extract_lane 1)", []int64{0, 5, 64_000}, []int64{0})
}

// So many nested loops are beyond the budget for dominance frontiers.
func TestDeeplyNestedLoops(t *testing.T) {
	const depth = 400
	agree(t, repeat(depth, func(i int) string {
		return fmt.Sprintf("(loop (local.set $y (i64.mul (i64.add (local.get $y) (i64.const %d)) (i64.const 3)))", i)
	})+repeat(depth, func(i int) string {
		return fmt.Sprintf("(br_if 0 (i32.eq (local.tee $x (i32.add (local.get $x) (i32.const 1))) (i32.const %d))))", 7*i)
	})+"(local.get $y)", []int64{-1, 0, 5, 299}, []int64{0, math.MinInt64})
}
