package records

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generated function takes its depth in the stack, which bounds all recursion, and a stamp. It keeps
// a copy of the stamp and of its locals in memory, at its depth. Each place that can trap burns one
// unit of fuel, and traps if that was the last.
const (
	generatedFuncs = 8
	tabledFuncs    = 3 // the first ones; the others can be inlined, or wrapped by their callers
	maxDepth       = 9
	numLocals      = 3
	shadowSize     = 4 * (1 + numLocals)
)

const preamble = `(module
	(import "env" "fail" (func $fail (param i32)))
	(import "env" "reenter" (func $reenter (param i32 i32)))
	(import "env" "other" (func $other (param i32 i32)))
	(import "env" "fuel" (global $fuel (mut i32)))
	(import "env" "memory" (memory 1))
	(table $funcs funcref (elem $f0 $f1 $f2 $nothing))
	(table $refs 1 externref)
	(export "main" (func $f0))
	(func $nothing)
	(func $peek (param i32) (result i32) (i32.load (local.get 0)))
	(func $wrapper (param i32) (result i32) (call $peek (local.get 0)))
`

// traps each trap if their operand is 1, and not if it is 0.
var traps = []string{
	"(if %s (then unreachable))",
	"(drop (i32.load (i32.shl %s (i32.const 30))))",
	"(i32.store offset=2000 (i32.shl %s (i32.const 20)) (i32.const 1))",
	"(drop (call $peek (i32.shl %s (i32.const 30))))",
	"(drop (call $wrapper (i32.shl %s (i32.const 30))))",
	"(drop (i32.div_u (i32.const 7) (i32.eqz %s)))",
	"(drop (i32.trunc_f32_s (select (f32.const nan) (f32.const 1) %s)))",
	"(call_indirect $funcs (i32.add (i32.const 3) %s))",
	"(call_indirect $funcs (i32.sub (i32.const 3) %s))",
	"(memory.fill (i32.const 3000) (i32.const 0) (i32.shl %s (i32.const 20)))",
	"(drop (table.get $refs %s))",
	"(table.fill $refs %s (ref.null extern) (i32.const 1))",
	"(call $fail %s)",
}

const burn = "(block (result i32) (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))) (i32.eqz (global.get $fuel)))"

type generator struct {
	*rand.Rand
	strings.Builder
}

func generate(random *rand.Rand) string {
	g := &generator{Rand: random}
	g.WriteString(preamble)
	for f := range generatedFuncs {
		fmt.Fprintf(g, "(func $f%d (param $depth i32) (param $stamp i32) (local i32 i32 i32)\n", f)
		fmt.Fprintf(g, "(v128.store %s (i32x4.replace_lane 0 (v128.const i64x2 0 0) (local.get $stamp)))\n", shadow)
		g.statements(g.IntN(4))
		g.WriteString(")\n")
	}
	return g.String() + ")"
}

const shadow = "(i32.shl (local.get $depth) (i32.const 4))"

func (g *generator) statements(nesting int) {
	for range 1 + g.IntN(2+nesting) {
		g.statement(nesting)
		g.WriteByte('\n')
	}
}

func (g *generator) statement(nesting int) {
	coin := fmt.Sprintf("(i32.and (global.get $fuel) (i32.const %d))", 1<<g.IntN(3))
	switch n := g.IntN(12 + 2*nesting); {
	case n < 4:
		fmt.Fprintf(g, traps[g.IntN(len(traps))], burn)
	case n < 8:
		g.call()
	case n < 10:
		local, value := g.IntN(numLocals), fmt.Sprintf("(i32.add (global.get $fuel) (i32.const %d))", g.IntN(1000))
		fmt.Fprintf(g, "(i32.store offset=%d %s %s) (local.set %d %[3]s)", 4+4*local, shadow, value, 2+local)
	case n < 11:
		// Offsets must differ in their second and third bytes too.
		g.WriteString(strings.Repeat("nop ", []int{100, 200, 300, 300, 300, 300, 300, 40_000}[g.IntN(8)]))
	case n < 12:
		fmt.Fprintf(g, "(br_if 0 %s) (if (i32.eqz (i32.rem_u (global.get $fuel) (i32.const 5))) (then return))", coin)
	case n%2 == 0:
		fmt.Fprintf(g, "(if %s (then ", coin)
		g.statements(nesting - 1)
		g.WriteString(") (else ")
		g.statements(nesting - 1)
		g.WriteString("))")
	default:
		g.WriteString("(loop (block ")
		g.statements(nesting - 1)
		fmt.Fprintf(g, ") "+traps[g.IntN(len(traps))]+" (br_if 0 %s))", burn, coin)
	}
}

func (g *generator) call() {
	args := fmt.Sprintf("(i32.add (local.get $depth) (i32.const 1)) (i32.add (global.get $fuel) (i32.const %d))", g.IntN(1000))
	fmt.Fprintf(g, "(if (i32.lt_u (local.get $depth) (i32.const %d)) (then ", maxDepth)
	switch g.IntN(8) {
	case 0:
		fmt.Fprintf(g, "(call $reenter %s)", args)
	case 1, 2:
		fmt.Fprintf(g, "(call $other %s)", args)
	case 3:
		fmt.Fprintf(g, "(call_indirect $funcs (param i32 i32) %s (i32.rem_u (global.get $fuel) (i32.const %d)))", args, tabledFuncs)
	default:
		fmt.Fprintf(g, "(call $f%d %s)", g.IntN(generatedFuncs), args)
	}
	g.WriteString("))")
}
