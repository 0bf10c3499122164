//go:build cgo

package differential

import (
	"context"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	objects "github.com/pithwasm/pith/test/gc/generator"
)

// objectProgram is all structs, arrays, casts and exceptions.
func objectProgram(_ context.Context, seed uint64) (p program, err error) {
	p = program{text: objects.Generate(seed), Hosts: []signature{{}}, Collects: true}
	for n := range uint64(callsPerExport) {
		p.Calls = append(p.Calls, call{Name: "main", Args: []number{{i32, n}}})
	}
	p.binary, err = wat.Assemble(p.text)
	return p, err
}

// Without makeRoom, Wasmtime 48 returns 0xbad: it frees $kept during the first call.
func TestAnObjectThatOnlyAHandlerUses(t *testing.T) {
	wantEnding(t, "[i32:0x1]", `(type $box (struct (field i32))) (tag $tag)
		(func $litter (local $n i32)
			(loop
				(drop (struct.new $box (i32.const 0xbad)))
				(br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 100_000))))
			(throw $tag))
		(func (export "f") (result i32) (local $kept (ref null $box))
			(block (try_table (catch_all 0)
				(local.set $kept (struct.new $box (i32.const 1)))
				(call $litter)
				(local.set $kept (ref.null none))
				(call $litter)))
			(struct.get $box 0 (local.get $kept)))`)
}

func TestACopyFromNullIsNotOutOfBounds(t *testing.T) {
	wantEnding(t, "null reference", `(type $a (array (mut i32))) (func (export "f")
		(array.copy $a $a (array.new_default $a (i32.const 4)) (i32.const 9) (ref.null none) (i32.const 0) (i32.const 1)))`)
}

func TestAnArrayOfOverFourGiBIsOutOfMemory(t *testing.T) {
	wantEnding(t, "out of memory", `(type $a (array i32)) (func (export "f") (drop (array.new_default $a (i32.const 0x80000001))))`)
}

// wantEnding checks that Wasmtime agrees on a call of "f", and how Pith's description of it starts.
func wantEnding(t *testing.T, want, fields string) {
	t.Helper()
	testenv.NeedRuntime(t)
	binary, err := wat.Assemble(`(module (memory (export "memory") 0) ` + fields + `)`)
	if err != nil {
		t.Fatal(err)
	}
	for _, collects := range []bool{false, true} {
		p := program{binary: binary, Collects: collects, Stateless: true, Calls: []call{{Name: "f"}}}
		if _, endings, err := check(t.Context(), p, everyKind(levels)); err != nil || !strings.HasPrefix(endings[0].String(), want) {
			t.Errorf("got %v, %v; want %s", endings, err, want)
		}
	}
}
