//go:build cgo

package gc

import (
	"bytes"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
)

// journeys reaches a fault, or the module's only throw, in each of several ways.
const journeys = `(module
	(type $cell (struct (field i32)))
	(type $step (func (param i32) (result i32)))
	(tag $first) (tag $other)
	(table funcref (elem $middle $tail))
	(global $nothing (mut (ref null $cell)) (ref.null $cell))
	(func $raise (throw $first))
	(func $read (type $step) (struct.get $cell 0 (global.get $nothing)))
	(func $leaf (type $step)
		(if (local.get 0) (then (call $raise)))
		(call $read (local.get 0)))
	(func $middle (type $step) (i32.add (call $leaf (local.get 0)) (i32.const 1)))
	(func $tail (type $step) (return_call $middle (local.get 0)))
	(func $wide (param i32 i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i32)
		(return_call_indirect (type $step) (local.get 0) (i32.const 1)))
	(func $widen (type $step)
		(return_call $wide (local.get 0) (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4)
			(i64.const 5) (i64.const 6) (i64.const 7) (i64.const 8) (i64.const 9)))
	(func $guarded (type $step)
		(block $no (try_table (catch $other $no) (return (call $middle (local.get 0)))))
		(i32.const 0))

	(func (export "inlined") (type $step) (call $middle (local.get 0)))
	(func (export "tail calls") (type $step) (call $widen (local.get 0)))
	(func (export "by reference") (type $step) (call_ref $step (local.get 0) (ref.func $tail)))
	(func (export "past a handler") (type $step) (call $guarded (local.get 0)))
	(func (export "out of a try") (type $step)
		(block $no (try_table (catch_all $no) (return_call $guarded (local.get 0))))
		(i32.const 0))
	(func (export "rethrown") (type $step)
		(throw_ref (block $caught (result exnref)
			(try_table (catch_all_ref $caught) (return (call $tail (local.get 0))))
			(unreachable))))
	(func (export "in a handler") (type $step)
		(block $caught (try_table (catch $first $caught) (drop (call $widen (i32.const 1)))))
		(call $middle (i32.const 0))))`

func TestTracesEqualWasmtimes(t *testing.T) {
	binary := assemble(t, journeys)
	// Wasmtime keeps no stack for an exception, so it is given a trap in the throw's place.
	throw, trap := []byte{0x04, 0x00, 0x08, 0x00, 0x0b}, []byte{0x04, 0x00, 0x00, 0x01, 0x0b}
	if bytes.Count(binary, throw) != 1 {
		t.Fatal("the body of $raise is not as expected")
	}
	same, trapping := newOracle(t, binary), newOracle(t, bytes.Replace(binary, throw, trap, 1))

	for kind, options := range map[string]pith.CompileOptions{
		"debug information": {},
		"the image's table": {NoDebugInfo: true, CallStackFeatures: []string{"func-idx,ip,trap-ip"}},
		"recorded frames":   {Frames: "per-function", CallStackFeatures: []string{"func-idx,ip,trap-ip"}},
	} {
		img := compile(t, binary, options)
		inst := instantiate(t, img, false)
		for _, export := range img.Exports() {
			check := func(o oracle, arg int32, want pith.TrapKind) {
				got := trapOf(t, inst, export.Name, pith.I32(arg))
				if stack := o.call(export.Name, arg); got.Kind != want || !slices.Equal(places(got), stack) {
					t.Errorf("%s, by %s: got %v\nwant %v at %v", export.Name, kind, got, want, stack)
				}
			}
			if check(same, 0, pith.TrapNullReference); export.Name != "in a handler" {
				check(trapping, 1, pith.TrapException)
			}
		}
	}
}
