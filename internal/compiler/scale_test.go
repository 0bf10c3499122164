package compiler

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

// step is work that no pass can remove.
func step(i int) code { return seq(get(0), i32Load, i32Const(i), i32Xor, set(0)) }

func loadLocals(n int) code {
	return times(n, func(i int) code { return seq(i32Const(4*i), i32Load, set(i+1)) })
}

func sumLocals(n int) code {
	return seq(get(0), times(n, func(i int) code { return seq(get(i+1), i32Add) }), set(0))
}

func ladder(n int, head code, arm func(i int) code) code {
	return seq(slices.Repeat(block, n), head, times(n, func(i int) code { return seq(end, arm(i)) }))
}

// shapes are functions that grow in one direction each.
var shapes = []struct {
	name string
	of   func(n int) function
}{
	{"straight", func(n int) function { return function{0, times(n, step)} }},
	{"calls", func(n int) function { return function{0, slices.Repeat(seq(get(0), call(0), set(0)), n)} }},
	{"operands", func(n int) function {
		return function{0, seq(times(n, func(i int) code { return seq(step(i), get(0)) }), slices.Repeat(i32Add, n-1), set(0))}
	}},
	{"ifs", func(n int) function {
		return function{0, times(n, func(i int) code { return seq(get(0), ifThen, step(i), end) })}
	}},
	{"exits", func(n int) function {
		return function{0, seq(block, times(n, func(i int) code { return seq(step(i), get(0), brIf(0)) }), end)}
	}},
	{"loops", func(n int) function {
		return function{0, times(n, func(i int) code { return seq(loop, step(i), get(0), brIf(0), end) })}
	}},
	{"nested-blocks", func(n int) function {
		return function{0, seq(slices.Repeat(seq(block, get(0), brIf(0)), n), times(n, func(i int) code { return seq(step(i), end) }))}
	}},
	{"nested-empty-blocks", func(n int) function {
		return function{0, seq(times(n, func(i int) code { return seq(block, step(i), get(0), brIf(0)) }), slices.Repeat(end, n))}
	}},
	{"nested-loops", func(n int) function {
		return function{0, seq(times(n, func(i int) code { return seq(loop, step(i)) }), slices.Repeat(seq(get(0), brIf(0), end), n))}
	}},
	{"locals", func(n int) function { return function{n, seq(loadLocals(n), get(0), call(0), set(0), sumLocals(n))} }},
	{"locals-in-loop", func(n int) function {
		turn := times(n, func(i int) code { return seq(get(i+1), get(i), i32Add, set(i+1)) })
		return function{n, seq(loadLocals(n), loop, turn, get(n), brIf(0), end, sumLocals(n))}
	}},
	{"unset-locals", func(n int) function {
		return function{n, times(n, func(i int) code {
			return seq(get(0), ifThen, get(0), i32Load, set(i+1), end, get(0), get(i+1), i32Save, step(i))
		})}
	}},
	{"locals-across-blocks", func(n int) function {
		n /= 16 // as this takes memory in the square of n
		return function{n, seq(loadLocals(n), times(n, func(i int) code { return seq(get(0), ifThen, step(i), end) }), sumLocals(n))}
	}},
	{"long-table", func(n int) function {
		return function{0, ladder(4, seq(get(0), brTable(n, func(i int) int { return i * i / 3 % 4 })), step)}
	}},
	{"switch", func(n int) function {
		return function{0, seq(block, ladder(n, seq(get(0), brTable(n-1, func(i int) int { return i })), func(i int) code {
			return seq(step(i), get(0), brIf(n-1-i))
		}), end)}
	}},
	{"dispatch", func(n int) function {
		return function{1, seq(loop, ladder(n, seq(get(0), brTable(n-1, func(i int) int { return i })), func(i int) code {
			return seq(get(1), i32Load, set(1), get(1), ifThen, i32Const(i*7%n), set(0), br(n-i), end)
		}), end)}
	}},
}

// withCallee puts f after a function that is not inlined.
func withCallee(f function) []function {
	return []function{{0, seq(times(40, step), get(0), call(0), set(0))}, f}
}

func TestLargeFunctionsOfEveryShapeCompile(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			if _, err := Compile(t.Context(), moduleOf(t, withCallee(shape.of(500))...), Options{Verify: true}); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// BenchmarkShapes shows whether compiling takes linear time: ns/unit is then the same at each size.
func BenchmarkShapes(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{3_125, 12_500, wasm.MaxLocals} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				m := moduleOf(b, withCallee(shape.of(n))...)
				for b.Loop() {
					if _, err := Compile(b.Context(), m, Options{Workers: 1}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/unit")
			})
		}
	}
}
