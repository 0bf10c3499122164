package simd

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// An access that is folded into another instruction must still touch exactly its own bytes, and trap at
// its own offset in the module.
func TestFoldedAccessesTrapAsThemselves(t *testing.T) {
	// The static offset marks the access, in the text as @ and in the binary by its encoding.
	const offset, encoded = 0x1234, "\xb4\x24"
	type access struct {
		size int32
		text string
	}
	accesses := []access{
		{16, "(i32x4.add $v (v128.load @))"},
		{16, "(i32x4.add (v128.load @) $v)"},
		{16, "(f32x4.pmin (v128.load @) $v)"},
		{16, "(f32x4.sqrt (v128.load @))"},
		{16, "(i8x16.lt_u (v128.load @) $v)"},
		{16, "(v128.bitselect $v $v (i16x8.ne $v (v128.load @)))"},
		{16, "(i32x4.splat (i8x16.all_true (v128.load @)))"},
		{16, "(i8x16.shuffle 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 $v (v128.load @))"},
		{16, "(i8x16.shuffle 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 (v128.load @) $v)"},
		{16, "(i8x16.shuffle 0 16 1 16 2 16 3 16 4 16 5 16 6 16 7 16 (v128.load @) (v128.const i64x2 0 0))"},
		{16, "(i16x8.extend_low_i8x16_u (v128.load @))"},
		{16, "(f64x2.promote_low_f32x4 (v128.load @))"},
		{16, "(f32x4.splat (f32x4.extract_lane 1 (v128.load @)))"},
		{8, "(f64x2.promote_low_f32x4 (v128.load64_zero @))"},
		{8, "(f64x2.convert_low_i32x4_s (v128.load64_zero @))"},
		{8, "(i32x4.add $v (v128.load64_zero @))"},
		{8, "(i16x8.extmul_low_i8x16_s $v (v128.load64_zero @))"},
		{4, "(i32x4.extend_low_i16x8_s (v128.load32_zero @))"},
		{4, "(i8x16.splat (i32.load @))"},
		{1, "(i32x4.splat (i32.load8_s @))"},
		{4, "(f32x4.splat (f32.load @))"},
		{8, "(f64x2.splat (f64.load @))"},
		{4, "(f32x4.mul $v (v128.load32_splat @))"},
		{8, "(i64x2.replace_lane 1 (v128.load64_splat @) (i64.const 1))"},
		{4, "(i32x4.replace_lane 1 (i32x4.replace_lane 1 $v (i32.load @)) (local.get $n))"},
		{4, "(i16x8.replace_lane 3 $v (i32.load @))"},
		{4, "(f32x4.replace_lane 2 $v (f32.load @))"},
		{8, "(f64x2.replace_lane 0 $v (f64.load @))"},
		{8, "(f64x2.replace_lane 1 $v (f64.load @))"},
		{2, "(i32.store16 @ (i32x4.extract_lane 3 $v)) $v"},
		{4, "(i32.store @ (i8x16.extract_lane_s 3 $v)) $v"},
		{4, "(f32.store @ (f32x4.extract_lane 3 $v)) $v"},
	}
	for _, shape := range []string{"8x8", "16x4", "32x2"} {
		accesses = append(accesses, access{8, "(v128.load" + shape + "_s @)"}, access{8, "(v128.load" + shape + "_u @)"})
	}
	for _, size := range []int32{1, 2, 4, 8} {
		accesses = append(accesses, access{size, fmt.Sprintf("(v128.load%d_splat @)", 8*size)})
		for lane := range 2 {
			accesses = append(accesses,
				access{size, fmt.Sprintf("(v128.load%d_lane offset=%d %d (local.get $p) $v)", 8*size, offset, lane)},
				access{size, fmt.Sprintf("(v128.store%d_lane offset=%d %d (local.get $p) $v) $v", 8*size, offset, lane)})
		}
	}
	expand := strings.NewReplacer("@", fmt.Sprintf("offset=%d (local.get $p)", offset), "$v", "(local.get $v)")
	for _, a := range accesses {
		if os.Getenv("QEMU_CPU") != "" && strings.Contains(a.text, "convert_low") {
			continue // QEMU 7.2 reads 16 bytes for the x86-64 instruction, where a processor reads 8.
		}
		binary := module("(local $v v128) (local.set $v (i32x4.splat (local.get $n)))" + output("v128", 0, expand.Replace(a.text)))
		// Before the offset come the alignment and the opcode, which has a prefix if it is SIMD.
		want := bytes.Index(binary, []byte(encoded)) - 2
		if binary[want-1] == 0xfd {
			want--
		}
		inst, last := instantiate(t, binary), pith.PageSize-offset-a.size
		if _, err := inst.Call(t.Context(), "0", pith.I32(last), pith.I32(1)); err != nil {
			t.Errorf("%s at the end of memory: %v", a.text, err)
		}
		_, err := inst.Call(t.Context(), "0", pith.I32(last+1), pith.I32(1))
		if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind != pith.TrapMemoryBounds {
			t.Errorf("%s a byte further: got %v, want a trap for the access", a.text, err)
		} else if got := trap.Frames()[0].Offset; int(got) != want {
			t.Errorf("%s traps at %#x, want %#x", a.text, got, want)
		}
	}
}
