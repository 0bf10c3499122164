package simd

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// These are the operands for which the instructions of x86-64 and arm64 differ, from each other or from the
// deterministic results.
func TestRelaxedResultsAreTheSameOnEveryProcessor(t *testing.T) {
	const bytesInOrder = "i8x16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16"
	const ones, zeros, partialMask = "i64x2 -1 -1", "i64x2 0 0", "i64x2 0x80000000007f0f01 0x7fffffff8000ff80"
	const extremeBytes, highBytes = "i8x16 -128 -128 127 127 1 2 -1 -1 -128 -128 -128 -128 0 0 0 0", "i8x16 -128 -128 -1 -1 -3 4 127 127 -128 -128 -128 -128 0 0 0 0"
	examples := []struct {
		op       string
		operands []string
		want     string
	}{
		{"i8x16.relaxed_swizzle", []string{bytesInOrder, "i8x16 0 15 16 17 31 32 127 128 255 1 1 1 1 1 1 1"}, "i8x16 1 16 0 0 0 0 0 0 0 2 2 2 2 2 2 2"},
		{"i32x4.relaxed_trunc_f32x4_s", []string{"f32x4 nan 3e9 -3e9 -1.5"}, "i32x4 0 0x7fffffff 0x80000000 -1"},
		{"i32x4.relaxed_trunc_f32x4_u", []string{"f32x4 nan 5e9 -2 3e9"}, "i32x4 0 0xffffffff 0 3000000000"},
		{"i32x4.relaxed_trunc_f64x2_s_zero", []string{"f64x2 nan 3e9"}, "i32x4 0 0x7fffffff 0 0"},
		{"i32x4.relaxed_trunc_f64x2_u_zero", []string{"f64x2 -2 5e9"}, "i32x4 0 0xffffffff 0 0"},
		// The product is rounded, or overflows, before it is added.
		{"f32x4.relaxed_madd", []string{"f32x4 0x1.001p0 0x1p127 1 1", "f32x4 0x1.001p0 2 1 1", "f32x4 -0x1.002p0 -0x1p127 1 1"}, "f32x4 0 inf 2 2"},
		{"f32x4.relaxed_nmadd", []string{"f32x4 0x1.001p0 0x1p127 1 1", "f32x4 0x1.001p0 2 1 1", "f32x4 0x1.002p0 0x1p127 3 3"}, "f32x4 0 -inf 2 2"},
		{"f64x2.relaxed_madd", []string{"f64x2 0x1.00000004p0 0x1p1023", "f64x2 0x1.00000004p0 2", "f64x2 -0x1.00000008p0 -0x1p1023"}, "f64x2 0 inf"},
		{"f64x2.relaxed_nmadd", []string{"f64x2 0x1.00000004p0 0x1p1023", "f64x2 0x1.00000004p0 2", "f64x2 0x1.00000008p0 0x1p1023"}, "f64x2 0 -inf"},
		{"i8x16.relaxed_laneselect", []string{ones, zeros, partialMask}, partialMask},
		{"i16x8.relaxed_laneselect", []string{ones, zeros, partialMask}, partialMask},
		{"i32x4.relaxed_laneselect", []string{ones, zeros, partialMask}, partialMask},
		{"i64x2.relaxed_laneselect", []string{ones, zeros, partialMask}, partialMask},
		{"f32x4.relaxed_min", []string{"f32x4 0 -0 nan 1", "f32x4 -0 0 1 nan"}, "f32x4 -0 -0 nan nan"},
		{"f32x4.relaxed_max", []string{"f32x4 0 -0 nan 1", "f32x4 -0 0 1 nan"}, "f32x4 0 0 nan nan"},
		{"f64x2.relaxed_min", []string{"f64x2 -0 nan", "f64x2 0 1"}, "f64x2 -0 nan"},
		{"f64x2.relaxed_max", []string{"f64x2 0 nan", "f64x2 -0 1"}, "f64x2 0 nan"},
		{"i16x8.relaxed_q15mulr_s", []string{"i16x8 -32768 -32768 1 0 0 0 0 0", "i16x8 -32768 32767 16384 0 0 0 0 0"}, "i16x8 32767 -32767 1 0 0 0 0 0"},
		{"i16x8.relaxed_dot_i8x16_i7x16_s", []string{extremeBytes, highBytes}, "i16x8 32767 -254 5 -254 32767 32767 0 0"},
		{"i32x4.relaxed_dot_i8x16_i7x16_add_s", []string{extremeBytes, highBytes, "i32x4 1 2 3 4"}, "i32x4 32514 -247 65537 4"},
	}
	var bodies []string
	for _, e := range examples {
		var stores, loads string
		for i, operand := range e.operands {
			stores += output("v128", 32+16*i, "(v128.const "+operand+")")
			loads += input(32 + 16*i)
		}
		got, want := "("+e.op+loads+")", "(v128.const "+e.want+")"
		if strings.Contains(e.want, "nan") { // WebAssembly leaves the sign of a NaN open, in every instruction.
			got = fmt.Sprintf("(v128.bitselect (local.tee $t %s) (%s.abs (local.get $t)) (%[2]s.eq (local.get $t) (local.get $t)))", got, e.op[:5])
		}
		bodies = append(bodies, "(local $t v128)"+stores+"(call $clobber)"+output("v128", 0, got)+output("v128", 16, want))
	}
	ours := underPith(t, module(bodies...))
	for i, e := range examples {
		ours.call(fmt.Sprint(i), 0, 0)
		if got, want := ours.memory[:16], ours.memory[16:32]; !bytes.Equal(got, want) {
			t.Errorf("%s: got %x, want %x", e.op, got, want)
		}
	}
}
