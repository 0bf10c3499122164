package plan

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// maxUncheckedBytes is the longest body that may make calls, and yet end without a check of its fuel. A full
// stack of such functions can return one after the other, so this bounds the work between two checks.
const maxUncheckedBytes = 2048

// placeFuelChecks finds where control may pass to the host, which must not see work that was not paid for.
// Nothing here may depend on the options.
func (b *builder) placeFuelChecks() {
	tailCalls := false
	for _, s := range b.bodies {
		tailCalls = tailCalls || hasAny(s, wasm.OpReturnCall, wasm.OpReturnCallIndirect, wasm.OpReturnCallRef)
	}
	for f, s := range b.bodies {
		body := b.Module.Body(f)
		calls := len(s.Calls) > 0 || len(s.Indirect) > 0
		b.Funcs[f].ChecksFuelAtEnd = tailCalls || b.Funcs[f].Escapes || calls && body.End-body.Start > maxUncheckedBytes
	}
	for i := range b.Tables {
		t := &b.Tables[i]
		t.MayHoldImports = !t.Constant || slices.ContainsFunc(t.Elements, func(e Element) bool { return b.Module.IsImportedFunc(e.Func) })
	}
}
