package compiler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/wat"
)

// compiledAndKept returns, by index, whether each function of a module was compiled, and whether the linker would keep it.
func compiledAndKept(t *testing.T, text string) (compiled, kept []bool) {
	t.Helper()
	binary, err := wat.Assemble(text)
	if err != nil {
		t.Fatal(err)
	}
	done, total := 0, -1
	memory, opts := budget.New(t.Context(), 0), Options{Progress: func(d, t int) { done, total = d, t }}
	p, _, err := prepare(memory, decode(t, binary), opts)
	if err != nil {
		t.Fatal(err)
	}
	b := newBatch(memory, opts.target(), p, nil, opts)
	if err := b.compileAll(); err != nil {
		t.Fatal(err)
	}
	if done != total {
		t.Errorf("progress ends at %d of %d", done, total)
	}
	for _, f := range b.funcs {
		compiled = append(compiled, len(f.Bytes) > 0)
	}
	return compiled, link.Kept(p, b.funcs, b.target.Stubs(p, nil), nil)
}

func TestAFunctionThatIsAlwaysInlinedIsNotCompiled(t *testing.T) {
	compiled, _ := compiledAndKept(t, `(module
		(table funcref (elem $inTable))
		(func (export "f") (param i32)
			(call $inlined) (call $exported) (call $inTable) (call_indirect (local.get 0)) (return_call $tailCalled))
		(func $inlined) (func $exported (export "g")) (func $inTable) (func $tailCalled))`)
	if want := []bool{true, false, true, true, true}; !slices.Equal(compiled, want) {
		t.Errorf("compiled %v, want %v", compiled, want)
	}
}

func TestAChainOfCallsLongerThanTheRoundsIsCompiled(t *testing.T) {
	const length = 20 * maxRounds
	var text strings.Builder
	for i := range length {
		fmt.Fprintf(&text, "(func (call %d))", i+1)
	}
	compiled, kept := compiledAndKept(t, `(module (export "f" (func 0))`+text.String()+`(func))`)
	if !slices.Contains(kept[length-maxRounds:], true) {
		t.Fatal("the end of the chain is not called")
	}
	for f := range kept {
		if kept[f] && !compiled[f] {
			t.Errorf("function %d is called, but was not compiled", f)
		}
	}
}
