//go:build cgo

package differential

import "slices"

// favourWide makes a program mostly of wide arithmetic, whose values are shown at once.
func (g *generator) favourWide() {
	g.favourIdioms()
	g.types = append(g.types, slices.Repeat([]valType{i64}, 2*len(g.types))...)
	g.forms = append(g.forms, slices.Repeat([]int{wideForm}, 2*len(g.forms))...)
}

// wide returns one half of a result of 128 bits, or both combined; or a carry, as compilers write it without those instructions.
func (g *generator) wide(depth int) string {
	if g.oneIn(2) {
		return g.carry(depth)
	}
	x := func() string { return g.operand(i64, depth) }
	var code string
	if g.oneIn(3) {
		code = apply(i64, pick(g, "mul_wide_s", "mul_wide_u"), x(), x())
	} else {
		high := func() string { return pick(g, literal(i64, 0), x(), x()) }
		code = apply(i64, pick(g, "add128", "sub128"), g.value(i64, depth), high(), x(), high())
	}
	return pick(g, "(drop "+code+")", "(local.get $i64 (drop (local.set $i64 "+code+")))", apply(i64, "xor", code), apply(i64, "sub", code))
}

// carry returns x ± y ± (a < b), or now and then something a little off.
func (g *generator) carry(depth int) string {
	op, t := pick(g, "add", "sub"), pick(g, i64, i64, i32)
	a, b, relation := pick(g, g.value(t, depth), g.leaf(t)), g.value(t, depth), pick(g, "lt_u", "lt_u", "gt_u", pick(g, relations...))
	if g.oneIn(3) {
		b = g.leaf(t)
		a = apply(t, "add", a, b)
	}
	x := g.operand(i64, depth)
	if !g.oneIn(4) {
		x = apply(i64, pick(g, op, op, op, "add", "sub"), x, g.operand(i64, depth))
	}
	return g.eitherWay(i64, op, x, convertInt(i32, i64, apply(t, relation, a, b)))
}
