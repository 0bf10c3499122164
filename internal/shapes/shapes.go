// Package shapes makes modules that grow in one direction each, for tests and benchmarks of how the
// cost of compiling grows. They can be run too: each exports its memory, and a function "f" from i32
// to i32 that ends soon and depends on the first kilobyte.
package shapes

import "slices"

// A Shape is a kind of module, at some size.
type Shape struct {
	Name string
	// Size counts whatever grows.
	Size int
	// add returns a function from i32 to i32 that uses all that it has added.
	add func(m *module, n int) int
}

// All returns every shape, at a size that is far beyond real programs but within Pith's limits.
func All() []Shape {
	return slices.Concat(longFunctions, denseFunctions, crowdedFunctions, wideFunctions, largeModules)
}

// Named returns one of All or of Instructions, which must exist.
func Named(name string) Shape {
	all := append(All(), Instructions()...)
	return all[slices.IndexFunc(all, func(s Shape) bool { return s.Name == name })]
}

func (s Shape) String() string { return s.Name }

// At returns s at another size, which must be at least 2.
func (s Shape) At(size int) Shape {
	s.Size = size
	return s
}

// What every module starts with.
const (
	unary  = 0 // the type [i32] -> [i32]
	callee = 0 // a function of that type which is not inlined
	turns  = 0 // a global that counts backward branches
)

// Module returns a module that has all of some shapes.
func Module(shapes ...Shape) []byte {
	var m module
	m.addSignature(1, 1)
	m.globals.add(code{i32, 1}, i32Const(0), end)
	m.function(0, times(40, step))
	calls := seq(i32Const(0), indexed(opGlobalSet, turns))
	for _, s := range shapes {
		calls = append(calls, through(s.add(&m, s.Size))...)
	}
	m.export("f", 0, m.function(0, calls))
	m.export("memory", 2, 0)
	return m.binary()
}

// step is work on local 0 that no pass can remove.
func step(i int) code {
	return seq(get(0), i32Const(3), i32Mul, load(i), i32Add, i32Const(i), i32Xor, set(0))
}

// load reads a word of the first kilobyte.
func load(i int) code { return seq(i32Const(i%256*4), i32Load) }

// sometimes is a condition that depends on local 0.
var sometimes = seq(get(0), i32Const(4), i32And)

// again is a condition that holds only the first few times that it is tested.
var again = seq(indexed(opGlobalGet, turns), i32Const(1), i32Add, indexed(opGlobalSet, turns), indexed(opGlobalGet, turns), i32Const(20), i32Less)

// through passes local 0 through a function.
func through(f int) code { return seq(get(0), call(f), set(0)) }

func ifs(n int) code {
	return times(n, func(i int) code { return seq(sometimes, ifThen, step(i), end) })
}

func ladder(n int, head code, arm func(i int) code) code {
	return seq(slices.Repeat(block, n), head, times(n, func(i int) code { return seq(end, arm(i)) }))
}

// switchOn has a case for each of the first n labels.
func switchOn(index code, n int) code { return seq(index, brTable(n-1, func(i int) int { return i })) }

var lowBits = seq(get(0), i32Const(255), i32And)
