package simd

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

// locals is more than there are vector registers.
const locals = 24

var seed = flag.Uint64("seed", 0, "generate other functions and inputs")

var (
	// makesNaN matches the instructions that may give any of several NaNs.
	makesNaN  = regexp.MustCompile(`^f.*\.(add|sub|mul|div|sqrt|min|max|ceil|floor|trunc|nearest|demote.*|promote.*)$`)
	makesMask = regexp.MustCompile(`\.(eq|ne|[lg][te](_[su])?)$`)
)

// generator writes random expressions.
type generator struct {
	*rand.Rand
	// ops has every SIMD instruction that has a result, except constants and shuffles.
	ops []wasm.Opcode
}

func newGenerator(stream uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, stream))}
	for op := range wasm.NumOpcodes {
		_, result, _ := op.Signature()
		if op.IsSIMD() && result.Kind != 0 && !strings.Contains(op.String(), "relaxed") &&
			op != wasm.OpV128Const && op != wasm.OpI8x16Shuffle {
			g.ops = append(g.ops, op)
		}
	}
	return g
}

var opcodesByName = sync.OnceValue(func() map[string]wasm.Opcode {
	ops := map[string]wasm.Opcode{}
	for op := range wasm.NumOpcodes {
		ops[op.String()] = op
	}
	return ops
})

func opcodeNamed(name string) (op wasm.Opcode, ok bool) {
	op, ok = opcodesByName()[name]
	return op, ok
}

func resultType(op wasm.Opcode) string {
	_, result, _ := op.Signature()
	return result.String()
}

func (g *generator) opWhere(wanted func(wasm.Opcode) bool) wasm.Opcode {
	for {
		if op := pick(g.Rand, g.ops...); wanted(op) {
			return op
		}
	}
}

// lane picks a lane of a shape such as i32x4.
func (g *generator) lane(shape string) int {
	_, count, _ := strings.Cut(shape, "x")
	return g.IntN(must(strconv.Atoi(count)))
}

// apply gives op operands that are at most depth instructions deep.
func (g *generator) apply(op wasm.Opcode, depth int) string {
	return g.applyTo(op, func(typ string) string { return g.value(typ, depth) })
}

func (g *generator) applyTo(op wasm.Opcode, operand func(typ string) string) string {
	params, _, _ := op.Signature()
	name := op.String()
	text := "(" + name
	if size := op.AccessSize(); size > 0 {
		text += fmt.Sprintf(" offset=%d", g.IntN(inputSize-size))
		if strings.HasSuffix(name, "_lane") {
			text += fmt.Sprint(" ", g.IntN(16/size))
		}
		text, params = text+" (local.get $p)", params[1:]
	} else if strings.Contains(name, "_lane") {
		text += fmt.Sprint(" ", g.lane(name[:5]))
	}
	for _, param := range params {
		text += " " + operand(param.String())
	}
	return withoutNaN(name, text+")")
}

// withoutNaN puts zeros for any NaN that the named instruction, which a value ends with, may choose.
func withoutNaN(name, value string) string {
	if !makesNaN.MatchString(name) {
		return value
	}
	return fmt.Sprintf("(v128.and (local.tee $t %s) (%s.eq (local.get $t) (local.get $t)))", value, name[:5])
}

// twice puts statements in a loop.
func twice(statements string) string {
	return "(loop $again " + statements + " (br_if $again (local.tee $turn (i32.eqz (local.get $turn)))))"
}

func (g *generator) value(typ string, depth int) string {
	switch {
	case depth == 0 || g.IntN(5) == 0:
		return g.leaf(typ)
	case typ == "v128" && g.IntN(4) == 0:
		return g.mask(depth)
	}
	return g.apply(g.opWhere(func(op wasm.Opcode) bool { return resultType(op) == typ }), depth-1)
}

func (g *generator) leaf(typ string) string {
	at := fmt.Sprintf(" offset=%d (local.get $p))", 16*g.IntN(locals))
	choices := []string{"(" + typ + ".load" + at, fmt.Sprintf("(%s.const %d)", typ, g.IntN(140)-10), "(local.get $" + typ + ")"}
	switch typ {
	case "v128":
		local := fmt.Sprintf("(local.get $v%d)", g.IntN(locals))
		choices = append(choices[:1], local, local, constant(pick(g.Rand, [16]byte{}, awkwardVector(g.Rand), awkwardVector(g.Rand))))
	case "i32":
		choices = append(choices, "(local.get $n)", "(i32.wrap_i64 (local.get $i64))",
			"(i32.load"+pick(g.Rand, "8_s", "8_u", "16_s", "16_u")+at)
	case "i64":
		choices = append(choices, "(i64.load"+pick(g.Rand, "8_s", "32_s", "32_u")+at)
	}
	return pick(g.Rand, choices...)
}

// mask writes a vector whose lanes are mostly all ones or all zeros.
func (g *generator) mask(depth int) string {
	switch choice := g.IntN(10); {
	case depth > 0 && choice < 2:
		return fmt.Sprintf("(v128.%s %s %s)", pick(g.Rand, "and", "andnot", "or", "xor"), g.mask(depth-1), g.mask(depth-1))
	case depth > 0 && choice == 2:
		return "(v128.not " + g.mask(depth-1) + ")"
	case choice == 3:
		return fmt.Sprintf("(%s.shr_s %s (i32.const %d))", pick(g.Rand, integerShapes...), g.leaf("v128"), pick(g.Rand, 7, 15, 31, 63))
	case choice == 4:
		return g.leaf("v128")
	}
	return g.apply(g.opWhere(func(op wasm.Opcode) bool { return makesMask.MatchString(op.String()) }), 0)
}

// function makes a body of statements that may use the locals. Some bodies keep every local alive
// to the end, and some make a call first, so that operands are found in slots.
func (g *generator) function(statements ...string) string {
	declarations, start, end := "(local $t v128) (local $turn i32)", "", ""
	text, crowded := strings.Join(statements, "\n"), g.IntN(8) == 0
	for i, typ := range []string{"i32", "i64", "f32", "f64"} {
		declarations += fmt.Sprintf(" (local $%s %[1]s)", typ)
		if strings.Contains(text, "$"+typ) {
			start += fmt.Sprintf("(local.set $%s (%[1]s.load offset=%d (local.get $p)))", typ, 16*i)
		}
	}
	for i := range locals {
		if crowded || strings.Contains(text, fmt.Sprintf("$v%d)", i)) {
			declarations += fmt.Sprintf(" (local $v%d v128)", i)
			start += fmt.Sprintf("(local.set $v%d %s)", i, input(16*i))
		}
		if crowded {
			end += output("v128", outputSize-16*(i+1), fmt.Sprintf("(local.get $v%d)", i))
		}
	}
	return declarations + start + pick(g.Rand, "", "(call $clobber)") + "\n" + text + "\n" + end
}

var integerShapes = []string{"i8x16", "i16x8", "i32x4", "i64x2"}

func TestEachInstructionWithOperandsInEveryPlace(t *testing.T) {
	g := newGenerator(1)
	var bodies []string
	for _, op := range g.ops {
		for range 3 {
			var statements []string
			for i := range 4 {
				statements = append(statements, output(resultType(op), 16*i, g.apply(op, 0)))
			}
			bodies = append(bodies, g.function(statements...))
		}
	}
	compare(t, g.Rand, bodies)
}

func TestNestedExpressions(t *testing.T) {
	g := newGenerator(2)
	var bodies []string
	for _, op := range slices.Concat(g.ops, g.ops) {
		bodies = append(bodies, g.function(output(resultType(op), 0, g.apply(op, 1)), output(resultType(op), 16, g.apply(op, 3))))
	}
	compare(t, g.Rand, bodies)
}

func TestEveryShiftCount(t *testing.T) {
	g := newGenerator(3)
	var bodies []string
	for i, shape := range integerShapes {
		for _, shift := range []string{"shl", "shr_s", "shr_u"} {
			for n := -1; n <= 8<<i+1; n++ {
				// Memory hides the second count from the compiler.
				bodies = append(bodies, output("i32", 32, fmt.Sprintf("(i32.const %d)", n))+"(call $clobber)"+
					output("v128", 0, fmt.Sprintf("(%s.%s %s (i32.const %d))", shape, shift, input(0), n))+
					output("v128", 16, fmt.Sprintf("(%s.%s %s (i32.load (i32.const 32)))", shape, shift, input(0))))
			}
		}
	}
	compare(t, g.Rand, bodies)
}

func TestUsersOfMasks(t *testing.T) {
	g := newGenerator(4)
	var bodies []string
	for range 400 {
		test := func() string {
			shape := pick(g.Rand, integerShapes...)
			text := fmt.Sprintf("(%s %s)", pick(g.Rand, "v128.any_true", shape+".all_true", shape+".bitmask"), g.mask(1))
			return pick(g.Rand, text, "(i32.eqz "+text+")")
		}
		bodies = append(bodies, g.function(
			output("v128", 0, fmt.Sprintf("(v128.bitselect %s %s %s)", g.leaf("v128"), g.leaf("v128"), g.mask(2))),
			output("i32", 16, test()),
			output("v128", 32, fmt.Sprintf("(select %s %s %s)", g.leaf("v128"), g.leaf("v128"), test())),
			fmt.Sprintf("(if %s (then %s))", test(), output("i32", 20, "(i32.const 1)")),
		))
	}
	compare(t, g.Rand, bodies)
}

func TestUsersOfLanes(t *testing.T) {
	g := newGenerator(5)
	stores := map[string][]string{
		"i32": {"store", "store8", "store16"}, "i64": {"store", "store8", "store16", "store32"}, "f32": {"store"}, "f64": {"store"},
	}
	shapes := map[string][]string{"i32": integerShapes[:3], "i64": {"i64x2"}, "f32": {"f32x4"}, "f64": {"f64x2"}}
	scalarOps := map[byte]string{'i': "xor", 'f': "copysign"}
	var bodies []string
	for _, op := range g.ops {
		if !strings.Contains(op.String(), "extract_lane") {
			continue
		}
		for range 24 {
			typ := resultType(op)
			shape := pick(g.Rand, shapes[typ]...)
			bodies = append(bodies, g.function(
				fmt.Sprintf("(%s.%s (i32.const 0) %s)", typ, pick(g.Rand, stores[typ]...), g.apply(op, 0)),
				output(typ, 8, fmt.Sprintf("(%s.%s %s %s)", typ, scalarOps[typ[0]], g.apply(op, 0), g.apply(op, 0))),
				output("v128", 16, fmt.Sprintf("(%s.splat %s)", shape, g.apply(op, 0))),
				output("v128", 32, fmt.Sprintf("(%s.replace_lane %d %s %s)", shape, g.lane(shape), g.leaf("v128"), g.apply(op, 0))),
			))
		}
	}
	compare(t, g.Rand, bodies)
}
