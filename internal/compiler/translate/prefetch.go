package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A search of a large tree misses the cache at each level, and learns where to go next only when it
// has compared the key. So where a loop reads a node's key, it asks for all the children, which arrive
// during the comparison. The key is taken to be the first field of a node, other than a child, that
// the loop reads.

// searchKey is a field of a struct type. Its offset is zero until one is found.
type searchKey struct {
	typ    wasm.TypeIndex
	offset int64
}

// prefetchChildren follows the read of a struct's field.
func (t *Translator) prefetchChildren(typ wasm.TypeIndex, f field) {
	children := t.plan.Structs[typ].Children
	if children == 0 || t.loops == 0 || children>>(f.offset/abi.ObjectAlign)&1 != 0 {
		return
	}
	if t.key.offset == 0 {
		t.key = searchKey{typ, f.offset}
	}
	if t.key == (searchKey{typ, f.offset}) {
		t.emit(ir.Inst{Op: ir.OpPrefetch, Imm: int64(children), Args: [3]ir.Value{f.object}})
	}
}
