package shapes

import (
	"slices"
	"strconv"
)

// largeModules have more and more of something other than one function's code.
var largeModules = []Shape{
	// With the two functions that every module has, these are a million.
	{"functions", 999_998, func(m *module, n int) int {
		// They form a tree, so that a call of the last needs little stack.
		first := m.funcs.count
		for i := range n {
			var calls code
			for child := max(n-2*(n-i)-1, 0); child <= n-2*(n-i); child++ {
				// A function with only one call would be inlined.
				calls = append(calls, seq(sometimes, ifThen, through(first+child), code{opElse}, through(first+child), end)...)
			}
			m.function(0, step(i), calls)
		}
		return first + n - 1
	}},
	{"exports", 100_000, func(m *module, n int) int {
		for i := range n {
			f := m.function(0, step(i))
			m.export("f"+strconv.Itoa(f), 0, f)
		}
		return callee
	}},
	{"table elements", 5_000_000, func(m *module, n int) int {
		table := m.addTable(n, func(int) int { return callee })
		return m.function(0, get(0), get(0), i32Const(1), i32And, indexed(opCallIndirect, unary), number(table), set(0))
	}},
	{"types of indirect call", 50_000, func(m *module, n int) int {
		// Their places in one recursion group tell them apart.
		types := m.addTypes(n, seq(indexed(rec, n), slices.Repeat(seq(code{funcForm}, i32s(1), i32s(1)), n)))
		table := m.addTable(n, func(i int) int { return m.addFunc(types+i, 0, i32, step(i), get(0)) })
		return m.function(0, times(n, func(i int) code {
			return seq(get(0), i32Const(i), indexed(opGlobalGet, turns), i32Const(0), i32Less, i32Add, indexed(opCallIndirect, types+i), number(table), set(0))
		}))
	}},
	{"deep types in one group", 500_000, func(m *module, n int) int {
		const chain = 64
		first := m.types
		m.addTypes(n, seq(indexed(rec, n), times(n, func(i int) code {
			if i%chain == 0 {
				return code{sub, 0, structForm, 1, i32, 0}
			}
			return seq(code{sub, 1}, number(first+i-1), code{structForm, 1, i32, 0})
		})))
		return m.function(0, get(0), get(0), seq(code{opObject, opStructNew}, number(first+n-1)), object(opTest, first+(n-1)/chain*chain), i32Add, set(0))
	}},
	{"globals", 500_000, func(m *module, n int) int {
		var uses code
		for i := range n {
			uses = append(uses, seq(indexed(opGlobalGet, m.globals.add(code{i32, 1}, i32Const(i), end)), i32Add)...)
		}
		return m.function(0, get(0), uses, set(0))
	}},
	{"data segments", 1_000_000, func(m *module, n int) int {
		for i := range n {
			m.datas.add(code{0}, i32Const(1024+i*7%60_000), end, sized(number(i)))
		}
		return callee
	}},
}

// addTable adds a table of n functions, in many short segments.
func (m *module) addTable(n int, function func(i int) int) int {
	const perSegment = 10
	table := m.tables.add(code{funcref, 0}, number(n))
	for start := 0; start < n; start += perSegment {
		count := min(perSegment, n-start)
		m.elems.add(indexed(2, table), i32Const(start), end, code{0}, number(count), times(count, func(i int) code { return number(function(start + i)) }))
	}
	return table
}
