package wasm

import "math"

// The limits of this implementation, which docs/limits.md repeats. They follow those that the
// WebAssembly JavaScript interface sets for browsers, which is what producers of modules aim at.
const (
	MaxModuleSize = math.MaxInt32 // bytes
	MaxTypes      = 1_000_000
	MaxFuncs      = 1_000_000 // imports included, as in every index space
	MaxTables     = 100_000
	MaxMemories   = 1000
	MaxGlobals    = 1_000_000
	MaxTags       = 1_000_000
	MaxImports    = 1_000_000
	MaxExports    = 1_000_000
	MaxElems      = 1_000_000  // segments
	MaxElemItems  = 10_000_000 // in one segment
	MaxDatas      = 1_000_000  // segments

	MaxParams       = 1000
	MaxResults      = 1000
	MaxLocals       = 50_000 // in one function, besides its parameters
	MaxFields       = 10_000
	MaxFixedArray   = 10_000 // operands of array.new_fixed
	MaxSubtypeDepth = 63
	MaxBodySize     = 8 << 20 // bytes, in one function
)

// Two bytes of code can name a type that stands for a thousand values, and four can declare all the
// locals. These limits keep the work of compiling in proportion to the bytes. They count locals, and
// at each use of a list of types, the values after the first.
const (
	MaxImpliedValues = 2_000_000 // in one function
	// A module may imply FreeImpliedValues, and one more for each byte of code.
	FreeImpliedValues = 65_536
)
