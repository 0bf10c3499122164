//go:build cgo

package differential

import (
	"flag"
	"fmt"
	"slices"
)

// A program has one thread, so these show that atomic instructions compute and trap as they should, and not that they are atomic.

var onlyAtomics = flag.Bool("atomics", false, "give atomics to every general program and every one of edges, in place of one in five")

// threads says whether a program has atomic instructions, and which of its memories are shared.
type threads struct{ atomics, sharedFirst, sharedOther bool }

func (g *generator) chooseThreads() {
	g.atomics = g.oneIn(5) || *onlyAtomics
	if g.atomics {
		g.sharedFirst, g.sharedOther = g.oneIn(2), g.oneIn(2)
	}
}

// favourAtomics makes a fifth of a program's statements atomic, and as many of its integers.
func (g *generator) favourAtomics() {
	g.statementWeights = append(g.statementWeights, slices.Repeat([]int{atomicStatement}, 1+len(g.statementWeights)/4)...)
	g.forms = append(g.forms, slices.Repeat([]int{atomicForm}, 1+len(g.forms)/4)...)
}

func sharing(shared bool) string {
	if shared {
		return "shared"
	}
	return ""
}

var atomicChanges = []string{"add", "sub", "and", "or", "xor", "xchg"}

// atomicOp names the load, the store or the change of size bytes.
func atomicOp(t valType, size int64, op string) string {
	bits, unsigned := "", ""
	if 8*int(size) < t.bits() {
		bits, unsigned = fmt.Sprint(8*size), "_u"
	}
	switch op {
	case "load":
		return fmt.Sprintf("%s.atomic.load%s%s", t, bits, unsigned)
	case "store":
		return fmt.Sprintf("%s.atomic.store%s", t, bits)
	}
	return fmt.Sprintf("%s.atomic.rmw%s.%s%s", t, bits, op, unsigned)
}

// alignedPlace is place for an atomic access. It also reports whether the memory is shared.
func (g *generator) alignedPlace(size int64, depth int) (place string, shared bool) {
	memory, t, address, shared := "0", i32, g.address, g.sharedFirst
	if g.otherMemory != "" && g.oneIn(2) {
		memory, t, address, shared = "$other", g.otherMemory, g.otherAddress, g.sharedOther
	}
	offset, at := g.anyOffset(), address(depth)
	if size > 1 && !g.risky() {
		offset &^= size - 1
		at = apply(t, "and", at, literal(t, -size))
		switch skew := g.Int64N(size); g.IntN(6) {
		case 0:
			at = literal(t, size*g.Int64N(pointerLimit/size))
		case 1:
			at = apply(t, "add", at, literal(t, size*g.Int64N(40)))
		case 2:
			at = apply(t, "add", at, convertInt(i32, t, apply(i32, "shl", g.below(32, depth), literal(i32, 3))))
		case 3: // Only the sum is aligned.
			at, offset = apply(t, "add", at, literal(t, size-skew)), offset+skew
		}
	}
	return fmt.Sprintf("%s offset=%d %s", memory, offset, at), shared
}

func (g *generator) atomicSize(t valType) int64 {
	return min(pick[int64](g, 1, 2, 4, 8, 8), int64(t.bits()/8))
}

// atomic returns an instruction that has a result.
func (g *generator) atomic(t valType, depth int) string {
	size, kind := g.atomicSize(t), g.IntN(12)
	if kind == 0 && t == i32 {
		return g.waitOrNotify(depth)
	}
	place, _ := g.alignedPlace(size, depth)
	switch kind {
	case 1, 2:
		return fmt.Sprintf("(%s %s)", atomicOp(t, size, "load"), place)
	case 3:
		return fmt.Sprintf("(%s %s %s %s)", atomicOp(t, size, "cmpxchg"), place, g.operand(t, depth), g.operand(t, depth))
	case 4, 5: // It expects what is there, but for one bit, which a narrow one may not see.
		place, _ = g.alignedPlace(size, 0)
		expected := apply(t, "xor", fmt.Sprintf("(%s %s)", atomicOp(t, size, "load"), place), literal(t, pick(g, 0, uint64(1)<<g.IntN(t.bits()))))
		return fmt.Sprintf("(%s %s %s %s)", atomicOp(t, size, "cmpxchg"), place, expected, g.operand(t, depth))
	}
	return fmt.Sprintf("(%s %s %s)", atomicOp(t, size, pick(g, atomicChanges...)), place, g.operand(t, depth))
}

// waitOrNotify waits for no time worth counting.
func (g *generator) waitOrNotify(depth int) string {
	t := pick(g, i32, i64)
	place, shared := g.alignedPlace(int64(t.bits()/8), 0)
	if g.oneIn(3) || !shared && (g.risk == 0 || g.oneIn(2)) {
		return fmt.Sprintf("(memory.atomic.notify %s %s)", place, g.operand(i32, depth))
	}
	there, timeout := apply(t, "load", place), literal(i64, g.IntN(2))
	switch g.IntN(3) {
	case 0:
		there, timeout = apply(t, "xor", there, literal(t, uint64(1)<<g.IntN(t.bits()))), g.constant(i64)
	case 1:
		there = g.operand(t, depth)
	}
	return fmt.Sprintf("(memory.atomic.wait%d %s %s %s)", t.bits(), place, there, timeout)
}

func (g *generator) atomicStatement(depth int) string {
	t := pick(g, i32, i64)
	size := g.atomicSize(t)
	switch g.IntN(8) {
	case 0:
		return "(atomic.fence)"
	case 1, 2:
		place, _ := g.alignedPlace(size, depth)
		return fmt.Sprintf("(%s %s %s)", atomicOp(t, size, "store"), place, g.operand(t, depth))
	case 3, 4:
		return "(drop " + g.atomic(t, depth) + ")"
	case 5: // The plain load must not be reused.
		place, _ := g.alignedPlace(8, 0)
		load := g.show(t, apply(t, "load", place))
		return fmt.Sprintf("%s (drop (%s %s %s)) %s", load, atomicOp(t, size, pick(g, atomicChanges...)), place, g.leaf(t), g.show(t, apply(t, "load", place)))
	}
	return g.show(t, g.atomic(t, depth))
}

// atomicAt is the atomic form of accessAt. Most of those that need it are aligned, or they would trap at once.
func (g *edgeGenerator) atomicAt(m memory, size int64, address string, offset int64, value string) string {
	if size > 1 && !g.oneIn(8) {
		address, offset = apply(m.address, "and", address, literal(m.address, -size)), offset&^(size-1)
	}
	place := fmt.Sprintf("%d offset=%d %s", m.index, offset, address)
	change := fmt.Sprintf("(%s %s %s)", atomicOp(i64, size, pick(g, atomicChanges...)), place, value)
	switch g.IntN(7) {
	case 0:
		return fmt.Sprintf("(%s %s %s)", atomicOp(i64, size, "store"), place, value)
	case 1:
		change = fmt.Sprintf("(%s %s)", atomicOp(i64, size, "load"), place)
	case 2:
		change = fmt.Sprintf("(%s %s (i64.const -1) %s)", atomicOp(i64, size, "cmpxchg"), place, value)
	case 3:
		if size == 8 && m.shared {
			change = convertInt(i32, i64, fmt.Sprintf("(memory.atomic.wait64 %s %s (i64.const 0))", place, value))
		} else if size >= 4 {
			change = convertInt(i32, i64, fmt.Sprintf("(memory.atomic.notify %s (i32.const 1))", place))
		}
	}
	return pick(g, mix(change), mix(change), "(drop "+change+")")
}
