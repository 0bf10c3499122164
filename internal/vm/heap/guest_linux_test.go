//go:build amd64 || arm64

package heap

import (
	"cmp"
	"context"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

var anyRef = wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapAny}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func newType(form wasm.Form, fields ...wasm.ValType) *Type {
	sub := wasm.SubType{Form: form, GroupLen: 1}
	for _, f := range fields {
		sub.Fields = append(sub.Fields, wasm.FieldType{Type: f, Mutable: true})
	}
	types, _, err := Register(context.Background(), []wasm.SubType{sub})
	return must(types, err)[0]
}

// A guest uses a heap as package abi says that compiled code does.
type guest struct {
	*Heap
	roots []abi.Ref
}

// newHeap returns a heap without a quota, of the kind that the code under test would have.
func newHeap(options Options) *Heap {
	options.Guarded = options.Guarded || options.Quota == nil && testenv.Guarded()
	options.Quota = cmp.Or(options.Quota, ampleQuota())
	return must(New(options))
}

func ampleQuota() *sys.Quota {
	return &sys.Quota{Limit: sys.Usage{Mappings: 100, AddressSpace: 1 << 40}}
}

func newGuest(t testing.TB, roots int, options Options) *guest {
	g := &guest{roots: make([]abi.Ref, roots)}
	options.Roots = func(v *Visitor) {
		for i := range g.roots {
			v.Ref(&g.roots[i])
		}
		v.Ref(&g.roots[0]) // again, which must do no harm
	}
	g.Heap = newHeap(options)
	t.Cleanup(g.Free)
	return g
}

func (g *guest) allocate(t *Type, length uint32) (abi.Ref, error) {
	size := g.types.shape(t.ID).bytes(length)
	next := g.base.word(abi.HeapNext)
	if size > abi.MaxYoungArray || uint64(*next)+size > uint64(*g.base.word(abi.HeapLimit)) {
		if t.Form != FormStruct {
			return g.Allocate(t.ID, length)
		}
		if err := g.Reserve(t.ID, 0, uint32(size)); err != nil {
			return 0, err
		}
	}
	next = g.base.word(abi.HeapNext) // The heap may have moved.
	ref := *next
	*next += uint32(size)
	*g.base.word(ref) = uint32(t.ID)
	if t.Form == FormArray {
		*g.base.word(ref + abi.ArrayLength) = length
	}
	return abi.Ref(ref), nil
}

func (g *guest) write(object abi.Ref, offset uint32, value abi.Ref) {
	field := uint32(object) + offset
	if next := g.base.word(abi.HeapLogNext); object > abi.HeapYoungEnd && value < abi.HeapYoungEnd {
		if *next == *g.base.word(abi.HeapLogEnd) {
			g.Remember(field)
		} else {
			*g.base.word(*next) = field
			*next += wordSize
		}
	}
	*g.base.word(field) = uint32(value)
}

// prepend puts a new object, whose first field is a reference, in front of the list in a root.
func (g *guest) prepend(root int, t *Type) error {
	ref, err := g.allocate(t, 0)
	if err == nil {
		*g.base.word(uint32(ref) + t.Fields[0].Offset), g.roots[root] = uint32(g.roots[root]), ref
	}
	return err
}

func (g *guest) growList(t *testing.T, root int, node *Type, n int) {
	t.Helper()
	for range n {
		if err := g.prepend(root, node); err != nil {
			t.Fatal(err)
		}
	}
}

func (g *guest) listLen(root int) (n int) {
	for ref := g.roots[root]; ref != 0; ref = abi.Ref(g.Field(ref, 0)[0]) {
		n++
	}
	return n
}

func leadingZeros(h *Heap, array abi.Ref) (n uint32) {
	for n < h.Len(array) && h.Elem(array, n) == (Bits{}) {
		n++
	}
	return n
}
