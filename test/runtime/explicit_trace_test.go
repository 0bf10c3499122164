package runtime

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// laterTraps is more code for trapping, in which the check that fails is not the first, or is one that could be shared.
var laterTraps = []string{
	`(i32.store (local.get $zero) (i32.const 1)) (i32.load offset=65533 (local.get $zero))`,
	`(i32.store offset=65532 (local.get $zero) (i32.const 1)) (i32.store8 offset=65536 (local.get $zero) (i32.const 1))`,
	`(local.set $zero (i32.add (local.get $zero) (i32.const 65520)))
		(i64.store (local.get $zero) (i64.const 1)) (i64.store offset=8 (local.get $zero) (i64.const 2))
		(i64.store offset=16 (local.get $zero) (i64.const 3)) (i64.store offset=24 (local.get $zero) (i64.const 4))`,
	`(i32.add (i32.load offset=65532 (local.get $zero)) (i32.load (i32.add (local.get $zero) (i32.const 65534))))`,
	`(loop (i32.store (local.get $zero) (local.get $zero)) (br_if 0 (local.tee $zero (i32.add (local.get $zero) (i32.const 12)))))`,
	`(i32.load offset=16380 (i32.add (local.get $zero) (i32.const 49153)))`,
	`(local.set $zero (i32.add (local.get $zero) (i32.const 55532)))
		(i32.store offset=10000 (local.get $zero) (i32.const 1)) (i32.load offset=10001 (local.get $zero))`,
	`(i32.div_u (i32.load (local.get $least)) (local.get $zero))`,
	`(i32.load (i32.div_u (local.get $ones) (local.get $zero)))`,
	`(i32.store (i32.add (local.get $ones) (i32.const 1)) (i32.const 1)) (i32.store offset=1 (local.get $ones) (i32.const 1))`,
	`(v128.store offset=65521 (local.get $zero) (v128.const i64x2 -1 -1))`,
	`(v128.load32_lane offset=65534 1 (local.get $zero) (v128.const i64x2 0 0))`,
	`(drop (memory.grow (i32.const 1))) (i32.store offset=65536 (local.get $zero) (i32.const 1)) (i32.load offset=131070 (local.get $zero))`,
	`(memory.copy (i32.const 65530) (local.get $zero) (i32.const 8))`,
	`(memory.fill (local.get $zero) (i32.const 1) (i32.const 65537))`,
	`(i64.rem_s (i64.extend_i32_s (local.get $ones)) (i64.extend_i32_s (local.get $zero)))`,
	`(ref.as_non_null (table.get (i32.const 1)))`,
}

func TestExplicitCodeTrapsAsCodeWithGuards(t *testing.T) {
	testenv.NeedGuards(t)
	for name, options := range map[string]pith.CompileOptions{
		"debug information":  {},
		"optimised for size": {Optimize: "size"},
		"tables alone":       {CallStackFeatures: []string{"names,ip,trap-ip"}, NoDebugInfo: true},
		"records alone":      {Frames: "per-function", CallStackFeatures: []string{"func-idx,ip,trap-ip,locals"}, NoDebugInfo: true},
		"callers' records":   {Frames: "per-call", NoDebugInfo: true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, code := range slices.AppendSeq(laterTraps, maps.Keys(trappingCode)) {
				want, wantMemory := outcomeWith(t, "guard", options, code)
				got, gotMemory := outcomeWith(t, "explicit", options, code)
				if want.Fault == nil { // Explicit code may know an address that guarded code does not.
					got.Fault = nil
				}
				if !reflect.DeepEqual(got, want) || len(got.Frames) < 2 || got.Frames[0].Offset == 0 {
					t.Errorf("%s gives\n%v\n%+v\nand with guards\n%v\n%+v", code, got, got.Frames, want, want.Frames)
				}
				if !slices.Equal(gotMemory, wantMemory) {
					t.Errorf("%s leaves another memory than with guards", code)
				}
			}
		})
	}
}

// outcomeWith runs code for trapping. The trace is without what names the image and places in it.
func outcomeWith(t *testing.T, checks string, options pith.CompileOptions, code string) (pith.Trace, []byte) {
	options.Checks, options.Verify = checks, true
	img := must(pith.Compile(t.Context(), assemble(trapping(code)), &options))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), nil))
	defer inst.Close()
	trace := traceOf(t, runTrapping(t, inst))
	trace.Images = nil
	for i := range trace.Frames {
		trace.Frames[i].BuildID, trace.Frames[i].Address = "", 0
	}
	memory := make([]byte, inst.Memory().Size())
	must(inst.Memory().ReadAt(memory, 0))
	return trace, memory
}
