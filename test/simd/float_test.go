package simd

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// Which NaN comes out is left open, so the rule for it is checked here and not against Wasmtime: it is
// quiet, and canonical unless an operand is a NaN that is not.
func TestMinAndMaxWithAConstant(t *testing.T) {
	numbers := []string{"0", "-0", "1", "-1", "0x1p-149", "inf", "-inf", "nan", "-nan", "nan:0x1"}
	for _, shape := range []struct {
		name, scalar        string
		quietNaN, magnitude uint64
	}{
		{"f32x4", "f32", 0x7fc0_0000, 1<<31 - 1},
		{"f64x2", "f64", 0x7ff8 << 48, 1<<63 - 1},
	} {
		type example struct{ op, x, c string }
		var examples []example
		var bodies []string
		for _, op := range []string{"min", "max"} {
			for _, x := range numbers {
				for _, c := range numbers {
					examples = append(examples, example{op, x, c})
					bodies = append(bodies, fmt.Sprintf(`
						(v128.store (i32.const 16) (%[1]s.splat (%[2]s.const %[4]s))) (call $clobber)
						(%[2]s.store (i32.const 0) (%[1]s.extract_lane 1 (%[1]s.%[3]s (v128.load (i32.const 16)) (v128.const %[1]s %[6]s))))
						(%[2]s.store (i32.const 8) (%[2]s.%[3]s (%[2]s.load (i32.const 16)) (%[2]s.const %[5]s)))`,
						shape.name, shape.scalar, op, x, c, strings.Repeat(c+" ", int(shape.name[4]-'0'))))
				}
			}
		}
		inst := instantiate(t, module(bodies...))
		memory, _ := inst.Memory().View(0, 16)
		for i, e := range examples {
			must(inst.Call(t.Context(), fmt.Sprint(i), pith.I32(0), pith.I32(0)))
			got, want := binary.LittleEndian.Uint64(memory), binary.LittleEndian.Uint64(memory[8:])
			if operands := e.x + e.c; strings.Contains(operands, "nan:") {
				got, want = got&shape.quietNaN, shape.quietNaN
			} else if strings.Contains(operands, "nan") {
				got, want = got&shape.magnitude, shape.quietNaN
			}
			if got != want {
				t.Errorf("%s.%s of %s and the constant %s: got %#x, want %#x", shape.name, e.op, e.x, e.c, got, want)
			}
		}
	}
}
