package simd

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

// byLanes returns the pattern whose lanes of the given size are those that from names.
func byLanes(size int, from func(lane int) int) (p [16]byte) {
	for lane := range 16 / size {
		start := from(lane) * size
		for i := range size {
			p[lane*size+i] = byte(start+i) % 32
		}
	}
	return p
}

// patterns returns some of each class that the processor has an instruction or a short sequence
// for, and for each of those one that just fails to belong.
func (g *generator) patterns() (all [][16]byte) {
	add := func(size int, from func(lane int) int) { all = append(all, byLanes(size, from)) }
	for start := range 32 {
		add(1, func(i int) int { return start + i })
		add(1, func(i int) int { return (start + i) % 16 })
	}
	for _, size := range []int{1, 2, 4, 8} {
		n := 16 / size
		for _, half := range []int{0, n / 2} {
			add(size, func(i int) int { return half + i/2 + i%2*n })
			add(size, func(i int) int { return half + i/2 })
		}
		for part := range 2 {
			add(size, func(i int) int { return 2*i + part })
			add(size, func(i int) int { return i&^1 + part + i%2*n })
		}
		for group := 2; group <= n; group *= 2 {
			add(size, func(i int) int { return i ^ (group - 1) })
		}
		for distance := 1 - size; distance < size; distance++ {
			add(1, func(i int) int {
				if from := i + distance; from^i >= 0 && from^i < size {
					return from
				}
				return 16
			})
		}
		for lane := range n {
			add(size, func(int) int { return lane })
		}
		for range 8 {
			add(size, func(int) int { return g.IntN(n) })
			add(size, func(int) int { return g.IntN(2 * n) })
			add(size, func(i int) int { return i + g.IntN(2)*n })
			add(size, func(i int) int { return g.IntN(n) + i/(n/2)*n })
			add(size, func(int) int { return g.IntN(n/2) + pick(g.Rand, 0, n+n/2) })
			// One half moves within itself, or one lane comes from the other operand.
			half, lane := g.IntN(2), g.IntN(n)
			add(size, func(i int) int {
				if i/(n/2) == half {
					return half*n/2 + g.IntN(n/2)
				}
				return i
			})
			add(size, func(i int) int {
				if i == lane {
					return n + g.IntN(n)
				}
				return i
			})
		}
	}
	for _, p := range slices.Clone(all) {
		p[g.IntN(16)] = byte(g.IntN(32))
		all = append(all, p)
	}
	return all
}

func shuffle(p [16]byte, x, y string) string {
	return fmt.Sprintf("(i8x16.shuffle %s %s %s)", lanes(p), x, y)
}

func TestShufflePatterns(t *testing.T) {
	g := newGenerator(6)
	var bodies []string
	for _, p := range g.patterns() {
		var swapped, mask [16]byte
		for i, b := range p {
			swapped[i], mask[i] = b^16, b/16*math.MaxUint8
		}
		x, y, zero := pick(g.Rand, input(0), "(local.get $v0)"), pick(g.Rand, input(16), "(local.get $v1)"), constant([16]byte{})
		var statements []string
		for i, value := range []string{
			shuffle(p, x, y), shuffle(swapped, x, y), shuffle(p, "(local.get $v0)", "(local.get $v0)"),
			shuffle(p, x, zero), shuffle(p, zero, y), shuffle(p, g.leaf("v128"), g.leaf("v128")),
			fmt.Sprintf("(i8x16.swizzle %s %s)", x, constant(p)),
			fmt.Sprintf("(v128.bitselect %s %s %s)", x, y, constant(mask)),
		} {
			statements = append(statements, output("v128", 16*i, value))
		}
		text := strings.Join(statements, "")
		bodies = append(bodies, g.function(pick(g.Rand, text, text, twice(text))))
	}
	compare(t, g.Rand, bodies)
}

// A back end may leave anything in the lanes that nothing reads, and may look through what only moves lanes.
func TestLanesThatAreMovedOrUnused(t *testing.T) {
	g := newGenerator(9)
	patterns := g.patterns()
	ofParts := regexp.MustCompile(`^i.*(splat|replace_lane|extend|extmul|narrow|mul)|^f.*(splat|replace_lane|mul|_low)`)
	var moved func(depth int) string
	moved = func(depth int) string {
		choice := g.IntN(8)
		switch {
		case depth == 0:
			return pick(g.Rand, "(local.get $v0)", "(local.get $v1)", g.leaf("v128"))
		case choice < 3:
			return shuffle(pick(g.Rand, patterns...), moved(g.IntN(depth)), moved(depth-1))
		case choice == 3: // a value with two users
			return shuffle(pick(g.Rand, patterns...), "(local.tee $v2 "+moved(depth-1)+")", pick(g.Rand, "(local.get $v2)", moved(0)))
		}
		op := g.opWhere(func(op wasm.Opcode) bool {
			return resultType(op) == "v128" && (choice == 7 || ofParts.MatchString(op.String()))
		})
		return g.applyTo(op, func(typ string) string {
			if typ == "v128" {
				return moved(depth - 1)
			}
			return pick(g.Rand, g.leaf(typ), g.extract(typ, moved(depth-1)))
		})
	}
	var bodies []string
	for range 500 {
		typ := pick(g.Rand, "i32", "i64", "f32", "f64")
		bodies = append(bodies, g.function(
			output("v128", 0, moved(2)), output("v128", 16, moved(3)), output(typ, 32, g.extract(typ, moved(3))), output("v128", 48, "(local.get $v2)")))
	}
	compare(t, g.Rand, bodies)
}

// extract takes some lane of a vector, as a scalar of the given type.
func (g *generator) extract(typ, vector string) string {
	op := g.opWhere(func(op wasm.Opcode) bool {
		return resultType(op) == typ && strings.Contains(op.String(), "extract_lane")
	})
	return g.applyTo(op, func(string) string { return vector })
}
