//go:build cgo

package differential

import (
	"fmt"
	"math"
)

// These are longer idioms, which producers spell out and the optimiser puts together again. They too are at times a little off.

func (g *generator) spelled(depth int) string {
	return pick(g, g.product, g.guardedCast, g.otherSwap, g.counted, g.reloaded)(depth)
}

// product multiplies by halves.
func (g *generator) product(depth int) string {
	slip := func(n uint64) string {
		if g.oneIn(8) {
			n = g.nearly(n)
		}
		return literal(i64, n)
	}
	high := func(v string) string { return apply(i64, "shr_u", v, slip(32)) }
	low := func(v string) string { return apply(i64, "and", v, slip(math.MaxUint32)) }
	x, y, first, second := "(local.get $x)", "(local.get $y)", "(local.get $first)", "(local.get $second)"
	times := func(ofX, ofY func(string) string) string {
		if g.oneIn(30) {
			ofX, ofY = pick(g, high, low), pick(g, high, low)
		}
		return g.eitherWay(i64, "mul", ofX(x), ofY(y))
	}
	code := g.noisy(i64, depth) + g.noisy(i64, depth) + "(local.set $x) (local.set $y)"
	code += "(local.set $first " + g.eitherWay(i64, "add", times(high, low), high(times(low, low))) + ")"
	code += "(local.set $second " + g.eitherWay(i64, "add", times(low, high), low(first)) + ")"
	terms := []string{times(high, high), high(first), high(second), g.leaf(i64), pick(g, high(first), x)}[:3+g.IntN(3)]
	g.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = g.eitherWay(i64, "add", sum, term)
	}
	bottom := low(pick(g, times(low, low), apply(i64, "mul", x, y)))
	return code + g.show(i64, sum) + g.show(i64, g.eitherWay(i64, "or", apply(i64, "shl", second, slip(32)), bottom))
}

// guardedCast truncates a float that is near an end of the range, if a test finds it inside.
func (g *generator) guardedCast(int) string {
	t, from, sign := pick(g, i32, i64), pick(g, f32, f64), pick(g, "s", "u")
	number := func(n float64) string { return fmt.Sprintf("(%s.const %x)", from, n) }
	slips := func() bool { return g.risk > 0 && g.oneIn(12) } // That may trap.
	relation := func(usual string, otherwise ...string) string {
		if slips() {
			return pick(g, otherwise...)
		}
		return usual
	}
	x, limit, least := fmt.Sprintf("(local.get $%s)", from), math.Ldexp(1, t.bits()), 0.0
	if sign == "s" {
		limit, least = limit/2, -limit/2
	}
	value := pick(g, number(limit), number(limit*0.75), number(limit*1.5), number(least*1.5-1), number(least), number(-0.5), fmt.Sprintf("(%s.const nan)", from), g.leaf(from))
	if slips() {
		limit, least = limit*pick(g, 1.0, 2), least*pick(g, 1.0, 2)-pick(g, 0.0, 1)
	}
	test := apply(from, relation("lt", "le", "gt"), apply(from, relation("abs", "neg"), x), number(limit))
	if sign == "u" || g.oneIn(3) {
		test = g.eitherWay(i32, relation("and", "or"), apply(from, relation("lt", "le"), x, number(limit)), apply(from, relation("ge", "le"), x, number(least)))
	}
	cast, other := apply(t, "trunc_"+string(from)+"_"+sign, x), g.constant(t)
	if g.oneIn(2) {
		test, cast, other = apply(i32, "eqz", test), other, cast
	}
	if slips() {
		cast, other = other, cast
	}
	return fmt.Sprintf("(local.set $%s %s)", from, value) + g.show(t, fmt.Sprintf("(if (result %s) %s (then %s) (else %s))", t, test, cast, other))
}

// otherSwap reverses two bytes, or four by way of exclusive ors.
func (g *generator) otherSwap(depth int) string {
	x := "(local.get $i32)"
	by := func(op, v string, n uint64) string { return apply(i32, op, v, literal(i32, g.nearly(n))) }
	place := literal(i32, g.IntN(pointerLimit))
	code := "(local.set $i32 " + pick(g, g.extended(i32, depth), apply(i32, pick(g, "load16_u", "load16_s"), place)) + ")"
	pair := g.eitherWay(i32, "or", by("shl", x, 8), by("shr_u", pick(g, x, by("and", x, 0xff00)), 8))
	if g.oneIn(4) {
		return code + apply(i32, pick(g, "store16", "store16", "store"), place, pair)
	}
	whole := g.eitherWay(i32, "xor", by("shr_u", by("and", g.eitherWay(i32, "xor", by("rotl", x, 16), x), 0xff00ff00), 8), by("rotr", x, 8))
	return code + g.show(i32, pick(g, whole, by("and", pair, math.MaxUint16), apply(i32, pick(g, "extend16_s", "extend8_s"), pair)))
}

// counted steps a number in memory, and branches on whether it has become zero.
func (g *generator) counted(int) (code string) {
	t, place, step := pick(g, i32, i64), g.place(0), pick(g, 1, -1, 200)
	load, store := g.access(t)
	if g.oneIn(2) { // Something must come between, or the load would take the stored value.
		code = fmt.Sprintf("(%s %s %s) (drop (memory.grow (i32.const 0)))", store, place, literal(t, -step))
	}
	sum, to := apply(t, "add", fmt.Sprintf("(%s %s)", load, place), literal(t, step)), pick(g, place, place, place, g.place(0))
	test := apply(t, pick(g, "eq", "ne", "lt_s"), fmt.Sprintf("(local.get $%s)", t), literal(t, g.nearly(0)))
	return code + fmt.Sprintf("(%s %s (local.tee $%s %s)) (if %s (then %s))", store, to, t, sum, test, g.show(i32, literal(i32, 1)))
}

// reloaded reads some of what it has just stored, as any type.
func (g *generator) reloaded(depth int) string {
	stored, loaded := pick(g, i32, i64), pick(g, i32, i64)
	_, store := g.access(stored)
	load, _ := g.access(loaded)
	code := fmt.Sprintf("(%s offset=4 (local.get $p0) %s)", store, g.noisy(stored, depth))
	return code + g.show(loaded, fmt.Sprintf("(%s offset=%d (local.get $p0))", load, pick(g, 4, 4+g.IntN(8), g.IntN(4))))
}
