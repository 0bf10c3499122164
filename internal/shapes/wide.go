package shapes

import "slices"

// width is the most parameters, or results, that a type may have.
const width = 1000

// wideFunctions have one function that grows, whose instructions each stand for many values.
var wideFunctions = []Shape{
	{"branches with 1000 values", 900, func(m *module, n int) int {
		return m.function(0, typed(opBlock, m.addSignature(0, width)), operands(width),
			times(n, func(i int) code { return seq(stir(i), get(0), i32Eqz, brIf(0), payFor(2)) }), end, sumOperands(width))
	}},
	{"calls with 1000 values", 1000, func(m *module, n int) int {
		f := m.addFunc(m.addSignature(width, width), 0, i32, times(width, func(i int) code { return get((i + 1) % width) }))
		return m.function(0, operands(width), slices.Repeat(seq(call(f), payFor(1)), n), sumOperands(width))
	}},
	{"ifs with 1000 values", 300, func(m *module, n int) int {
		return m.carry(n, func(i, typ int) code { return seq(sometimes, typed(opIf, typ), stir(i), end, payFor(3)) })
	}},
	{"loops with 1000 values", 250, func(m *module, n int) int {
		return m.carry(n, func(i, typ int) code { return seq(typed(opLoop, typ), stir(i), again, brIf(0), end, payFor(4)) })
	}},
	{"br_tables with 1000 values", 150, func(m *module, n int) int {
		return m.carry(n, func(i, typ int) code {
			return seq(typed(opBlock, typ), typed(opBlock, typ), switchOn(sometimes, 2), end, stir(i), end, payFor(6))
		})
	}},
	{"throws with 1000 values", 250, func(m *module, n int) int {
		tag := m.tags.add(code{0}, number(m.addSignature(width, 0)))
		return m.carry(n, func(i, typ int) code {
			return seq(typed(opBlock, typ), typed(opTryTable, typ), code{1, 0}, number(tag), number(0),
				stir(i), indexed(opThrow, tag), end, end, payFor(5))
		})
	}},
	{"structs with 1000 fields", 1000, func(m *module, n int) int {
		typ, spread := m.addTypes(1, seq(indexed(structForm, width), slices.Repeat(code{i32, 0}, width))), m.addSpread()
		return m.function(0, times(n, func(i int) code {
			return seq(get(0), call(spread), object(opStructNew, typ), object(opStructGet, typ), number(i%width), set(0), payFor(1))
		}))
	}},
	{"wrappers of wide calls", 1000, func(m *module, n int) int {
		sum := m.addFunc(m.addSignature(width, 1), 0, i32, get(0), times(width-1, func(i int) code { return seq(get(i+1), i32Add) }))
		wrapper := m.addFunc(unary, 0, i32, get(0), call(m.addSpread()), call(sum))
		return m.function(0, slices.Repeat(through(wrapper), n))
	}},
}

// payFor is the bytes that the limit on implied values asks for some uses of a wide type.
func payFor(uses int) code { return slices.Repeat(nop, uses*width) }

func typed(op byte, typ int) code { return seq(code{op}, signed(typ)) }

// stir changes local 0 and the top operand.
func stir(i int) code { return seq(step(i), get(0), i32Xor) }

// carry adds a function that takes its operands through n parts, whose type takes and returns them all.
func (m *module) carry(n int, part func(i, typ int) code) int {
	typ := m.addSignature(width, width)
	return m.function(0, operands(width), times(n, func(i int) code { return part(i, typ) }), sumOperands(width))
}

// addSpread adds a function that makes many results of one parameter.
func (m *module) addSpread() int { return m.addFunc(m.addSignature(1, width), 0, i32, operands(width)) }
