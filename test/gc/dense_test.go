package gc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// Each function repeats a step that adds 1, far more often than it may have fast paths for allocating.
func TestAllocationsWorkWithoutTheirFastPaths(t *testing.T) {
	const steps = 2500
	const text = `(module
		(type $box (struct (field i32))) (type $row (array i32))
		(type $f (func (result i32))) (type $k (cont $f)) (type $g (func (param i32) (result i32))) (type $kg (cont $g))
		(rec (type $p (func (param i32 (ref null $kp)) (result i32))) (type $kp (cont $p)))
		(tag $yield) (tag $swap (result i32)) (elem declare func $next $yields $player)
		(func $next (type $g) (i32.add (local.get 0) (i32.const 1)))
		(func (export "struct") (result i32) i32.const 0 %s)
		(func (export "array") (result i32) i32.const 0 %s)
		(func (export "bind") (result i32) i32.const 0 %s)
		(func $yields (type $f) (local $kept (ref $box))
			(local.set $kept (struct.new $box (i32.const 0))) %s (struct.get $box 0 (local.get $kept)))
		(func (export "suspend") (result i32) (local $n i32) (local $k (ref $k))
			(local.set $k (cont.new $k (ref.func $yields)))
			(loop $more
				(local.set $k (block $h (result (ref $k)) (return (i32.add (resume $k (on $yield $h) (local.get $k)) (local.get $n)))))
				(local.set $n (call $next (local.get $n))) (br $more))
			unreachable)
		(func $player (type $p) local.get 0 local.get 1 %s drop)
		(func (export "switch") (result i32)
			(resume $kp (on $swap switch) (i32.const %d) (cont.new $kp (ref.func $player)) (cont.new $kp (ref.func $player)))))`
	repeat := func(step string) string { return strings.Repeat(step+"\n", steps) }
	img := compile(t, assemble(t, fmt.Sprintf(text,
		repeat("struct.new $box struct.get $box 0 call $next"),
		repeat("array.new_default $row array.len call $next"),
		repeat("ref.func $next cont.new $kg cont.bind $kg $k resume $k"),
		repeat("suspend $yield"), repeat("switch $kp $swap"), steps)), pith.CompileOptions{})
	for _, stress := range []bool{false, true} {
		inst := instantiate(t, img, stress)
		for _, name := range []string{"struct", "array", "bind", "suspend", "switch"} {
			if got, err := inst.Call(t.Context(), name); err != nil || got[0] != pith.I32(steps) {
				t.Errorf("%s, with stress %v: got %v and %v", name, stress, got, err)
			}
		}
	}
}
