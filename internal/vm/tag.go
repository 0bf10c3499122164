package vm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Tag is an exception tag. Its methods need no lock.
type Tag struct {
	store     *Store
	id        abi.TagID
	signature *heap.Type
	exception *heap.Type // of the objects that are thrown with it
	slots     uint64     // that their values take
	// A module's tag has that module, its index there, and the name that it is exported by, if it is.
	module *Module
	index  wasm.TagIndex
	export string
}

// NewTag adds a tag of the host's to the store.
func (s *Store) NewTag(t wasm.FuncType) (*Tag, error) {
	signature, err := s.funcType(t)
	if err != nil {
		return nil, err
	}
	return s.addTag(signature)
}

func (s *Store) addTag(signature *heap.Type) (*Tag, error) {
	exception, err := signature.ExceptionType(exceptionFields[:])
	if err != nil {
		return nil, err
	}
	t := &Tag{store: s, id: abi.TagID(len(s.tags) + 1), signature: signature, exception: exception}
	for _, p := range t.Params() {
		t.slots += uint64(exec.SlotCount(p))
	}
	s.tags = append(s.tags, t)
	return t, nil
}

// Params returns the types of the values that its exceptions carry.
func (t *Tag) Params() []wasm.ValType { return t.signature.Func.Params }

// Store implements Extern.
func (t *Tag) Store() *Store { return t.store }

// ExternType implements Extern.
func (t *Tag) ExternType() ExternType {
	return ExternType{Kind: wasm.ExternTag, Func: &t.signature.Func, id: t.signature.ID}
}

// String returns the name that its module exports it by, or else has in its debug information, or else
// its index there.
func (t *Tag) String() string {
	if t.module == nil {
		return "host tag"
	}
	return cmp.Or(t.export, t.module.code.Symbolizer().TagName(t.index), fmt.Sprint("tag ", t.index))
}

func (b *builder) addTags() error {
	if len(b.program.Tags) == 0 {
		return nil
	}
	names := make(map[uint32]string)
	for _, e := range slices.Backward(b.program.Exports) {
		if e.Kind == wasm.ExternTag {
			names[e.Index] = e.Name
		}
	}
	for i, d := range b.program.Tags {
		if i == len(b.tags) {
			t, err := b.store.addTag(b.module.types[d.Type])
			if err != nil {
				return err
			}
			t.module, t.index, t.export = b.module, wasm.TagIndex(i), names[uint32(i)]
			b.tags = append(b.tags, t)
		}
		if d.Slot != image.NoSlot {
			*sys.At[abi.TagID](b.slot(d.Slot)) = b.tags[i].id
		}
	}
	return nil
}
