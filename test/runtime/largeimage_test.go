package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// Opening leaves the end of a large image's code for instantiation to make executable.
func TestAllOfALargeImageRunsThoughItsFirstInstanceHasFailed(t *testing.T) {
	testenv.Slow(t)
	const functions, stores = 300, 1000
	var text strings.Builder
	fmt.Fprintf(&text, `(module (import "env" "table" (table %d funcref)) (memory 64) (data (i32.const 0) "%s")`, functions, strings.Repeat("x", 2<<20))
	for f := range functions {
		text.WriteString("(func (param i32) (result i32)")
		for i := range stores {
			fmt.Fprintf(&text, "(i32.store offset=%d (local.get 0) (i32.const %d))", 4*i, f*stores+i)
		}
		fmt.Fprintf(&text, "(i32.const %d)) (elem (i32.const %[1]d) %[1]d)", f)
	}
	fmt.Fprintf(&text, "(elem (i32.const %d) 0))", functions)
	path := filepath.Join(t.TempDir(), "large.pith")
	if err := compile(t, text.String()).Save(path, &pith.SaveOptions{NoDebugInfo: true}); err != nil {
		t.Fatal(err)
	}
	if size := must(os.Stat(path)).Size(); size < 4<<20 {
		t.Fatalf("the image has only %d bytes", size)
	}

	store := pith.WithStore(newStore(t, pith.Limits{}))
	caller := instantiate(t, fmt.Sprintf(`(module (table (export "table") %d funcref)
		(func (export "call") (param i32) (result i32) (call_indirect (param i32) (result i32) (i32.const 0) (local.get 0))))`, functions), nil, store)
	var imports pith.Imports
	imports.DefineInstance("env", caller)
	img := must(pith.Open(path, nil))
	defer img.Close()
	if _, err := img.Instantiate(t.Context(), &imports, store); err == nil {
		t.Fatal("the last segment fits")
	}
	for f := range int32(functions) {
		if got, err := caller.Call(t.Context(), "call", pith.I32(f)); err != nil || got[0].I32() != f {
			t.Fatalf("function %d gives %v, %v", f, got, err)
		}
	}
}
