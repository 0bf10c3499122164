package shapes

import "slices"

// crowdedFunctions have one function that grows, and more and more values live at once.
var crowdedFunctions = []Shape{
	{"locals", 50_000, func(m *module, n int) int { return m.function(n, loadLocals(n), through(callee), sumLocals(n)) }},
	{"locals in a loop", 50_000, func(m *module, n int) int {
		turn := times(n, func(i int) code { return seq(get(i+1), get(i), i32Add, set(i+1)) })
		return m.function(n, loadLocals(n), loop, turn, again, brIf(0), end, sumLocals(n))
	}},
	{"locals across as many ifs", 50_000, func(m *module, n int) int { return m.function(n, loadLocals(n), ifs(n), sumLocals(n)) }},
	{"locals set in as many ifs", 50_000, func(m *module, n int) int {
		return m.function(n, times(n, func(i int) code { return seq(sometimes, ifThen, get(0), set(i+1), end, step(i)) }), sumLocals(n))
	}},
	{"locals set in nested loops", 50_000, func(m *module, n int) int {
		return m.function(n, times(n, func(i int) code { return seq(loop, step(i), get(0), get(i+1), i32Add, set(i+1)) }),
			slices.Repeat(seq(again, brIf(0), end), n), sumLocals(n))
	}},
	{"locals set before a switch", 50_000, func(m *module, n int) int {
		return m.function(n, block, ladder(n, seq(loadLocals(n), switchOn(lowBits, n)), func(i int) code {
			return seq(get(i+1), call(callee), set(0), br(n-1-i))
		}), end)
	}},
	{"locals across as many tries", 50_000, func(m *module, n int) int {
		f := m.addThrower()
		return m.function(n, times(n, func(i int) code { return seq(block, catchAll, through(f), get(0), set(i+1), end, end, step(i)) }), sumLocals(n))
	}},
	{"references across as many calls", 50_000, func(m *module, n int) int {
		box := m.addBox()
		garbage := m.function(0, times(20, step), slices.Repeat(seq(get(0), object(opStructNew, box), drop), 8))
		return m.addFunc(unary, n, anyref,
			times(n, func(i int) code { return seq(through(garbage), get(0), object(opStructNew, box), set(i+1)) }),
			get(0), times(n, func(i int) code {
				return seq(get(i+1), object(opCast, box), object(opStructGet, box), number(0), i32Add)
			}))
	}},
	{"operands", 100_000, func(m *module, n int) int { return m.function(0, operands(n), sumOperands(n)) }},
	{"operands across as many ifs", 50_000, func(m *module, n int) int { return m.function(0, operands(n), ifs(n), sumOperands(n)) }},
}

func loadLocals(n int) code {
	return times(n, func(i int) code { return seq(step(i), get(0), set(i+1)) })
}

func sumLocals(n int) code {
	return seq(get(0), times(n, func(i int) code { return seq(i32Const(3), i32Mul, get(i+1), i32Add) }), set(0))
}

func operands(n int) code { return times(n, func(i int) code { return seq(step(i), get(0)) }) }

func sumOperands(n int) code {
	return seq(get(0), slices.Repeat(seq(i32Const(3), i32Mul, i32Add), n), set(0))
}

// addBox adds the type of a struct with one i32.
func (m *module) addBox() int { return m.addTypes(1, code{structForm, 1, i32, 0}) }

func object(op byte, typ int) code { return seq(code{opObject, op}, signed(typ)) }
