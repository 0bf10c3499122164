// Package generator writes programs that work the collector, casts, exceptions and tail calls, for
// test/differential to run.
package generator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes a program that mixes all that it computes into the global $hash. Function i
// calls only later ones, loops are counted and calls burn fuel, so every program ends soon.
type generator struct {
	*rand.Rand
	text strings.Builder

	structs []structType
	// signatures has the parameters of each function. All return resultTypes, so any may tail-call any.
	signatures [][]string

	// These describe the function that is being written.
	function int
	counters int
	locals   map[string][]string // by type
}

// A structType is $sN. Each extends its parent by one field.
type structType struct {
	parent int
	fields []string
}

const (
	numFunctions = 6
	// The first chainLength structs each extend the one before, which goes past a short display.
	chainLength, numStructs = 11, 16
	// arrayLength is the least length of an array in a variable.
	arrayLength = 4
	maxDepth    = 3

	anyRef, rootRef, leafRef = "anyref", "(ref null $s0)", "(ref null $leaf)"
	resultTypes              = "(result i32 anyref)"
)

var (
	numberTypes = []string{"i32", "i64", "f32", "f64", "v128"}
	valueTypes  = append([]string{anyRef, anyRef, rootRef, leafRef}, numberTypes...)
	// $aN is an array of storageTypes[N].
	storageTypes = append([]string{"i8", "i16", anyRef, rootRef, leafRef}, numberTypes...)
	// tags has the values of each $tN.
	tags = [][]string{{}, {anyRef, "i32"}, {"v128", rootRef, "f64", anyRef}}
)

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func structRef(s int) string { return fmt.Sprintf("(ref null $s%d)", s) }
func arrayRef(a int) string  { return fmt.Sprintf("(ref null $a%d)", a) }

func unpacked(storage string) string {
	if storage == "i8" || storage == "i16" {
		return "i32"
	}
	return storage
}

func (g *generator) printf(format string, args ...any) {
	fmt.Fprintf(&g.text, format+"\n", args...)
}

// Generate returns the text of a program. It imports "host" "0", which should collect, and exports
// "main", which takes the number of the call and traps in none of the first three, "globals", which
// returns the hash, and a memory that "main" does not use.
func Generate(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.printf("(module")
	g.writeTypes()
	g.printf("%s", fixedPart)
	g.writeDigest()
	for g.function = range numFunctions {
		g.writeFunction()
	}
	g.writeMain()
	if seed%2 == 1 {
		g.writeLoads()
	}
	g.printf(")")
	return g.text.String()
}

// writeLoads gives the memory more accesses than the objects have, so that the compiler reaches those
// through the heap's base address.
func (g *generator) writeLoads() {
	n := strings.Count(g.text.String(), "struct.") + strings.Count(g.text.String(), "array.")
	g.printf(`(func (export "loads") (result i32) i32.const 0 %s)`, strings.Repeat("i32.load ", n))
}

func (g *generator) writeTypes() {
	g.printf("(type $leaf (func (param i32) (result anyref)))")
	g.printf("(rec")
	for s := range numStructs {
		t, super := structType{fields: []string{"i32", anyRef}}, ""
		if s > 0 {
			t.parent = s - 1
			if s >= chainLength {
				t.parent = g.IntN(chainLength)
			}
			t.fields = append(slices.Clone(g.structs[t.parent].fields), pick(g, storageTypes...))
			super = fmt.Sprint("$s", t.parent)
			if s >= chainLength && g.IntN(2) == 0 {
				super = "final " + super
			}
		}
		g.structs = append(g.structs, t)
		g.printf("(type $s%d (sub %s (struct (field (mut %s)))))", s, super, strings.Join(t.fields, ")) (field (mut "))
	}
	g.printf(")")
	for a, element := range storageTypes {
		g.printf("(type $a%d (array (mut %s)))", a, element)
	}
	for f := range numFunctions {
		// Long lists go on the stack.
		params := make([]string, pick(g, 0, 2, 5, 14))
		for i := range params {
			params[i] = pick(g, valueTypes...)
		}
		g.signatures = append(g.signatures, params)
		g.printf("(type $f%d (func (param %s) %s))", f, strings.Join(params, " "), resultTypes)
	}
	g.printf(`(import "host" "0" (func $collect))`)
	for i, values := range tags {
		g.printf("(tag $t%d (param %s))", i, strings.Join(values, " "))
	}
}

// fixedPart has the state, and functions that are small enough to be inlined.
const fixedPart = `
(memory (export "memory") 1)
(global $hash (mut i64) (i64.const 0))
(global $risk (mut i32) (i32.const 0))
(global $fuel (mut i32) (i32.const 0))
(global $kept (mut anyref) (struct.new $s0 (i32.const 7) (ref.i31 (i32.const 8))))
(table $shelf 4 anyref)
(table $functions funcref (elem $f0 $f1 $f2 $f3 $f4 $f5))
(elem declare func $box $small)
(func $mix (param i64)
	(global.set $hash (i64.mul (i64.rotl (i64.xor (global.get $hash) (local.get 0)) (i64.const 29)) (i64.const 0x9e3779b97f4a7c15))))
(func $box (type $leaf) (struct.new $s0 (local.get 0) (global.get $kept)))
(func $small (type $leaf) (ref.i31 (local.get 0)))
(func $raise (param anyref i32) (if (i32.and (local.get 1) (i32.const 1)) (then (throw $t1 (local.get 0) (local.get 1)))))
(func $pass (param i32) (result anyref) (return_call $box (local.get 0)))
(func (export "globals") (result i64) (global.get $hash))
(func $tagOf (param (ref null $s0)) (result i32) (struct.get $s0 0 (local.get 0)))`

// mix returns a statement that hashes a value, and what it refers to down to a depth.
func mix(typ, value, depth string) string {
	switch typ {
	case "i32":
		value = "(i64.extend_i32_u " + value + ")"
	case "i64":
	case "f32":
		return mix("i32", "(i32.reinterpret_f32 "+value+")", depth)
	case "f64":
		value = "(i64.reinterpret_f64 " + value + ")"
	case "v128":
		return "(call $mixVector " + value + ")"
	case leafRef:
		return mix("i32", "(ref.test (ref $leaf) "+value+")", depth)
	default:
		return "(call $digest " + value + " " + depth + ")"
	}
	return "(call $mix " + value + ")"
}

func (g *generator) getter(kind, storage string) string {
	if unpacked(storage) != storage {
		return kind + pick(g, ".get_s", ".get_u")
	}
	return kind + ".get"
}

func (g *generator) writeDigest() {
	const deeper = "(i32.sub (local.get $depth) (i32.const 1))"
	g.printf("(func $mixVector (param v128) (call $mix (i64x2.extract_lane 0 (local.get 0))) (call $mix (i64x2.extract_lane 1 (local.get 0))))")
	g.printf("(func $digest (param $r anyref) (param $depth i32) (local $i i32)")
	g.printf("(if (ref.test (ref i31) (local.get $r)) (then %s (return)))", mix("i32", "(i31.get_s (ref.cast (ref i31) (local.get $r)))", ""))
	g.printf("%s (br_if 0 (i32.eqz (local.get $depth)))", mix("i32", "(ref.is_null (local.get $r))", ""))
	for s, t := range g.structs {
		g.printf("(if (ref.test (ref $s%d) (local.get $r)) (then (call $mix (i64.const %[1]d))", s)
		for i := len(t.fields) - 1; i >= 0 && (s == 0 || i == len(t.fields)-1); i-- {
			get := fmt.Sprintf("(%s $s%d %d (ref.cast (ref $s%[2]d) (local.get $r)))", g.getter("struct", t.fields[i]), s, i)
			g.printf("%s", mix(unpacked(t.fields[i]), get, deeper))
		}
		g.printf("))")
	}
	for a, element := range storageTypes {
		array := fmt.Sprintf("(ref.cast (ref $a%d) (local.get $r))", a)
		get := fmt.Sprintf("(%s $a%d %s (local.get $i))", g.getter("array", element), a, array)
		g.printf("(if (ref.test (ref $a%d) (local.get $r)) (then %s", a, mix("i32", "(array.len "+array+")", ""))
		g.printf("(loop %s (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const %d))))))",
			mix(unpacked(element), get, deeper), arrayLength)
	}
	g.printf(")")
}

func (g *generator) writeFunction() {
	g.locals, g.counters = map[string][]string{}, 0
	var head, body, end strings.Builder
	declare := func(kind, typ string) string {
		name := fmt.Sprint("$v", head.Len())
		fmt.Fprintf(&head, " (%s %s %s)", kind, name, typ)
		end.WriteString(mix(typ, "(local.get "+name+")", "(i32.const 2)") + "\n")
		return name
	}
	for _, typ := range g.signatures[g.function] {
		g.locals[typ] = append(g.locals[typ], declare("param", typ))
	}
	head.WriteString(" " + resultTypes)
	types := append(slices.Clone(valueTypes), anyRef, anyRef, "i32")
	for range 3 {
		types = append(types, structRef(g.IntN(numStructs)), arrayRef(g.IntN(len(storageTypes))))
	}
	for _, typ := range types {
		name := declare("local", typ)
		fmt.Fprintf(&body, "(local.set %s %s)\n", name, g.fresh(typ, 1))
		g.locals[typ] = append(g.locals[typ], name)
	}
	body.WriteString(g.statements(pick(g, 4, 12), maxDepth))
	last := g.results(1)
	if g.function < numFunctions-1 && g.IntN(2) == 0 {
		last = g.call("return_call", 1)
	}
	for i := range g.counters {
		fmt.Fprintf(&head, " (local $c%d i32)", i)
	}
	g.printf("(func $f%d (type $f%[1]d)%s", g.function, &head)
	g.printf("(global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))")
	g.printf("(if (i32.lt_s (global.get $fuel) (i32.const 0)) (then (return (i32.const 1) (global.get $kept))))")
	g.printf("%s%s%s)", &body, &end, last)
}

func (g *generator) writeMain() {
	g.locals, g.function = map[string][]string{"i32": {"$n"}}, -1
	g.printf(`(func (export "main") (param $n i32) (global.set $fuel (i32.const 12))`)
	g.printf("(global.set $risk (i32.gt_u (local.get $n) (i32.const 2))) %s", mix("i32", "(i32.add (local.get $n) (i32.const 1))", ""))
	g.printf("(block $thrown (try_table (catch_all $thrown) %s (call $digest (i32.const 3)) (i64.extend_i32_u) (call $mix)))", g.callOf("call", 0, 1))
	g.printf("%s)", mix(anyRef, "(global.get $kept)", "(i32.const 4)"))
}
