package wasm

import "math"

// The limits of this implementation. None is below the one that the WebAssembly JavaScript
// interface sets for browsers, which is what producers of modules aim at.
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
	MaxElems      = 10_000_000 // segments
	MaxElemItems  = 10_000_000 // in one segment
	MaxDatas      = 1_000_000  // segments

	MaxParams       = 1000
	MaxResults      = 1000
	MaxLocals       = 50_000 // in one function, besides its parameters
	MaxFields       = 10_000
	MaxFixedArray   = 10_000 // operands of array.new_fixed
	MaxSubtypeDepth = 63

	// MaxOperands bounds the operand stack, which a two-byte call could otherwise raise by MaxResults.
	MaxOperands = 10_000_000
)

// The limits that the specification sets.
const (
	maxPages32 = 1 << 16
	maxPages64 = 1 << 48
)
