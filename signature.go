package pith

import (
	"fmt"
	"reflect"

	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// A signature is a function's type, and the layouts of its parameters and results in Go. Reflection finds
// that out once. None of this is generic, or a host would link a copy for each of its signatures.
type signature struct {
	typ             wasm.FuncType
	params, results exec.Layout
}

func signatureOf(p, r reflect.Type) (sig *signature, err error) {
	sig = new(signature)
	if sig.params, sig.typ.Params, err = exec.LayoutOf(p); err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	if sig.results, sig.typ.Results, err = exec.LayoutOf(r); err != nil {
		return nil, fmt.Errorf("results: %w", err)
	}
	return sig, funcType(&sig.typ).check()
}

// wordLayout returns the layout of values in a []uint64, or false if one is a reference.
func wordLayout(types []ValueType) (l exec.Layout, ok bool) {
	for _, t := range types {
		if t > TypeV128 {
			return l, false
		}
		for range exec.SlotCount(t.wasm()) {
			l.Fields = append(l.Fields, exec.Field{Offset: uintptr(8 * len(l.Fields)), Wide: t != TypeI32 && t != TypeF32})
		}
	}
	l.Word = len(l.Fields) == 1 && !l.Fields[0].Wide
	return l, true
}
