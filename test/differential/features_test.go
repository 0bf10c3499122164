//go:build cgo

package differential

import (
	"fmt"
	"slices"
	"strings"
)

// features are the parts of WebAssembly 3.0 that a program uses. Two programs in three use none.
type features struct {
	tailCalls, objects bool
	// tags has the values of each kind of exception.
	tags [][]valType
	// otherMemory is the type of a second memory's addresses, if there is one.
	otherMemory valType
}

func (g *generator) chooseFeatures() {
	if !g.oneIn(3) {
		return
	}
	g.tailCalls, g.objects, g.otherMemory = g.oneIn(2), g.oneIn(2), pick(g, "", i32, i64)
	if g.objects {
		g.types = append(g.types, anyref, anyref, anyref)
	}
	for range pick(g, 0, 1, 3) {
		g.tags = append(g.tags, g.typeList(g.types))
	}
}

// declareFeatures returns what the features add to the module, and code that shows their state.
func (g *generator) declareFeatures() (text, show string) {
	for i, types := range g.tags {
		text += fmt.Sprintf("(tag $tag%d (param %s))\n", i, words(types))
	}
	if g.otherMemory != "" {
		text += fmt.Sprintf("(memory $other %s 1 1 %s)\n", g.otherMemory, sharing(g.sharedOther))
		show = fmt.Sprintf("(memory.copy 0 $other (i32.const %d) (%s.const 0) (i32.const %d))", logStart/2, g.otherMemory, logStart/2)
	}
	if g.objects {
		fields := convert(fieldTypes, func(t valType) string { return fmt.Sprintf("(field $%s (mut %[1]s))", t) })
		text += fmt.Sprintf("(type $node (struct %s (field $left (ref null $node)) (field (ref null $node)))) (type $bytes (array (mut i8)))\n",
			strings.Join(fields, " "))
	}
	return text, show
}

// export exports function f, in a wrapper if an exception could come out of it.
func (g *generator) export(f int) string {
	if len(g.tags) == 0 {
		return fmt.Sprintf(`(export "%d" (func %[1]d))`, f)
	}
	sig := g.funcs[f].signature
	args := convert(upTo(len(sig.Params)), func(i int) string { return fmt.Sprintf("(local.get %d)", i) })
	return fmt.Sprintf(`(func (export "%d") %s (block (try_table (catch_all 0) %s (call %[1]d) (return))) (unreachable))`, f, sig, words(args))
}

// leaveByFeature returns a throw or a tail call, or nothing.
func (g *generator) leaveByFeature(depth int) string {
	if len(g.tags) > 0 && (g.tries > 0 || g.oneIn(4)) && g.oneIn(2) {
		tag := g.IntN(len(g.tags))
		return fmt.Sprintf("%s (throw $tag%d)", g.values(g.tags[tag], depth), tag)
	}
	if !g.tailCalls || g.oneIn(2) {
		return ""
	}
	if f, ok := g.callee(func(f function) bool { return slices.Equal(f.Results, g.labels[0].types) }); ok {
		return g.call("return_call", f, depth)
	}
	return ""
}

// try returns statements with a handler.
func (g *generator) try(depth int) string {
	tag := g.IntN(len(g.tags))
	clause, caught := fmt.Sprintf("catch $tag%d", tag), label{types: g.tags[tag]}
	switch g.IntN(4) {
	case 0:
		clause, caught = "catch_all", label{}
	case 1:
		clause, caught = "catch_all_ref", label{types: []valType{"exnref"}, closed: true}
	}
	return "(block " + g.within(label{}, func() string {
		guarded := g.within(caught, func() string {
			g.tries++
			defer func() { g.tries-- }()
			return g.within(label{}, func() string { return g.statements(depth) + g.mayExit(depth) + g.statements(depth) + g.anyCall(depth) })
		})
		handler := g.statements(depth)
		if caught.closed {
			handler += pick(g, "(throw_ref)", "(drop)")
		} else {
			handler = g.consume(caught.types) + handler
		}
		return fmt.Sprintf("(block (result %s) (try_table (%s 0) %s) (br 1)) %s", words(caught.types), clause, guarded, handler)
	}) + ")"
}

// place returns the immediates and the address of an access to either memory.
func (g *generator) place(depth int) string {
	immediates, address := g.placeApart(depth)
	return immediates + " " + address
}

func (g *generator) placeApart(depth int) (immediates, address string) {
	if g.otherMemory == "" || g.oneIn(2) {
		return g.offset(), g.address(depth)
	}
	return "$other " + g.offset(), g.otherAddress(depth)
}

func (g *generator) otherAddress(depth int) string {
	switch {
	case g.otherMemory == i32:
		return g.address(depth)
	case g.risky():
		return g.value(i64, depth)
	}
	return "(i64.extend_i32_u " + g.address(depth) + ")"
}

var fieldTypes = []valType{i32, i64, f32, f64, v128, anyref}

// ifNode evaluates then with $anyref as a node, if the object is one.
func ifNode(object, results, then, otherwise string) string {
	return fmt.Sprintf("(if (result %s) (ref.test (ref $node) (local.tee $anyref %s)) (then %s) (else %s))", results, object, then, otherwise)
}

const node = "(ref.cast (ref $node) (local.get $anyref))"

func (g *generator) field(t valType, object string) string {
	node := node
	if g.risky() {
		node = "(struct.get $node $left " + node + ")"
	}
	return ifNode(object, string(t), fmt.Sprintf("(struct.get $node $%s %s)", t, node), g.constant(t))
}

func (g *generator) object(depth int) string {
	if g.oneIn(4) {
		return "(ref.i31 " + g.value(i32, depth) + ")"
	}
	left := ifNode("(local.get $anyref)", "(ref null $node)", node, "(ref.null $node)")
	return fmt.Sprintf("(struct.new $node %s %s (ref.null $node))", g.values(fieldTypes, depth), left)
}

// changeObjects sets a field, or makes enough garbage that objects soon move.
func (g *generator) changeObjects(depth int) string {
	if g.oneIn(3) && g.charge(100) {
		return `(local.set $made (i32.const 0)) (loop (global.set $anyref_1 (array.new_default $bytes (i32.const 4000)))
			(br_if 0 (i32.lt_u (local.tee $made (i32.add (local.get $made) (i32.const 1))) (i32.const 100))))`
	}
	t := pick(g, fieldTypes...)
	return ifNode(g.value(anyref, depth), "", fmt.Sprintf("(struct.set $node $%s %s %s)", t, node, g.leaf(t)), "")
}
