package debuginfo

import "github.com/pithwasm/pith/internal/wasm"

// StackTop returns the first value of g, if g could point to a stack in linear memory. Linkers make that
// pointer the first global that a module defines.
func StackTop(g *wasm.Global) (uint64, bool) {
	var r wasm.Reader
	r.ResetExpr(g.Init)
	in, err := r.Next()
	if err != nil || !g.Mutable || in.Op != wasm.OpI32Const && in.Op != wasm.OpI64Const {
		return 0, false
	}
	top := in.Imm
	end, err := r.Next()
	return top, top != 0 && err == nil && end.Op == wasm.OpEnd
}

// StackLocator is a Source that may know where the module's stack in linear memory ends.
type StackLocator interface {
	// StackBottom returns an address below which the stack has overflowed, if the module has such a stack.
	StackBottom() (uint64, bool)
}

// StackBottom is as for a StackLocator. An image itself does not know it.
func (r *Resolver) StackBottom() (uint64, bool) {
	if locator, ok := r.Source.(StackLocator); ok {
		return locator.StackBottom()
	}
	return 0, false
}
