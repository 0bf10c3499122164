package wasm

// StackTop returns the first value of g, if g could point to a stack in linear memory. Linkers make that
// pointer the first global that a module defines.
func (g *Global) StackTop() (uint64, bool) {
	var r Reader
	r.ResetExpr(g.Init)
	in, err := r.Next()
	if err != nil || !g.Mutable || in.Op != OpI32Const && in.Op != OpI64Const {
		return 0, false
	}
	top := in.Imm
	end, err := r.Next()
	return top, top != 0 && top%StackAlign == 0 && err == nil && end.Op == OpEnd
}

// StackAlign is the alignment of that pointer, in WebAssembly's C ABI.
const StackAlign = 16
