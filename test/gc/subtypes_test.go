package gc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// Function i has type i, which extends type i-1. The deeper ones are past the least size of a display.
func TestAnIndirectCallAcceptsOnlySubtypes(t *testing.T) {
	const depth = 12
	var fields, funcs strings.Builder
	for i, super := 0, ""; i < depth; i, super = i+1, fmt.Sprint("$t", i) {
		fmt.Fprintf(&fields, `(type $t%d (sub %s (func (param i32) (result i32)))) (func $f%[1]d (type $t%[1]d) (local.get 0))
			(func (export "call%[1]d") (param i32) (result i32) (call_indirect (type $t%[1]d) (i32.const 7) (local.get 0)))
			(func (export "tail%[1]d") (param i32) (result i32) (return_call_indirect (type $t%[1]d) (i32.const 7) (local.get 0)))`, i, super)
		fmt.Fprintf(&funcs, " $f%d", i)
	}
	text := fmt.Sprintf("(module %s (table funcref (elem %s)))", &fields, &funcs)
	inst := instantiate(t, compile(t, assemble(t, text), pith.CompileOptions{}), false)
	for _, kind := range []string{"call", "tail"} {
		for want := range depth {
			for has := range depth {
				got, err := inst.Call(t.Context(), fmt.Sprint(kind, want), pith.I32(int32(has)))
				if has >= want && (err != nil || got[0] != pith.I32(7)) || has < want && (err == nil || !strings.Contains(err.Error(), "type mismatch")) {
					t.Errorf("%s of type %d as %d: got %v and %v", kind, has, want, got, err)
				}
			}
		}
	}
}
