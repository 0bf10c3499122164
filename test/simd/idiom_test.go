package simd

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// An idiom is an instruction, or several that a back end may join, with the code that arm64 has for it.
type idiom struct {
	text, arm64 string
	op          wasm.Opcode
}

func idioms() (all []idiom) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/idioms.txt")))) {
		if text, code, ok := strings.Cut(line, "=>"); ok {
			op, _ := opcodeNamed(strings.Trim(strings.Fields(text)[0], "()"))
			all = append(all, idiom{strings.TrimSpace(text), strings.TrimSpace(code), op})
		}
	}
	return all
}

var idiomOperand = regexp.MustCompile(`\$\w+`)

// result returns the type of an idiom's value, or nothing for a store.
func (i idiom) result() string {
	if _, result, _ := i.op.Signature(); result.Kind != 0 {
		return result.String()
	}
	return ""
}

// Every target must compute an idiom, whether its operands live on or not, and whether it is in a loop or not.
func TestIdioms(t *testing.T) {
	g := newGenerator(7)
	var bodies []string
	for _, i := range idioms() {
		text := idiomOperand.ReplaceAllString(i.text, "(local.get $0)")
		if name := i.op.String(); i.result() == "" {
			text = strings.ReplaceAll(text, "(local.get $p)", "(i32.and (local.get $n) (i32.const 63))")
		} else {
			text = output(i.result(), 0, withoutNaN(name, text))
		}
		operands := output("v128", 16, "(local.get $v0)") + output("v128", 32, "(local.get $v1)") + output("v128", 48, "(local.get $v2)")
		bodies = append(bodies, g.function(text), g.function(text, operands), g.function(twice(text)))
	}
	compare(t, g.Rand, bodies)
}

var (
	armRegister = regexp.MustCompile(`\b([vqdshbwx])\d+\b`)
	// armAside matches what depends on the allocator and the linker: whole moves, and the place of a constant.
	armAside = regexp.MustCompile(`mov v\.16b, v\.16b; |(adrp x), 0x\w+(; ldr .), \[x[^;]*`)
)

// The disassembler is independent of the encoder. Which register goes where is left to the tests that run code.
func TestIdiomsOnARM64(t *testing.T) {
	const operands = "(param $v0 v128) (param $v1 v128) (param $v2 v128) (param $f32 f32) (param $f64 f64) " +
		"(param $i32 i32) (param $i64 i64) (param $p i32)"
	untested := newGenerator(0).ops
	for _, i := range idioms() {
		untested = slices.DeleteFunc(untested, func(op wasm.Opcode) bool { return op == i.op })
		binary := must(wat.Assemble(fmt.Sprintf(`(module (memory 1) (func (export "f") %s (result %s) %s))`,
			operands, i.result(), idiomOperand.ReplaceAllString(i.text, "(local.get $0)"))))
		options := compiler.Options{Arch: arch.ARM64, Verify: true}
		program := must(compiler.Compile(budget.New(t.Context(), 0), must(wasm.Decode(binary)), options)).Program
		var listing string
		for code := program.Code[program.FunctionsStart:]; len(code) > 0; code = code[aarch64.InstructionSize:] {
			if text := disasm.Decode(code, 0).Text; text == "ret" {
				break
			} else if !strings.Contains(text, "x29") {
				listing += armRegister.ReplaceAllString(text, "$1") + "; "
			}
		}
		if got := strings.TrimSuffix(armAside.ReplaceAllString(listing, "$1$2"), "; "); got != i.arm64 {
			t.Errorf("%s => %s\nwant %s", i.text, got, i.arm64)
		}
	}
	if len(untested) > 0 {
		t.Errorf("no idiom for %v", untested)
	}
}
