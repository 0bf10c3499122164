package wasm

import "strings"

// Features is a set of the extensions to WebAssembly that an engine may lack. A feature is
// counted by what a module means, not by how it is spelled: (ref null func) is plain funcref.
type Features uint32

// The features.
const (
	FeatureSIMD               Features = 1 << iota // v128, as a type or in an operation
	FeatureTailCalls                               // return_call and its kin
	FeatureFunctionReferences                      // references that are typed or never null; table initialisers
	FeatureExceptions                              // tags, throw, try_table, exnref
	FeatureLegacyExceptions                        // try, catch, catch_all, delegate, rethrow
	FeatureGC                                      // structs, arrays, i31, subtypes, recursive types
	FeatureMemory64                                // memories and tables addressed by i64
	FeatureMultiMemory                             // more than one memory
	FeatureExtendedConst                           // arithmetic, or a global that is not imported, in a constant
	FeatureRelaxedSIMD                             // vector operations whose results vary by processor
	FeatureThreads                                 // shared memories and atomic operations
	FeatureStackSwitching                          // continuations, and tags with results
	FeatureWideArithmetic                          // sums and products of 128 bits
	FeatureCustomPageSizes                         // memories with pages of one byte

	// Features2 is what WebAssembly 2.0 includes.
	Features2 = FeatureSIMD
)

// featureNames has what messages and images call each feature, and the ID by which users choose it.
var featureNames = [...]struct{ name, id string }{
	{"SIMD", "simd"},
	{"tail calls", "tail-call"},
	{"typed function references", "function-references"},
	{"exceptions", "exceptions"},
	{"legacy exceptions", "legacy-exceptions"},
	{"GC", "gc"},
	{"64-bit memories and tables", "memory64"},
	{"multiple memories", "multi-memory"},
	{"extended constants", "extended-const"},
	{"relaxed SIMD", "relaxed-simd"},
	{"threads", "threads"},
	{"stack switching", "stack-switching"},
	{"wide arithmetic", "wide-arithmetic"},
	{"custom page sizes", "custom-page-sizes"},
}

// Names returns the name of each feature in the set.
func (f Features) Names() []string {
	var names []string
	for i, row := range featureNames {
		if f&(1<<i) != 0 {
			names = append(names, row.name)
		}
	}
	return names
}

// String lists the features, with commas between them.
func (f Features) String() string {
	if f == 0 {
		return "none"
	}
	return strings.Join(f.Names(), ", ")
}

// features returns what a module needs in order to mention t.
func (t ValType) features() Features {
	switch {
	case t.Kind == KindV128:
		return FeatureSIMD
	case t.Kind != KindRef:
		return 0
	case t.Heap >= 0:
		return FeatureFunctionReferences
	}
	var f Features
	if !t.Nullable {
		f = FeatureFunctionReferences
	}
	switch t.Heap {
	case HeapFunc, HeapExtern:
		return f
	case HeapExn, HeapNoExn:
		return f | FeatureExceptions
	case HeapCont, HeapNoCont:
		return f | FeatureStackSwitching
	}
	return f | FeatureGC
}
