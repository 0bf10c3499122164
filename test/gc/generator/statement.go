package generator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (g *generator) statements(n, depth int) string {
	var b strings.Builder
	for range n {
		if depth > 0 && g.IntN(3) == 0 {
			b.WriteString(g.compound(depth-1) + "\n")
		} else {
			b.WriteString(g.simple(2) + "\n")
		}
	}
	return b.String()
}

// assign pops values of the types into locals.
func (g *generator) assign(types ...string) string {
	var b strings.Builder
	for _, typ := range slices.Backward(types) {
		fmt.Fprintf(&b, " (local.set %s)", pick(g, g.locals[typ]...))
	}
	return b.String()
}

// call calls a later function, in any of the three ways. verb is "call" or "return_call".
func (g *generator) call(verb string, depth int) string {
	return g.callOf(verb, g.function+1+g.IntN(numFunctions-1-g.function), depth)
}

func (g *generator) callOf(verb string, f, depth int) string {
	args := g.values(g.signatures[f], depth)
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("(%s_ref $f%d %s (ref.func $f%[2]d))", verb, f, args)
	case 1:
		// The fuel's high bits are all equal, which the compiler cannot know.
		zero := "(i32.and (i32.popcnt (i32.shr_s (global.get $fuel) (i32.const 20))) (i32.const 1))"
		return fmt.Sprintf("(%s_indirect $functions (type $f%d) %s (i32.add (i32.const %[2]d) %[4]s))", verb, f, args, zero)
	}
	return fmt.Sprintf("(%s $f%d %s)", verb, f, args)
}

func (g *generator) simple(depth int) string {
	s, a := g.IntN(numStructs), g.IntN(len(storageTypes))
	element := unpacked(storageTypes[a])
	switch choice := g.IntN(16); {
	case choice < 3:
		i := pick(g, 1, g.IntN(len(g.structs[s].fields)))
		return fmt.Sprintf("(struct.set $s%d %d %s %s)", s, i, g.object(structRef(s), 1), g.value(unpacked(g.structs[s].fields[i]), depth))
	case choice == 3:
		return fmt.Sprintf("(struct.set $s0 1 %s %s)", g.value(rootRef, 0), g.anything(depth))
	case choice == 4:
		return fmt.Sprintf("(array.set $a%d %s %s %s)", a, g.object(arrayRef(a), 1), g.index(1), g.value(element, depth))
	case choice == 5:
		return fmt.Sprintf("(array.fill $a%d %s (i32.const 1) %s %s)", a, g.object(arrayRef(a), 1), g.value(element, depth), g.index(1))
	case choice == 6:
		return fmt.Sprintf("(array.copy $a%d $a%[1]d %s %s %s %s %s)",
			a, g.object(arrayRef(a), 0), g.condition(0), g.object(arrayRef(a), 1), g.condition(0), g.index(0))
	case choice == 7:
		return pick(g, "(call $collect)", "(global.set $kept "+g.value(anyRef, depth)+")", "(table.set $shelf "+g.index(0)+g.value(anyRef, depth)+")")
	case choice == 8:
		typ := pick(g, valueTypes...)
		return mix(typ, g.value(typ, depth+1), "(i32.const 2)")
	case choice < 13 && g.function < numFunctions-1:
		// A value waits on the operand stack meanwhile.
		typ := pick(g, anyRef, rootRef, "i64")
		call := g.value(typ, 1) + g.call("call", 1) + g.assign(typ, "i32", anyRef)
		return pick(g, call, "(block (try_table (catch_all 0) "+call+"))")
	}
	typ := pick(g, slices.Sorted(maps.Keys(g.locals))...)
	local := pick(g, g.locals[typ]...)
	return mix(typ, "(local.get "+local+")", "(i32.const 2)") + "(local.set " + local + g.value(typ, depth+1) + ")"
}

func (g *generator) compound(depth int) string {
	body := func() string { return g.statements(1+g.IntN(3), depth) }
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("(if %s (then %s) (else %s))", g.condition(2), body(), body())
	case 1, 2:
		counter := g.counters
		g.counters++
		// A reference goes round the loop as its parameter.
		return fmt.Sprintf("(local.set $c%d (i32.const 3)) %s (loop (param anyref) (result anyref) %s %s %s"+
			" (br_if 0 (local.tee $c%[1]d (i32.sub (local.get $c%[1]d) (i32.const 1))))) %[6]s",
			counter, g.value(anyRef, 1), body(), g.assign(anyRef), g.value(anyRef, 2), g.assign(anyRef))
	case 3:
		return fmt.Sprintf("(block (br_on_null 0 %s) %s %s)", g.value(anyRef, 2), g.assign(anyRef), body())
	case 4:
		leave := "(return " + g.results(1) + ")"
		if g.function < numFunctions-1 {
			leave = pick(g, g.call("return_call", 1), g.throw())
		}
		return fmt.Sprintf("(if (i32.and %s %s) (then %s))", g.condition(1), g.condition(1), leave)
	}
	return g.try(body)
}

func (g *generator) throw() string {
	tag := g.IntN(len(tags))
	return pick(g, fmt.Sprintf("(throw $t%d %s)", tag, g.values(tags[tag], 1)), "(call $raise "+g.values(tags[1], 1)+")")
}

func (g *generator) try(body func() string) string {
	tag := g.IntN(len(tags))
	values := strings.Join(tags[tag], " ")
	inside := fmt.Sprintf("%s (if %s (then %s)) %s", body(), g.condition(1), g.throw(), body())
	switch g.IntN(3) {
	case 0:
		return fmt.Sprintf("(block (block (try_table (catch_all 0) %s) (br 1)) %s)", inside, body())
	case 1: // The exception is a root while the handler runs, and may be thrown again.
		return fmt.Sprintf("(block (block (result %s exnref) (try_table (catch_ref $t%d 0) (catch_all 1) %s) (br 1))"+
			" %s %s (if (param exnref) (then (throw_ref)) (else (drop))) %s)", values, tag, inside, body(), g.condition(1), g.assign(tags[tag]...))
	}
	return fmt.Sprintf("(block (block (result %s) (try_table (catch $t%d 0) (catch $t0 1) %s) (br 1)) %s %s)",
		values, tag, inside, body(), g.assign(tags[tag]...))
}
