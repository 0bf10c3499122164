//go:build cgo

package differential

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
)

const numEdgeAddresses = 11

// pointerInto returns a pointer of a memory's type.
func pointerInto(m memory, pointer string) string {
	if m.address == i64 && pointer == "$p0" {
		return "(local.get $wide)"
	}
	return convertInt(i32, m.address, "(local.get "+pointer+")")
}

// edgeAddress returns the address and the offset for an access of the given size.
// It is often one of the last few again, to end at the same byte or the next.
func (g *edgeGenerator) edgeAddress(m memory, size int64) (address string, offset int64) {
	if len(g.spots) > 0 && g.oneIn(4) {
		if s := pick(g, g.spots[max(len(g.spots)-3, 0):]...); s.addressType == m.address && s.end >= size {
			offset = min(s.end-size+g.Int64N(2), math.MaxUint32)
			if added := g.Int64N(min(offset, 1<<20) + 1); g.oneIn(2) {
				return fmt.Sprintf("(%s.add %s (%[1]s.const %[3]d))", m.address, s.address, added), offset - added
			}
			return s.address, offset
		}
	}
	address, offset = g.newAddress(m, size)
	g.spots = append(g.spots, spot{m.address, address, offset + size})
	return address, offset
}

// A spot is an address, and how far from it an access has ended.
type spot struct {
	addressType valType
	address     string
	end         int64
}

func (g *edgeGenerator) newAddress(m memory, size int64) (address string, offset int64) {
	t, near := m.address, func() int64 { return g.Int64N(g.spread) &^ pick[int64](g, 0, 3) }
	g.base += g.Int64N(g.climb + 1)
	plus := func(x string, n int64) string { return fmt.Sprintf("(%s.add %s (%[1]s.const %[3]d))", t, x, n) }
	address, offset = pointerInto(m, g.anyPointer()), g.base+pick(g, 0, near(), near())
	var added int64
	switch pick(g, g.addressForms...) {
	case 1: // Unlike an offset, a sum wraps.
		added = near()
		address = plus(address, added)
	case 2:
		added = -near()
		address = pick(g, plus(address, added), fmt.Sprintf("(%s.sub %s (%[1]s.const %[3]d))", t, address, -added))
	case 3:
		added, offset = offset, pick(g, 0, near())
		address = plus(address, added)
	case 4: // The sum is kept, and used again with other offsets.
		if added = near(); t == i32 {
			address = "(local.tee $p1 " + plus("(local.get $p0)", added) + ")"
		}
	case 5:
		shift := g.IntN(4)
		g.strides = append(g.strides, 1<<shift)
		index := fmt.Sprintf("(i32.shl (local.get %s) (i32.const %d))", pick(g, "$i1", "$i1", "$i2", "$n"), shift)
		address = fmt.Sprintf("(%s.add %s %s)", t, address, convertInt(i32, t, index))
	case 6, 7:
		index, most := g.bounded(g.IntN(3))
		return convertInt(i32, t, index), g.offsetToEnd(m, most, size)
	case 8:
		at := g.offsetToEnd(m, 0, size)
		offset = pick(g, 0, at, min(at, near()))
		return fmt.Sprintf("(%s.const %d)", t, at-offset), offset
	case 9:
		if g.oneIn(4) {
			offset = pick[int64](g, pith.PageSize, abi.MemoryGuard, 1<<31, math.MaxUint32) - g.Int64N(g.spread)
		}
	case 10:
		offset += pick[int64](g, 256, 4096, abi.MemorySlack/2, abi.MemorySlack) - near()
		offset = max(offset, 0)
	}
	if reach := added + offset + size; reach < pith.PageSize {
		g.reaches = append(g.reaches, reach)
	}
	return address, offset
}

// offsetToEnd returns an offset with which the greatest address reaches about to the end of the memory's least size.
// Mostly it fits, since nothing runs after a trap that is certain.
func (g *edgeGenerator) offsetToEnd(m memory, most, size int64) int64 {
	over := pick(g, 0, 0, 0, -1, -g.Int64N(g.spread))
	if most > 0 && g.oneIn(2) || g.oneIn(8) {
		over = pick(g, 1, 1, 1+g.Int64N(most/2+size))
	}
	return min(max(cmp.Or(m.bytes(), pith.PageSize)-most-size+over, 0), math.MaxUint32)
}

// bounded returns an i32 with the greatest value that it is likely to take. A few can be negative, and then seem bounded
// only to a careless compiler.
func (g *edgeGenerator) bounded(depth int) (code string, most int64) {
	if depth == 0 {
		return g.boundedLeaf()
	}
	x, a := g.bounded(depth - 1)
	y, b := g.bounded(g.IntN(depth))
	n := g.Int64N(4)
	binary := func(op, y string) string { return fmt.Sprintf("(i32.%s %s %s)", op, x, y) }
	count := fmt.Sprintf("(i32.const %d)", n+pick[int64](g, 0, 0, 32))
	switch g.IntN(11) {
	case 0:
		return binary("shl", count), a << n
	case 1:
		return binary(pick(g, "shr_u", "shr_s"), count), a >> n
	case 2:
		return binary("mul", fmt.Sprintf("(i32.const %d)", n+3)), a * (n + 3)
	case 3:
		return binary("mul", y), min(a, 1<<15) * min(b, 1<<15)
	case 4, 5: // as fields are packed
		shift := min(bits.Len64(uint64(a)), 16)
		return binary(pick(g, "or", "xor"), fmt.Sprintf("(i32.shl %s (i32.const %d))", y, shift)), min(a|b<<shift, math.MaxUint32)
	case 6:
		return binary("and", y), pick(g, a&b, min(a, b))
	case 7:
		return fmt.Sprintf("(select %s %s %s)", x, y, g.test()), max(a, b)
	case 8:
		return fmt.Sprintf("(if (result i32) %s (then (global.set $step (i32.const -1)) %s) (else %s))", g.test(), x, y), max(a, b)
	case 9:
		return pick(g, binary("sub", y), "(i32.extend8_s "+x+")", binary("shl", "(local.get $n)"), binary("rotr", count)), a
	}
	return binary("add", y), a + b
}

func (g *edgeGenerator) boundedLeaf() (code string, most int64) {
	x, width := pick(g, "(local.get $x)", "(local.get $y)"), 1+g.Int64N(12)
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("(i32.shr_%s %s (i32.const %d))", pick(g, "u", "u", "s"), x, 32-width), 1<<width - 1
	case 1:
		return fmt.Sprintf("(i32.%s %s)", pick(g, "clz", "ctz", "popcnt"), x), 32
	case 2:
		return fmt.Sprintf("(i32.wrap_i64 (i64.%s (i64.extend_i32_s %s)))", pick(g, "clz", "ctz", "popcnt"), x), 64
	case 3:
		return fmt.Sprintf("(i32.%s %s (local.get $n))", pick(g, relations...), x), 1
	case 4:
		m := g.anyMemory()
		return fmt.Sprintf("(i32.load8_%s %d %s)", pick(g, "u", "u", "s"), m.index, pointerInto(m, "$p1")), math.MaxUint8
	case 5:
		divisor := pick[int64](g, 3, 7, 16, 1<<width)
		return fmt.Sprintf("(i32.rem_%s (i32.sub %s (i32.const 1)) (i32.const %d))", pick(g, "u", "u", "s"), x, divisor), divisor - 1
	case 6:
		return "(local.get $i1)", g.Int64N(maxTurns)
	}
	mask := pick(g, 1<<width-1, 1+g.Int64N(1<<width), 1<<width)
	return fmt.Sprintf("(i32.and %s (i32.const %d))", x, mask), mask
}
