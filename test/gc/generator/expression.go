package generator

import (
	"fmt"
	"strings"
)

// risky is true for the few instructions that are left free to trap.
func (g *generator) risky() bool { return g.IntN(15) == 0 }

// unlucky is when they do: now and then, and never in the first calls of main.
const unlucky = "(i32.and (global.get $risk) (i64.eqz (i64.and (global.get $hash) (i64.const 0x300))))"

func (g *generator) values(types []string, depth int) string {
	var list []string
	for _, typ := range types {
		list = append(list, g.value(unpacked(typ), depth))
	}
	return strings.Join(list, " ")
}

func (g *generator) results(depth int) string { return g.values([]string{"i32", anyRef}, depth) }

// value returns an expression of a type. One of a struct or array type is not null.
func (g *generator) value(typ string, depth int) string {
	if locals := g.locals[typ]; len(locals) > 0 && (depth <= 0 || g.IntN(3) == 0) {
		return "(local.get " + pick(g, locals...) + ")"
	}
	if depth <= 0 {
		return g.fresh(typ, 0)
	}
	depth--
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("(select (result %s) %s)", typ, g.values([]string{typ, typ, "i32"}, depth))
	case 1:
		return fmt.Sprintf("(if (result %s) %s (then %s) (else %s))", typ, g.condition(depth), g.value(typ, depth), g.value(typ, depth))
	case 2, 3:
		if read := g.read(typ, depth); read != "" {
			return read
		}
	case 4:
		if locals := g.locals[typ]; len(locals) > 0 {
			return fmt.Sprintf("(local.tee %s %s)", pick(g, locals...), g.value(typ, depth))
		}
	case 5:
		if strings.Contains(typ, "$s") {
			return g.downcast(typ, depth)
		}
	}
	return g.fresh(typ, depth)
}

func (g *generator) condition(depth int) string {
	return "(i32.and " + g.value("i32", depth) + " (i32.const 1))"
}

func (g *generator) downcast(typ string, depth int) string {
	strict := strings.Replace(typ, "null ", "", 1)
	if g.risky() {
		return fmt.Sprintf("(ref.cast %s (select (result anyref) %s %s %s))", strict, g.value(anyRef, depth), g.value(typ, depth), unlucky)
	}
	from, instead := g.value(anyRef, depth), g.value(typ, depth)
	if g.IntN(2) == 0 {
		return fmt.Sprintf("(block (result %s) (drop (br_on_cast 0 anyref %s %s)) %s)", typ, strict, from, instead)
	}
	return fmt.Sprintf("(block (result %s) (drop (block (result anyref) (br 1 (br_on_cast_fail 0 anyref %s %s)))) %s)", typ, strict, from, instead)
}

// read returns a field or an element of a type, if it finds one.
func (g *generator) read(typ string, depth int) string {
	for range 8 {
		var get string
		s, a := g.IntN(numStructs), g.IntN(len(storageTypes))
		switch i := g.IntN(len(g.structs[s].fields)); {
		case unpacked(g.structs[s].fields[i]) == typ:
			get = fmt.Sprintf("(%s $s%d %d %s)", g.getter("struct", g.structs[s].fields[i]), s, i, g.object(structRef(s), depth))
		case unpacked(storageTypes[a]) == typ:
			get = fmt.Sprintf("(%s $a%d %s %s)", g.getter("array", storageTypes[a]), a, g.object(arrayRef(a), depth), g.index(depth))
		default:
			continue
		}
		if typ == rootRef || typ == leafRef {
			return fmt.Sprintf("(block (result %s) (br_on_non_null 0 %s) %s)", typ, get, g.fresh(typ, 0))
		}
		return get
	}
	return ""
}

// object is value for the operand of an access.
func (g *generator) object(typ string, depth int) string {
	if g.risky() {
		return fmt.Sprintf("(select (result %s) (ref.null none) %s %s)", typ, g.value(typ, depth), unlucky)
	}
	return g.value(typ, depth)
}

func (g *generator) index(depth int) string {
	index := fmt.Sprintf("(i32.and %s (i32.const %d))", g.value("i32", depth), arrayLength-1)
	if g.risky() {
		return fmt.Sprintf("(i32.add %s (i32.shl %s (i32.const 2)))", index, unlucky)
	}
	return index
}

// fresh returns an expression that makes a value.
func (g *generator) fresh(typ string, depth int) string {
	var n int
	if _, err := fmt.Sscanf(typ, "(ref null $s%d)", &n); err == nil {
		return g.newStruct(n, depth)
	}
	if _, err := fmt.Sscanf(typ, "(ref null $a%d)", &n); err == nil {
		return g.newArray(n, depth)
	}
	switch {
	case typ == leafRef:
		return pick(g, "(ref.func $box)", "(ref.func $small)")
	case typ == anyRef:
		return g.anything(depth)
	case typ == "i32" && depth > 0:
		return g.integer(depth - 1)
	case typ == "i32" && g.IntN(2) == 0:
		return "(i32.wrap_i64 (i64.shr_u (global.get $hash) (i64.const 24)))"
	case typ == "v128":
		return fmt.Sprintf("(v128.const i64x2 %d %d)", pick(g, 0, g.Int64()), pick(g, 0, g.Int64()))
	case typ[0] == 'f':
		return fmt.Sprintf("(%s.const %s)", typ, pick(g, "0", "-0", "1.5", fmt.Sprint(g.Int32())))
	}
	return fmt.Sprintf("(%s.const %d)", typ, pick(g, 0, 1, -1, g.Int32(), -g.Int32()))
}

func (g *generator) newStruct(s, depth int) string {
	for range 3 { // often a subtype
		if sub := g.IntN(numStructs); sub > 0 && g.structs[sub].parent == s {
			s = sub
		}
	}
	if depth <= 0 {
		return fmt.Sprintf("(struct.new_default $s%d)", s)
	}
	return fmt.Sprintf("(struct.new $s%d %s)", s, g.values(g.structs[s].fields, depth-1))
}

func (g *generator) newArray(a, depth int) string {
	// The longest are too large to be young.
	length := fmt.Sprintf("(i32.const %d)", pick(g, arrayLength, arrayLength, 5, 7, 33, 33, 5000))
	if depth <= 0 {
		return fmt.Sprintf("(array.new_default $a%d %s)", a, length)
	}
	element := storageTypes[a]
	switch g.IntN(3) {
	case 0:
		return fmt.Sprintf("(array.new_fixed $a%d 4 %s)", a, g.values([]string{element, element, element, element}, depth-1))
	case 1:
		length = fmt.Sprintf("(i32.add %s %s)", length, g.index(0))
	}
	return fmt.Sprintf("(array.new $a%d %s %s)", a, g.value(unpacked(element), depth-1), length)
}

func (g *generator) anything(depth int) string {
	if depth <= 0 {
		return pick(g, "(ref.null any)", "(global.get $kept)", "(ref.i31 (i32.const 0))", "(table.get $shelf (i32.const 1))")
	}
	switch g.IntN(10) {
	case 0:
		return "(ref.i31 " + g.value("i32", depth-1) + ")"
	case 1:
		return g.value(arrayRef(g.IntN(len(storageTypes))), depth)
	case 2:
		return fmt.Sprintf("(call %s %s)", pick(g, "$box", "$pass"), g.value("i32", depth-1))
	case 3:
		leaf := g.value(leafRef, depth-1)
		if g.risky() {
			leaf = fmt.Sprintf("(select (result %s) (ref.null nofunc) %s %s)", leafRef, leaf, unlucky)
		}
		return fmt.Sprintf("(call_ref $leaf %s %s)", g.value("i32", depth-1), leaf)
	case 4:
		return "(any.convert_extern (extern.convert_any " + g.value(anyRef, depth-1) + "))"
	case 5:
		return "(table.get $shelf " + g.index(depth-1) + ")"
	}
	return g.value(structRef(g.IntN(numStructs)), depth)
}

func (g *generator) integer(depth int) string {
	switch g.IntN(7) {
	case 0, 1:
		heap := pick(g, "any", "eq", "i31", "struct", "array", "none", fmt.Sprint("$a", g.IntN(len(storageTypes))))
		if g.IntN(2) == 0 {
			heap = fmt.Sprint("$s", g.IntN(numStructs))
		}
		return fmt.Sprintf("(ref.test (ref %s%s) %s)", pick(g, "", "null "), heap, g.value(anyRef, depth))
	case 2:
		return fmt.Sprintf("(ref.eq (ref.cast eqref %s) (ref.cast eqref %s))", g.value(anyRef, depth), g.value(anyRef, depth))
	case 3:
		return fmt.Sprintf("(%s (ref.i31 %s))", pick(g, "i31.get_s", "i31.get_u"), g.value("i32", depth))
	case 4:
		return "(array.len " + g.object(arrayRef(g.IntN(len(storageTypes))), depth) + ")"
	case 5:
		return "(call $tagOf " + g.object(rootRef, depth) + ")"
	}
	return fmt.Sprintf("(i32.%s %s %s)", pick(g, "add", "xor", "mul", "lt_s"), g.value("i32", depth), g.value("i32", depth))
}
