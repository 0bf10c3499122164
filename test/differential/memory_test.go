//go:build cgo

package differential

import (
	"fmt"
	"math"

	"github.com/pithwasm/pith"
)

// $p0 and $p1 hold small addresses. $far is one less farBias, so that adding that wraps.
const farBias = 0x7fff_0000

func (g *generator) setPointer(depth int) string {
	if g.oneIn(4) {
		return fmt.Sprintf("(local.set $far (i32.sub %s (i32.const %d)))", g.below(pointerLimit, depth), pick(g, 0, farBias))
	}
	return fmt.Sprintf("(local.set $p%d %s)", g.IntN(2), g.address(depth))
}

// below returns an i32 that is below a power of two, unless the program takes a risk.
func (g *generator) below(limit, depth int) string {
	if g.risky() {
		limit *= 4
	}
	return fmt.Sprintf("(i32.and %s (i32.const %d))", g.value(i32, depth-1), limit-1)
}

func (g *generator) address(depth int) string {
	p, c := fmt.Sprintf("(local.get $p%d)", g.IntN(2)), pick(g, 1, 4, 8, 127, 128, 300)
	if g.risky() {
		edge := pick[int64](g, pith.PageSize, pith.PageSize, 2*pith.PageSize, 1<<31, 1<<32) - g.Int64N(20)
		return pick(g, g.value(i32, depth-1), fmt.Sprintf("(i32.const %d)", int32(edge)),
			fmt.Sprintf("(i32.sub %s (i32.const %d))", p, c),
			fmt.Sprintf("(i32.add (local.get $far) (i32.const %d))", farBias),
			fmt.Sprintf("(i32.sub (i32.const %d) %s)", int32(edge), g.below(16, depth)))
	}
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("(i32.const %d)", pick(g, 0, 8, 16, g.IntN(pointerLimit)))
	case 1:
		return g.below(pointerLimit, depth)
	case 2:
		return fmt.Sprintf("(i32.add %s (i32.const %d))", p, c)
	case 3:
		return fmt.Sprintf("(i32.add %s (i32.shl %s (i32.const %d)))", p, g.below(32, depth), g.IntN(5))
	case 4:
		return fmt.Sprintf("(i32.add (i32.add %s %s) (i32.const %d))", g.below(32, depth), p, c)
	case 5: // the shift drops high bits
		return fmt.Sprintf("(i32.shl (i32.or %s (i32.const 0x80000000)) (i32.const %d))", g.below(64, depth), 1+g.IntN(4))
	case 6: // the sum wraps
		return fmt.Sprintf("(i32.add (i32.or %s (i32.const -256)) (i32.const %d))", g.value(i32, depth-1), 256+c)
	case 7: // as Go computes addresses
		return fmt.Sprintf("(i32.wrap_i64 (i64.add (i64.extend_i32_u %s) (i64.const %d)))", p, c+g.IntN(2)<<32)
	case 8:
		return fmt.Sprintf("(i32.wrap_i64 (i64.rotl (i64.and %s (i64.const 0xff00ffffff000)) (i64.const 20)))", g.value(i64, depth-1))
	}
	return p
}

func (g *generator) offset() string { return fmt.Sprint("offset=", g.anyOffset()) }

func (g *generator) anyOffset() int64 {
	if g.risky() {
		return pick[int64](g, pith.PageSize, 1<<20, 1<<25, 1<<31, math.MaxUint32) - g.Int64N(pointerLimit)
	}
	return pick[int64](g, 0, 0, 0, 0, 1, 4, 8, 128, 4000)
}

// access returns a load and a store of type t that touch the same bytes.
func (g *generator) access(t valType) (load, store string) {
	load, store = string(t)+".load", string(t)+".store"
	if bits := pick(g, 8, 16, 32, 64, 64); (t == i32 || t == i64) && bits < t.bits() {
		return fmt.Sprint(load, bits, pick(g, "_s", "_u")), fmt.Sprint(store, bits)
	}
	return load, store
}

func (g *generator) load(t valType, depth int) string {
	load, _ := g.access(t)
	return fmt.Sprintf("(%s %s)", load, g.place(depth))
}

func (g *generator) store(depth int) string {
	t := pick(g, i32, i32, i64, i64, f32, f64)
	_, store := g.access(t)
	return fmt.Sprintf("(%s %s %s)", store, g.place(depth), g.exact(t, depth))
}

// update changes memory or a global by an operation on what is there.
func (g *generator) update(depth int) string {
	t, place := pick(g, i32, i64), g.place(0)
	load, store := g.access(t)
	if g.oneIn(4) {
		load, store, place = "global.get", "global.set", fmt.Sprintf("$%s_%d", t, g.IntN(globalsPerType))
	}
	x, y := fmt.Sprintf("(%s %s)", load, place), g.value(t, g.IntN(depth+1))
	if g.oneIn(3) {
		x, y = y, x
	}
	return fmt.Sprintf("(%s %s (%s.%s %s %s))", store, place, t, pick(g, "add", "sub", "and", "or", "xor"), x, y)
}

func (g *generator) bulk(depth int) string {
	length := pick(g, fmt.Sprintf("(i32.const %d)", g.IntN(70)), g.below(pick(g, 8, 128, 512), depth))
	if g.risky() {
		length = g.value(i32, depth)
	}
	if g.otherMemory != "" && g.oneIn(3) {
		return fmt.Sprintf("(memory.copy $other 0 %s %s %s)", g.otherAddress(depth), g.address(depth), length)
	}
	switch g.IntN(3) {
	case 0:
		return fmt.Sprintf("(memory.fill %s %s %s)", g.address(depth), g.value(i32, g.IntN(2)), length)
	case 1:
		near := func() string { return fmt.Sprintf("(i32.add (local.get $p0) (i32.const %d))", g.IntN(70)) }
		return fmt.Sprintf("(memory.copy %s %s %s)", near(), near(), length)
	}
	return fmt.Sprintf("(memory.copy %s %s %s)", g.address(depth), g.address(depth), length)
}

// show stores a value where nothing is likely to overwrite it.
func (g *generator) show(t valType, value string) string {
	switch {
	case t == anyref:
		t, value = i64, g.field(i64, value)
	case t.isRef():
		t, value = i32, "(ref.is_null "+value+")"
	case t.isFloat():
		value = g.canonical(t, value)
	case t == i32 && g.oneIn(2): // which shows the upper half of its register
		t, value = i64, "(i64.extend_i32_u "+value+")"
	}
	g.logged++
	return fmt.Sprintf("(%s.store (i32.const %d) %s)", t, logStart+16*(g.logged%2048), value)
}
