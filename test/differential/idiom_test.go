//go:build cgo

package differential

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
)

// An idiom is several operations that some processor does in one instruction. Chance would seldom put them
// together. Each is at times a little off, so that it must not be taken for one.

func apply(t valType, op string, operands ...string) string {
	return "(" + string(t) + "." + op + " " + strings.Join(operands, " ") + ")"
}

func literal[T int | int64 | uint64](t valType, n T) string {
	if t == i32 {
		return fmt.Sprintf("(i32.const %d)", int32(n))
	}
	return fmt.Sprintf("(i64.const %d)", int64(n))
}

// favourIdioms makes a program mostly of expressions, whose values are shown at once.
func (g *generator) favourIdioms() {
	outweigh := func(weights []int, kind int) []int {
		return append(weights, slices.Repeat([]int{kind}, 4*len(weights))...)
	}
	g.statementWeights, g.valueWeights, g.forms = outweigh(g.statementWeights, showStatement), outweigh(g.valueWeights, 0), outweigh(g.forms, idiomForm)
	g.types = append(g.types, slices.Repeat([]valType{pick(g, i32, i64, v128)}, 2*len(g.types))...)
	g.risk = 0
}

func (g *generator) idiom(t valType, depth int) string {
	switch x := func() string { return g.value(t, depth) }; g.IntN(10) {
	case 8, 9: // An effect keeps this a branch.
		return fmt.Sprintf("(if (result %s) %s (then (global.set $i32_0 (i32.const 1)) %s) (else %s))", t, g.testIdiom(t, depth), literal(t, 5), g.leaf(t))
	case 0:
		code, _ := g.bitField(t, depth)
		return code
	case 1:
		code, mask := g.bitField(t, depth)
		return g.eitherWay(t, "or", apply(t, "and", x(), literal(t, g.nearly(^mask))), code)
	case 2:
		n := g.IntN(t.bits())
		return g.eitherWay(t, "or", apply(t, "shl", x(), literal(t, n)), apply(t, "shr_u", x(), literal(t, g.nearly(uint64(t.bits()-n)))))
	case 3, 4:
		return g.eitherWay(t, pick(g, "add", "sub", "and", "or", "xor"), g.operand(t, depth), g.modified(t, depth))
	case 5:
		product := apply(t, "mul", g.extended(t, depth), pick(g, g.extended(t, depth), g.extended(t, 0), g.constant(t), literal(t, (1<<g.IntN(9)+1)<<g.IntN(4))))
		return g.eitherWay(t, pick(g, "add", "sub"), g.operand(t, depth), product)
	case 6:
		flag := g.comparison(depth)
		if t == i64 {
			flag = "(i64.extend_i32_u " + flag + ")"
		}
		return g.eitherWay(t, pick(g, "add", "sub"), pick(g, literal(t, 0), x()), flag)
	}
	return fmt.Sprintf("(select %s %s %s)", g.stepped(t, depth), g.stepped(t, depth), g.condition(depth))
}

func (g *generator) eitherWay(t valType, op, x, y string) string {
	if g.oneIn(3) {
		x, y = y, x
	}
	return apply(t, op, x, y)
}

func (g *generator) nearly(n uint64) uint64 {
	if g.oneIn(6) {
		return pick(g, n+1, n-1, n<<1, n>>1)
	}
	return n
}

// bitField moves some bits of a value, and returns where they end up too.
func (g *generator) bitField(t valType, depth int) (code string, mask uint64) {
	x, right := g.extended(t, depth), pick(g, "shr_u", "shr_u", "shr_s")
	at := g.IntN(t.bits())
	shift, low := literal(t, at), uint64(math.MaxUint64)>>(63-g.IntN(pick(g, t.bits()-at, t.bits())))
	switch g.IntN(7) {
	case 0:
		return apply(t, "and", apply(t, right, x, shift), literal(t, g.nearly(low))), low
	case 1:
		return apply(t, right, apply(t, "and", x, literal(t, g.nearly(low<<at))), shift), low
	case 2:
		return apply(t, "shl", apply(t, "and", x, literal(t, g.nearly(low))), shift), low << at
	case 3:
		return apply(t, "and", apply(t, "shl", x, shift), literal(t, g.nearly(low<<at))), low << at
	case 4:
		return apply(t, right, apply(t, "shl", x, literal(t, g.IntN(t.bits()))), shift), math.MaxUint64 >> (64 - t.bits() + at)
	case 5:
		return apply(t, "and", x, literal(t, low)), low
	}
	return apply(t, "shl", x, shift), math.MaxUint64 << at
}

// extended returns a value, which is often made of a narrower one.
func (g *generator) extended(t valType, depth int) string {
	switch kind := g.IntN(8); {
	case kind == 0:
		return apply(t, pick(g, "extend8_s", "extend16_s"), g.value(t, depth))
	case kind == 1:
		return apply(t, "and", g.value(t, depth), literal(t, pick[int64](g, math.MaxUint8, math.MaxUint16, math.MaxUint32)))
	case kind == 2 && t == i32:
		return "(i32.wrap_i64 " + g.value(i64, depth) + ")"
	case kind < 6 && t == i64:
		return apply(t, pick(g, "extend_i32_s", "extend_i32_u"), g.extended(i32, depth))
	}
	return g.noisy(t, depth)
}

// noisy returns a value, whose bits are often stirred so that a wrong one would show.
func (g *generator) noisy(t valType, depth int) string {
	if g.oneIn(2) {
		return g.value(t, depth)
	}
	return apply(t, "xor", apply(t, "load", literal(i32, g.IntN(pointerLimit))), literal(t, g.Uint64()))
}

// modified returns what an instruction may do to an operand on its way in.
func (g *generator) modified(t valType, depth int) string {
	code := g.extended(t, depth)
	switch g.IntN(3) {
	case 0:
		code = apply(t, "shl", code, literal(t, pick(g, 1, 2, 3, 4, 4, 5, 5)))
	case 1:
		code = apply(t, pick(g, "shl", "shr_u", "shr_s", "rotl", "rotr"), code, literal(t, g.IntN(t.bits())))
	}
	if g.oneIn(4) {
		return apply(t, "xor", code, literal(t, -1))
	}
	return code
}

// stepped returns what a conditional selection may make of an operand.
func (g *generator) stepped(t valType, depth int) string {
	switch g.IntN(6) {
	case 0:
		return apply(t, "add", g.value(t, depth), literal(t, g.nearly(1)))
	case 1:
		return apply(t, "xor", g.value(t, depth), literal(t, g.nearly(math.MaxUint64)))
	case 2:
		return apply(t, "sub", literal(t, g.nearly(0)), g.value(t, depth))
	case 3:
		return literal(t, g.IntN(3)-1)
	}
	return g.value(t, depth)
}

// testIdiom returns a comparison of integers, or several that are joined.
func (g *generator) testIdiom(t valType, depth int) string {
	switch g.IntN(6) {
	case 0:
		return apply(t, pick(g, "eq", "ne"), apply(t, "and", g.noisy(t, depth), literal(t, g.nearly(1<<g.IntN(t.bits())))), literal(t, 0))
	case 1:
		return apply(t, pick(g, relations...), g.value(t, depth), literal(t, -g.IntN(2)))
	case 2:
		return g.eitherWay(t, pick(g, relations...), g.value(t, depth), g.modified(t, depth))
	case 3:
		return g.closeCall(t, pick(g, g.integerBits(), g.Int64N(8192)<<12-1<<24+g.Int64N(3)-1), depth)
	}
	code := g.comparison(depth - 1)
	for range 1 + g.IntN(4) {
		t = pick(g, i32, t)
		link := pick(g, g.closeCall(t, g.Int64N(70)-35, 0), apply(t, pick(g, relations...), g.leaf(t), g.leaf(t)))
		code = g.eitherWay(i32, pick(g, "and", "or"), code, link)
	}
	return code
}

// closeCall compares n with a value that is within a few of it.
func (g *generator) closeCall(t valType, n int64, depth int) string {
	near := apply(t, "add", apply(t, "and", g.noisy(t, depth), literal(t, 3)), literal(t, n-1))
	return apply(t, pick(g, relations...), near, literal(t, n))
}

// immediateBits returns a number at the edge of what fits in an instruction, or in two.
func (g *generator) immediateBits() int64 {
	switch g.IntN(3) {
	case 0:
		return pick[int64](g, 1, -1) * (pick(g, 1, 4095, 4096, g.Int64N(4096))<<12 + pick(g, 0, 0, 1, -1, g.Int64N(4096)))
	case 1: // a run of ones, repeated
		period := 2 << g.IntN(6)
		n := uint64(1)<<(1+g.IntN(period-1)) - 1
		for ; period < 64; period *= 2 {
			n |= n << period
		}
		by := g.IntN(64)
		return int64(g.nearly(n<<by | n>>(64-by)))
	}
	var n int64
	for range 4 {
		n = n<<16 | pick(g, 0, math.MaxUint16, g.Int64N(1<<16))
	}
	return n
}

// fields uses one pointer for accesses to neighbouring places and for other things, with calls between them.
func (g *generator) fields(depth int) (code string) {
	p, t := fmt.Sprintf("(local.get $p%d)", g.IntN(2)), pick(g, i32, i64, pick(g, numbers...))
	size := t.bits() / 8
	offset := pick(g, 4*size, 4*size, 1, 64*size, 64*size, 4096*size) + size*g.IntN(2)
	switch {
	case g.risk > 0 && g.oneIn(6): // Some of them are past the end.
		code = fmt.Sprintf("(local.set $p0 (i32.sub (i32.mul (memory.size) (i32.const %d)) (i32.const %d)))", pith.PageSize, offset+size*g.IntN(3))
		p = "(local.get $p0)"
	case g.oneIn(2): // After this, none can trap.
		code = g.show(i32, fmt.Sprintf("(i32.load offset=%d %s)", offset+8*size, p))
	}
	for range 2 + g.IntN(6) {
		switch place := fmt.Sprintf("offset=%d %s", offset, p); g.IntN(7) {
		case 0:
			code += g.anyCall(depth)
		case 1:
			code += g.show(i32, p)
		case 2:
			code += apply(t, "store", place, g.exact(t, 0))
		case 3, 4:
			next := fmt.Sprintf("offset=%d %s", offset+size, p)
			code += apply(t, "load", place) + apply(t, "load", next) + g.consume([]valType{t, t})
		default:
			code += apply(t, "load", place) + g.consume([]valType{t})
		}
		offset = max(offset+pick(g, size, size, size, -size, 0), 0)
	}
	return code
}

// crowd keeps more values across a call than there are registers, at times in slots that are far from either end of the frame.
func (g *generator) crowd(depth int) string {
	t, n := pick(g, i32, i64), pick(g, 12, 30, 80)
	if g.large && g.oneIn(8) {
		n = 4500
	}
	g.size -= n / 8
	loads := repeat(n, func(i int) string { return fmt.Sprintf("(%s.load offset=%d (local.get $p0))", t, i) })
	between := g.within(label{closed: true}, func() string { return g.anyCall(depth) + "(drop (memory.grow (i32.const 0)))" })
	return g.show(t, fmt.Sprintf("(block (result %s) %s %s %s)", t, loads, between, strings.Repeat(apply(t, "sub"), n-1)))
}
