package wasm

import (
	"fmt"
	"testing"
)

func TestStrings(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"funcref":                   FuncRef,
		"(ref extern)":              nonNull(HeapExtern),
		"(ref null 3)":              nullable(3),
		"(i32, v128) -> ()":         FuncType{Params: []ValType{I32, V128}},
		"i64 1 2 nullref":           TableType{Limits{Min: 1, Max: 2, HasMax: true, Is64: true}, nullable(HeapNone)},
		"0 4 shared":                MemoryType{Limits{Max: 4, HasMax: true, Shared: true}},
		"9 (pagesize 1)":            MemoryType{Limits{Min: 9, BytePages: true}},
		"(mut f64)":                 GlobalType{F64, true},
		"tag":                       ExternTag,
		"data count":                sectionDataCount,
		"SIMD, tail calls, threads": FeatureSIMD | FeatureTailCalls | FeatureThreads,
	} {
		if got := value.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
