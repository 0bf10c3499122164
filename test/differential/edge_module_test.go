//go:build cgo

package differential

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wat"
)

// An edge program is there to test the checks that a compiler removes, merges or hoists. It is little but accesses
// through a few pointers, and it is called many times, with those so near the end of a memory that each call gets
// to another access before it traps. Between the accesses are effects that the trap must not undo or anticipate.

// edgeParams are those of every function: the pointers, two numbers for indexes and conditions, and the turns of loops.
const (
	edgeParams = "(param $p0 i32) (param $p1 i32) (param $wide i64) (param $x i32) (param $y i32) (param $n i32)"
	edgeLocals = "(result i64) (local $sum i64) (local $i1 i32) (local $i2 i32)"
	edgeCalls  = 24
	// edgeWindow is how many bytes at each end of a memory are given values, and are shown if it is not exported.
	edgeWindow = 512
)

type memory struct {
	index    int
	address  valType
	pages    int64
	exported bool
	shared   bool
	// pageBits is 16, or 0 for pages of one byte.
	pageBits int
}

func (m memory) bytes() int64 { return m.pages << m.pageBits }

// end returns code for its size in bytes, as an i64.
func (m memory) end() string {
	return fmt.Sprintf("(i64.shl %s (i64.const %d))", convertInt(m.address, i64, fmt.Sprintf("(memory.size %d)", m.index)), m.pageBits)
}

func convertInt(from, to valType, code string) string {
	switch {
	case from == to:
		return code
	case to == i32:
		return "(i32.wrap_i64 " + code + ")"
	}
	return "(i64.extend_i32_u " + code + ")"
}

type edgeGenerator struct {
	*generator
	memories []memory
	// Each program has its own mix of statements and of addresses, and its own spread of offsets, around a base.
	// That may climb at each access, so that each reaches further than those before.
	actions, addressForms []int
	base, climb, spread   int64
	vectors, throws       bool
	// reaches has the distances from a pointer at which accesses end, and strides the steps that pointers take.
	reaches, strides []int64
	spots            []spot
	// callees is how many functions the current one may call.
	callees int
}

func edgeProgram(_ context.Context, seed uint64) (p program, err error) {
	g := &edgeGenerator{generator: &generator{Rand: rand.New(rand.NewPCG(seed, 3))}, reaches: []int64{1}, strides: []int64{0}}
	g.actions, g.addressForms = g.weights(numEdgeActions), g.weights(numEdgeAddresses)
	g.base, g.spread = pick[int64](g, 0, 0, 0, 0, 0, 100, 4060, abi.MemorySlack-30, abi.MemorySlack, 40_000), pick[int64](g, 8, 16, 40, 40, 140, 300)
	g.climb, g.vectors, g.throws = pick[int64](g, 0, 4, 16), g.oneIn(3), g.oneIn(12)
	g.chooseThreads()

	text := []string{`(module (import "host" "0" (func $host (param i32) (result i32)))`, g.declareMemories()}
	for ; g.callees < pick(g, 0, 1, 2); g.callees++ {
		text = append(text, fmt.Sprintf("(func $f%d %s %s %s)", g.callees, edgeParams, edgeLocals, g.edgeBody(pick(g, 1, 2, 8))))
	}
	text = append(text,
		fmt.Sprintf(`(func (export "f") %s (param $fromEnd i32) (param $more i32) %s %s %s)`,
			edgeParams, edgeLocals, g.aimPointers(), g.edgeBody(pick(g, 4, 8, 16, 30))),
		g.edgeState(), ")")
	p = program{text: strings.Join(text, "\n"), Hosts: []signature{{[]valType{i32}, []valType{i32}}}, Calls: g.edgeCalls(), atomics: g.atomics}
	p.movable = !slices.ContainsFunc(g.memories, func(m memory) bool { return m.bytes() >= 1<<31 || m.shared })
	p.bytePages = slices.ContainsFunc(g.memories, func(m memory) bool { return m.pageBits == 0 })
	p.binary, err = wat.Assemble(p.text)
	return p, err
}

// declareMemories gives some memories no pages, some no room to grow, and a few so many pages that an end has the sign bit.
// Some have pages of one byte, so that they end anywhere.
func (g *edgeGenerator) declareMemories() (text string) {
	count := pick(g, 1, 1, 1, 1, 2, 2, 3)
	exported := pick(g, 0, 0, count-1)
	for i := range count {
		m := memory{i, i32, pick[int64](g, 0, 1, 1, 1, 1, 1, 1, 2), i == exported, i == 0 && g.sharedFirst || i > 0 && g.sharedOther, 16}
		if g.oneIn(12) {
			m.pages, m.pageBits = pick[int64](g, pith.PageSize-8, pith.PageSize-8, 4090, 100_000)+g.Int64N(16), 0
		}
		if g.oneIn(10) || i > 0 && g.oneIn(3) {
			m.address = i64
		}
		export, most := "", pick(g, "", fmt.Sprint(m.pages), fmt.Sprint(m.pages+2))
		if m.shared {
			most = cmp.Or(most, fmt.Sprint(m.pages+1))
		}
		if m.exported {
			export = `(export "memory")`
		} else if m.pageBits != 0 && g.oneIn(20) {
			m.pages = pick[int64](g, 1<<15, 1<<15+1, 1<<16)
			most = fmt.Sprint(m.pages)
		}
		g.memories = append(g.memories, m)
		text += fmt.Sprintf("(memory %s %s %d %s %s (pagesize %d))\n", export, m.address, m.pages, most, sharing(m.shared), 1<<m.pageBits)
	}
	return text
}

// anyMemory favours the first, which the compiler treats best.
func (g *edgeGenerator) anyMemory() memory {
	return pick(g, g.memories[0], pick(g, g.memories...))
}

// aimPointers adds a memory's size to each pointer that has its bit in $fromEnd.
func (g *edgeGenerator) aimPointers() string {
	code := "(global.set $more (local.get $more))"
	for i, p := range []struct {
		name string
		typ  valType
	}{{"$p0", i32}, {"$p1", i32}, {"$wide", i64}} {
		code += fmt.Sprintf("(local.set %s (%s.add (local.get %[1]s) (select %[3]s (%[2]s.const 0) (i32.and (local.get $fromEnd) (i32.const %[4]d)))))\n",
			p.name, p.typ, convertInt(i64, p.typ, g.anyMemory().end()), 1<<i)
	}
	for _, m := range g.memories {
		if m.pages == 0 { // No call would get past an access to it, to where it might grow.
			code += fmt.Sprintf("(if (i32.eqz %s) (then %s))", convertInt(m.address, i32, fmt.Sprintf("(memory.size %d)", m.index)), m.grow())
		}
	}
	return code
}

func (g *edgeGenerator) edgeBody(size int) (code string) {
	for g.size = size; g.size > 0; {
		code += g.action() + "\n"
	}
	return code + "(local.get $sum)"
}

// edgeState declares the globals, the functions that grow a memory, and "globals", which shows a hash of the ends of
// each memory that the host cannot see.
func (g *edgeGenerator) edgeState() string {
	text := `(global $more (mut i32) (i32.const 0)) (global $step (mut i32) (i32.const 0)) (global $sum (mut i64) (i64.const 0))
		(func $grow ` + g.anyMemory().grow() + `) (table $growers funcref (elem $grow $grow))`
	if g.throws {
		text += "(tag $grown) (func $growAndThrow (call $grow) (throw $grown))"
	}
	// The more accesses a module has, the more sizes of access get a bound of their own.
	if g.oneIn(4) {
		text += "(func " + strings.Repeat(fmt.Sprintf("(drop (i32.load (%s.const 0)))", g.memories[0].address), g.IntN(300)) + ")"
	}
	var hash string
	for _, m := range g.memories {
		if m.exported {
			continue
		}
		word := func(at string) string {
			return fmt.Sprintf("(i64.load %d %s)", m.index, convertInt(i64, m.address, at))
		}
		hash += fmt.Sprintf(`(local.set $at (i64.const %d)) (if (i64.ne %s (i64.const 0)) (then (loop
			(local.set $sum (i64.add (i64.mul (i64.add (local.get $sum) %s) (i64.const 0x9e3779b97f4a7c15)) %s))
			(br_if 0 (i64.ne (local.tee $at (i64.sub (local.get $at) (i64.const 8))) (i64.const 0))))))
			(local.set $sum (i64.add (local.get $sum) %[2]s))`, edgeWindow, m.end(),
			word("(i64.sub "+m.end()+" (local.get $at))"), word("(i64.sub (local.get $at) (i64.const 8))"))
	}
	return text + `(func (export "globals") (result i32 i64 i64) (local $at i64) (local $sum i64)
		` + hash + `(global.get $step) (global.get $sum) (local.get $sum))`
}

// grow adds a page to a memory, at most once in a call from the host, and only if that asks for it.
func (m memory) grow() string {
	return fmt.Sprintf("(drop (memory.grow %d %s)) (global.set $more (i32.const 0))", m.index, convertInt(i32, m.address, "(global.get $more)"))
}

func (g *edgeGenerator) edgeCalls() []call {
	noise := make([]byte, 4*edgeWindow)
	for i := range noise {
		noise[i] = byte(pick(g, g.Uint32(), g.Uint32(), 0xff))
	}
	stretch := func() []byte { return noise[g.IntN(len(noise)-edgeWindow):][:edgeWindow] }
	calls := make([]call, edgeCalls)
	for i := range calls {
		// Most calls have one pointer at an edge, so that the other does not trap first.
		var fromEnd uint64
		pointers, atEdge := make([]uint64, 3), pick(g, 0b101, 0b101, 0b001, 0b110, 0b111, 0)
		for j := range pointers {
			at, isFromEnd := g.pointer(atEdge>>j&1 != 0)
			pointers[j] = uint64(at)
			if isFromEnd {
				fromEnd |= 1 << j
			}
		}
		word := func(n uint64) number { return number{i32, uint64(uint32(n))} }
		index := func() number {
			return word(uint64(pick(g, -1, -1, 0, g.Int64N(4), g.integerBits(), int64(g.Uint32()))))
		}
		more := word(0)
		if g.oneIn(8) {
			more = word(1)
		}
		calls[i] = call{
			Name:    "f",
			Args:    []number{word(pointers[0]), word(pointers[1]), {i64, pointers[2]}, index(), index(), word(g.Uint64N(maxTurns)), word(fromEnd), more},
			Patches: []patch{{0, stretch()}, {-edgeWindow, stretch()}},
		}
	}
	return calls
}

// pointer returns an address. At an edge, some access just fits or just does not, perhaps in a later turn of a loop.
func (g *edgeGenerator) pointer(atEdge bool) (at int64, fromEnd bool) {
	if !atEdge {
		return pick(g, 200+g.Int64N(64), max(pith.PageSize-slices.Max(g.reaches)-400, 200)), false
	}
	reach := pick(g, g.reaches...) + pick(g, 0, pick(g, g.strides...)*g.Int64N(maxTurns))
	switch g.IntN(12) {
	case 0: // Sums wrap around zero.
		return pick(g, -reach, 0) + g.Int64N(2*g.spread) - g.spread, false
	case 1:
		return pick[int64](g, 1<<31, 1<<32, -1<<63, pith.PageSize) - reach + g.Int64N(2), g.oneIn(2)
	case 2, 3:
		return -g.base - g.Int64N(2*g.spread), true
	case 4:
		return -slices.Max(g.reaches) + g.Int64N(2), true
	}
	return -reach + g.Int64N(2), true
}
