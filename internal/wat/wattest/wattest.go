// Package wattest gives tests the modules that they spell as text.
package wattest

import (
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// Validated returns a module and the summaries of its bodies. It ends the test unless the module is valid.
func Validated(t testing.TB, text string) (*wasm.Module, []wasm.Summary) {
	t.Helper()
	binary, err := wat.Assemble(text)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	m, err := wasm.Decode(binary)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	v, summaries := wasm.NewValidator(m, nil), make([]wasm.Summary, len(m.Bodies))
	for i := range summaries {
		if err := v.Validate(wasm.FuncIndex(m.Imported[wasm.ExternFunc]+uint32(i)), &summaries[i]); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
	}
	return m, summaries
}
