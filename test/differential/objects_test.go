package differential

import (
	"context"

	"github.com/bytecodealliance/wasmtime-go/v48"

	objects "github.com/pithwasm/pith/test/gc/generator"
)

// objectProgram is all structs, arrays, casts and exceptions.
func objectProgram(_ context.Context, seed uint64) (p program, err error) {
	p = program{text: objects.Generate(seed), hosts: []signature{{}}, collects: true}
	for n := range uint64(callsPerExport) {
		p.calls = append(p.calls, call{name: "main", args: []number{{i32, n}}})
	}
	p.binary, err = wasmtime.Wat2Wasm(p.text)
	return p, err
}
