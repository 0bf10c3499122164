package shapes

import "slices"

// longFunctions have one function that grows, with few values live at once.
var longFunctions = []Shape{
	{"straight code", 400_000, func(m *module, n int) int { return m.function(0, times(n, step)) }},
	{"calls", 400_000, func(m *module, n int) int { return m.function(0, slices.Repeat(through(callee), n)) }},
	{"inlined calls", 100_000, func(m *module, n int) int {
		f := m.function(0, get(0), i32Const(3), i32Mul, set(0))
		for range 8 {
			f = m.addFunc(unary, 0, i32, get(0), call(f), call(f))
		}
		return m.function(0, slices.Repeat(through(f), n))
	}},
	{"uses of a long condition", 100_000, func(m *module, n int) int {
		below := func(i int) code { return seq(get(0), i32Const(i), i32Less) }
		return m.function(1, below(0), times(n, func(i int) code { return seq(below(i+1), i32And, i32Eqz) }), set(1),
			times(n, func(i int) code { return seq(get(0), load(i), get(1), choose, set(0), step(i)) }))
	}},
	{"ifs", 100_000, func(m *module, n int) int { return m.function(0, ifs(n)) }},
	{"exits", 100_000, func(m *module, n int) int {
		return m.function(0, block, times(n, func(i int) code { return seq(step(i), get(0), i32Eqz, brIf(0)) }), end)
	}},
	{"loops", 100_000, func(m *module, n int) int {
		return m.function(0, times(n, func(i int) code { return seq(loop, step(i), again, brIf(0), end) }))
	}},
	{"nested blocks", 1_000_000, func(m *module, n int) int {
		return m.function(0, slices.Repeat(seq(block, get(0), brIf(0)), n), step(0), slices.Repeat(end, n))
	}},
	{"nested blocks with work", 100_000, func(m *module, n int) int {
		return m.function(0, slices.Repeat(seq(block, get(0), i32Eqz, brIf(0)), n), times(n, func(i int) code { return seq(step(i), end) }))
	}},
	{"nested loops", 100_000, func(m *module, n int) int {
		return m.function(0, times(n, func(i int) code { return seq(loop, step(i)) }), slices.Repeat(seq(again, brIf(0), end), n))
	}},
	{"nested while loops", 100_000, func(m *module, n int) int {
		return m.function(1, get(0), set(1), times(n, func(i int) code { return seq(loop, again, ifThen, step(i)) }),
			slices.Repeat(seq(br(1), end, end), n), sumLocals(1))
	}},
	{"br_table targets", 5_000_000, func(m *module, n int) int {
		return m.function(0, ladder(4, seq(lowBits, brTable(n, func(i int) int { return i * i / 3 % 4 })), step))
	}},
	{"br_table cases", 100_000, func(m *module, n int) int {
		return m.function(0, block, ladder(n, switchOn(lowBits, n), func(i int) code { return seq(step(i), sometimes, brIf(n-1-i)) }), end)
	}},
	{"gotos", 100_000, func(m *module, n int) int {
		return m.function(1, loop, ladder(n, switchOn(get(1), n), func(i int) code {
			return seq(step(i), again, ifThen, i32Const(i*7%n), set(1), br(n-i), end)
		}), end)
	}},
	{"gotos that lead backwards", 100_000, func(m *module, n int) int {
		return m.function(1, i32Const(n-1), set(1), block, loop, ladder(n, switchOn(get(1), n), func(i int) code {
			if i == 0 {
				return br(n)
			}
			return seq(step(i), i32Const(i-1), set(1), br(n-1-i))
		}), end, end)
	}},
	{"tries", 100_000, func(m *module, n int) int {
		f := m.addThrower()
		return m.function(0, times(n, func(i int) code { return seq(block, catchAll, through(f), step(i), end, end) }))
	}},
	{"nested tries", 100_000, func(m *module, n int) int {
		f := m.addThrower()
		return m.function(0, slices.Repeat(seq(block, catchAll, through(f)), n), times(n, func(i int) code { return seq(end, end, step(i)) }))
	}},
}

// catchAll starts a try whose exceptions leave the block around it.
var catchAll = code{opTryTable, 0x40, 1, 2, 0}

// addThrower adds a function like callee, which throws at times.
func (m *module) addThrower() int {
	tag := m.addTag()
	return m.function(0, times(20, step), sometimes, ifThen, indexed(opThrow, tag), end)
}
