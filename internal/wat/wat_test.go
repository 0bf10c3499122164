package wat

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

// test/frontend compares thousands of modules with Wasmtime's. These need no cgo and no scripts.

func TestSpellingsOfOneModule(t *testing.T) {
	const want = "0061736d01000000" + "01060160017f017f" + "03020100" + "07050101660000" + "0a0e010c002000047f417f0541020b0b"
	for _, text := range []string{
		`(module (func (export "f") (param i32) (result i32) (if (result i32) (local.get 0) (then (i32.const -1)) (else (i32.const 2)))))`,
		`(type (func (param i32) (result i32))) (export "\66" (func 0)) ;; a comment` + "\r\n" +
			`(func (type 0) local.get 0 if (result i32) i32.const 0xffff_ffff (@note) else i32.const +2 end)`,
	} {
		if got, err := Assemble(text); err != nil || hex.EncodeToString(got) != want {
			t.Errorf("%s: got %x, %v", text, got, err)
		}
	}
}

// A row that is missing from the table of syntax would leave an instruction without its immediates.
func TestInstructionsHaveTheirImmediates(t *testing.T) {
	for op := range wasm.NumOpcodes {
		in, ok := instructions[op.String()]
		if ok != op.IsAssigned() {
			t.Errorf("%v: known is %v", op, ok)
		}
		if !ok || len(in.immediates) > 0 {
			continue
		}
		var r wasm.Reader
		r.ResetExpr(in.opcode)
		if read, err := r.Next(); err != nil || read.Op != op || r.More() {
			t.Errorf("%v is not whole as %x: %v", op, in.opcode, err)
		}
	}
	for name, in := range instructions {
		if in.opcode == nil {
			t.Errorf("%s has no opcode", name)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"(module\n(func\ni32.plus))":                "line 3: unknown instruction i32.plus",
		"(func (call $g))":                          "unknown func $g",
		"(func (block $a) (br $a))":                 "unknown label $a",
		"(func block $a end $b)":                    "$b is not the label of this block",
		"(func (param $x i32) (local $x i32))":      "duplicate local $x",
		"(func (i32.const 0x1_0000_0000))":          "out of range",
		"(func (i32.const -0x8000_0001))":           "out of range",
		"(func (f32.const nan:0x80_0000))":          "out of range",
		"(func (i32.const))":                        "expected a number, found )",
		"(func (drop 1))":                           "expected ), found 1",
		"(func (if (i32.const 0)))":                 "expected (then ...)",
		"(func (i32.load align=3))":                 "3 is not a power of two",
		"(func (ref.test i32))":                     "expected a reference type, found i32",
		"(type (func)) (func (type 0) (param i32))": "the signature is not that of type 0",
		"(func (type 0) (local $x i32)) (func)":     "type 0 is not defined yet",
		`(func) (import "a" "b" (func))`:            "an import must come before all definitions",
		`(func (export "\ff"))`:                     "is not UTF-8",
		`(data "a""b")`:                             "needs an escape",
		"(function)":                                "unknown field function",
		"(module) (module)":                         "expected ), found (module)",
	} {
		if _, err := Assemble(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
