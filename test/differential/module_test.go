//go:build cgo

package differential

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wat"
)

// A program always ends: a function calls only those before it, and takes at most maxTurns backward
// branches. Its behaviour is fully specified too: a computed NaN is made canonical wherever its
// bits could be seen, unless the engines are to do that.

var (
	numbers  = []valType{i32, i64, f32, f64}
	allTypes = []valType{i32, i64, f32, f64, v128, funcref, externref}
)

func (t valType) isFloat() bool { return t == f32 || t == f64 }

func (t valType) isRef() bool { return strings.HasSuffix(string(t), "ref") }

func (t valType) bits() int {
	if t == i32 || t == f32 {
		return 32
	}
	return 64
}

const (
	// One program in largeEvery is large. Small ones try more mixes of features in the same time, and
	// a trap hides less of them.
	largeEvery = 16
	maxTurns   = 9
	// maxCost bounds the number of calls that one call leads to.
	maxCost = 3000
	// Pointers stay below pointerLimit. Values are shown by storing them from logStart on.
	pointerLimit = 1 << 10
	logStart     = 1 << 14
)

func (s signature) String() string {
	return fmt.Sprintf("(param %s) (result %s)", words(s.Params), words(s.Results))
}

func (s signature) isNumeric() bool {
	return !slices.ContainsFunc(slices.Concat(s.Params, s.Results), func(t valType) bool { return !slices.Contains(numbers, t) })
}

func words[T any](items []T) string {
	if list, ok := any(items).([]valType); ok { // by far the most frequent
		return strings.Join(convert(list, func(t valType) string { return string(t) }), " ")
	}
	return strings.Trim(fmt.Sprint(items), "[]")
}

type export struct {
	name string
	signature
}

type function struct {
	signature
	cost int
}

type generator struct {
	*rand.Rand
	// Each program has tastes of its own, so that some are dense in what is rare on average.
	types                                 []valType
	statementWeights, valueWeights, forms []int
	// risk is the chance, in thousandths, that an operation is not kept from trapping.
	risk int
	// large programs have more functions and far longer ones.
	large     bool
	showsNaNs bool
	features
	threads

	funcs      []function
	tableStart int
	logged     int
	body
}

const callsPerExport = 6

// generalProgram uses a little of everything.
func generalProgram(_ context.Context, seed uint64) (p program, err error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), showsNaNs: showsNaNs(seed)}
	g.large, g.types = g.oneIn(largeEvery), []valType{i32, pick(g, i32, i64)}
	for _, t := range allTypes {
		if t.isRef() && !g.oneIn(3) {
			continue
		}
		g.types = append(g.types, slices.Repeat([]valType{t}, pick(g, 0, 0, 1, 3))...)
	}
	p.showsNaNs = g.showsNaNs
	if g.showsNaNs {
		g.types = append(g.types, f32, f32, f64, f64, v128)
	}
	g.statementWeights, g.valueWeights, g.forms = g.weights(numStatements), g.weights(numValues), g.weights(numIntegerForms)
	g.risk, g.tableStart = pick(g, 0, 2, 10, 40, 200), pick(g, 0, 1, 5)
	if g.oneIn(4) {
		g.favourIdioms()
	} else if g.oneIn(16) {
		g.favourWide()
	}
	g.chooseFeatures()
	g.chooseThreads()
	p.atomics = g.atomics
	if g.atomics {
		g.favourAtomics()
	}

	var (
		exported []export
		exports  []string
	)
	text := []string{"(module"}
	for i := range g.IntN(3) {
		sig := signature{g.typeList(numbers), g.typeList(numbers)}
		p.Hosts, g.funcs = append(p.Hosts, sig), append(g.funcs, function{sig, 30})
		text = append(text, fmt.Sprintf(`(import "host" "%d" (func %s))`, i, sig))
	}
	for left := g.IntN(sized(g, 3, 6)); left >= 0; left-- {
		sig := g.signature(left == 0)
		text = append(text, g.function(sig, left == 0))
		if index := len(g.funcs) - 1; left == 0 || sig.isNumeric() && g.oneIn(3) {
			exported = append(exported, export{fmt.Sprint(index), sig})
			exports = append(exports, g.export(index))
		}
	}
	p.text = strings.Join(slices.Concat(text, exports, []string{g.state(), ")"}), "\n")
	p.Calls, p.movable = g.calls(exported, callsPerExport), !g.sharedFirst && !g.sharedOther
	g.scribble(p.Calls)
	p.binary, err = wat.Assemble(p.text)
	return p, err
}

func pick[T any](g interface{ IntN(int) int }, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func sized(g *generator, small, large int) int {
	if g.large {
		return large
	}
	return small
}

// uses reports whether the program has values of a type. All have numbers.
func (g *generator) uses(t valType) bool {
	return slices.Contains(numbers, t) || slices.Contains(g.types, t)
}

func (g *generator) risky() bool { return g.IntN(1000) < g.risk }

// weights returns a list in which each number below n is as frequent as this program likes it.
func (g *generator) weights(n int) []int {
	list := []int{0}
	for i := range n {
		list = append(list, slices.Repeat([]int{i}, pick(g, 0, 1, 1, 2, 6))...)
	}
	return list
}

func (g *generator) typeList(from []valType) []valType {
	list := make([]valType, pick(g, 0, 1, 1, 1, 2, 2, 3, 5, g.IntN(26)))
	for i := range list {
		list[i] = pick(g, from...)
	}
	return list
}

func (g *generator) signature(exported bool) signature {
	switch {
	case g.oneIn(5):
		return signature{[]valType{i32}, []valType{i32}} // as Go's functions have
	case exported:
		return signature{append(g.typeList(numbers), i32, i64), g.typeList(numbers)}
	case len(g.funcs) > 0 && g.oneIn(3):
		return pick(g, g.funcs...).signature
	}
	return signature{g.typeList(g.types), g.typeList(g.types)}
}

// state declares the memory, the globals and the tables. The table of calls has every function in
// order, with nulls around them.
func (g *generator) state() string {
	text := []string{`(memory (export "memory") 1 3 ` + sharing(g.sharedFirst) + ")", `(data $data "0123456789abcdef")`}
	g.body = body{}
	declared, shown := g.declareFeatures()
	text, show := append(text, declared), []string{shown}
	for _, t := range append(slices.Clip(allTypes), anyref) {
		if !g.uses(t) && (t != v128 || !g.objects) {
			continue
		}
		if t.isRef() {
			text = append(text, fmt.Sprintf("(table $%s 4 8 %[1]s)", t))
		}
		for i := range globalsPerType {
			text = append(text, fmt.Sprintf("(global $%s_%d (mut %[1]s) %[3]s)", t, i, g.constant(t)))
			show = append(show, g.show(t, fmt.Sprintf("(global.get $%s_%d)", t, i)))
		}
		text = append(text, fmt.Sprintf("(global $%s_fixed %[1]s %s)", t, g.constant(t)))
	}
	indexes := upTo(len(g.funcs))
	called := g.tableStart + len(indexes)
	return strings.Join(append(text,
		fmt.Sprintf(`(func (export "globals") %s %s)`, namedLocals(words(show)), words(show)),
		fmt.Sprintf("(table $calls %s %d funcref)", pick(g, "", "", `(export "calls")`), called+g.IntN(3)),
		fmt.Sprintf("(elem (table $calls) (i32.const %d) func %s)", g.tableStart, words(indexes)),
	), "\n")
}

const globalsPerType = 2

// body is the state of generating one function.
type body struct {
	locals map[valType][]int
	labels []label
	// size is how many more operations it may have.
	size, cost int
	// loops and tries count those that are open.
	loops, tries int
	// recent has expressions that may be repeated.
	recent map[valType][]string
}

type label struct {
	types []valType
	// closed is set if only the code that opened it may branch to it, as a loop must count its turns.
	closed bool
}

func (g *generator) function(sig signature, last bool) string {
	g.body = body{
		locals: make(map[valType][]int), recent: make(map[valType][]string), labels: []label{{types: sig.Results}},
		size: pick(g, 0, 2, 6, sized(g, 6, 20), sized(g, 12, 60), sized(g, 20, 200)), cost: 1,
	}
	if last {
		g.size += pick(g, 10, sized(g, 20, 40), sized(g, 40, 300))
	}
	var declared []valType
	for range min(g.size, pick(g, 2, 6, 20, 50)) {
		declared = append(declared, pick(g, g.types...))
	}
	all := slices.Concat(sig.Params, declared)
	for i, t := range all {
		g.locals[t] = append(g.locals[t], i)
	}
	code, tiny := "", g.size <= 2
	if !tiny {
		code = g.prologue(all, len(sig.Params))
	}
	if g.oneIn(3) { // Even if it is inlined in a loop, its locals must start as zero.
		code += "(global.set $i32_0 (local.tee $made (i32.add (local.get $made) (i32.const 1))))"
	}
	if len(sig.Params) == 1 && sig.Params[0] == i32 && !tiny {
		if g.oneIn(2) {
			code = ""
		}
		code += g.dispatch("0", 3)
	}
	for g.size > 2 {
		code += g.statement(4) + "\n"
	}
	for i, t := range all {
		if !tiny && !g.oneIn(4) {
			code += g.show(t, fmt.Sprintf("(local.get %d)", i)) + "\n"
		}
	}
	code += g.values(sig.Results, 2)
	g.funcs = append(g.funcs, function{sig, g.cost})
	return fmt.Sprintf("(func (;%d;) %s (local %s) %s\n%s)", len(g.funcs)-1, sig, words(declared), namedLocals(code), code)
}

// namedLocals declares those that code uses, so that a small function stays small enough to inline.
func namedLocals(code string) (text string) {
	declare := func(t valType, names ...string) {
		for _, name := range names {
			if strings.Contains(code, " "+name+")") || strings.Contains(code, " "+name+" ") {
				text += fmt.Sprintf("(local %s %s)", name, t)
			}
		}
	}
	declare(i32, "$turns", "$pc", "$p0", "$p1", "$far", "$made")
	declare(i64, "$x", "$y", "$first", "$second")
	for _, t := range []valType{i32, i64, f32, f64, v128, anyref} {
		declare(t, "$"+string(t))
	}
	return text
}

// prologue gives most locals a value that the compiler cannot know.
func (g *generator) prologue(locals []valType, params int) (code string) {
	for i, t := range locals[params:] {
		if !t.isRef() && !g.oneIn(5) {
			code += fmt.Sprintf("(local.set %d (%s.load (i32.const %d)))\n", params+i, t, 8*g.IntN(pointerLimit/8))
		}
	}
	return code + g.setPointer(1) + g.setPointer(1) + "\n"
}
