//go:build cgo

package frontend

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

func assemblesAlike(t *testing.T, place, text string) {
	t.Helper()
	got, err := wat.Assemble(text)
	want, refusal := wasmtime.Wat2Wasm(withoutFoldedTries(t, text))
	switch {
	case err != nil || refusal != nil:
		t.Errorf("%s: Pith says %v, and Wasmtime %.200v", place, err, refusal)
	case bytes.HasPrefix(got, []byte("\x00asm\x0d")): // A component can be encoded in many ways: package components compares those.
	case !bytes.Equal(got, want):
		t.Errorf("%s:\n%.600s", place, diff.Diff("Wasmtime", []byte(hex.Dump(want)), "Pith", []byte(hex.Dump(got))))
	}
}

func TestAssemblerAgreesWithWasmtimeOnScripts(t *testing.T) {
	compared := 0
	for _, m := range moduleCommands(t, "*") {
		if text, ok := m.Module.Text(); ok && !m.isMalformedText() {
			assemblesAlike(t, m.place, text)
			compared++
		}
	}
	t.Logf("compared %d modules", compared)
}

func TestAssemblerAgreesWithWasmtimeOnFiles(t *testing.T) {
	compared := 0
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".wat" {
			return err
		}
		text, err := os.ReadFile(path)
		assemblesAlike(t, path, string(text))
		compared++
		return err
	})
	if err != nil || compared == 0 {
		t.Fatalf("found %d files: %v", compared, err)
	}
	t.Logf("compared %d files", compared)
}

// These are the choices that neither the scripts nor the files call for.
func TestAssemblerAgreesWithWasmtimeOnChoices(t *testing.T) {
	for _, text := range []string{
		`(module $id (@name "name") (func $f (@name "g") (param (@name "p") i32) (local $l (@name "m") i32) block (@name "b") end))`,
		`(@custom "a" "b" "c") (func $f) (@custom "" "")`,
		`(type (func (param $p i32))) (tag (param $q i64)) (func (type 0) (local $l i32))`,
		`(import "" "" (func (param $p i32))) (import "" "" (tag (param $p i32)))`,
		`(type (sub (func))) (func)`,
		`(rec (type (func))) (func)`,
		`(type (func)) (type (func)) (func (block (type 1)))`,
		`(func (if (param i64) (call_indirect (param f32)) (then)) (call_indirect (param f64) (block (param v128))))`,
		`(table i64 externref (elem)) (table funcref (elem)) (table (ref func) (elem 0)) (elem (table 0) (i32.const 0) func)`,
		`(memory 1) (memory i64 (data "a")) (data (memory 0) (i32.const 0))`,
	} {
		assemblesAlike(t, text, text)
	}
}

// withoutFoldedTries rewrites each legacy (try (do ...) (catch ...)) as try ... catch ... end, the only
// spelling that Wasmtime knows.
func withoutFoldedTries(t *testing.T, text string) string {
	if !strings.Contains(text, "(do") {
		return text
	}
	nodes, err := sexpr.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return unfoldTries(nodes)[0].String()
}

func unfoldTries(items []sexpr.Node) []sexpr.Node {
	var out []sexpr.Node
	for _, n := range items {
		n.Items = unfoldTries(n.Items)
		if n.Head() != "try" {
			out = append(out, n)
			continue
		}
		end := []sexpr.Node{{Text: "end"}}
		for _, part := range n.Items {
			switch part.Head() {
			case "do":
				out = append(out, part.Items[1:]...)
			case "catch", "catch_all":
				out = append(out, part.Items...)
			case "delegate":
				end = part.Items
			default:
				out = append(out, part)
			}
		}
		out = append(out, end...)
	}
	return out
}
