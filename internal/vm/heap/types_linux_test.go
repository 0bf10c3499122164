//go:build amd64 || arm64

package heap

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// chain returns struct types of which each extends the last. They have a field of the given type.
func chain(length int, field wasm.ValType) []wasm.SubType {
	subs := make([]wasm.SubType, length)
	for i := range subs {
		subs[i] = wasm.SubType{
			Form: wasm.FormStruct, HasSuper: i > 0, Super: wasm.TypeIndex(max(i-1, 0)), GroupStart: wasm.TypeIndex(i), GroupLen: 1,
			Fields: []wasm.FieldType{{Type: field}},
		}
	}
	return subs
}

func register(subs []wasm.SubType) []*Type {
	types, _, err := Register(context.Background(), subs)
	return must(types, err)
}

func refTo(t *Type) wasm.ValType {
	return wasm.ValType{Kind: wasm.KindRef, Heap: wasm.HeapType(t.Canonical)}
}

func TestDescriptorsHaveTheDisplaysThatCodeReads(t *testing.T) {
	subs := chain(2*abi.MinDisplay, wasm.I32)
	types := register(subs)
	defer Release(types...)
	area := address(TypeArea())
	for i, sub := range types {
		word := func(offset int) uint32 { return *area.word(uint32(sub.ID) + uint32(offset)) }
		if TypeAt(sub.ID) != sub || word(abi.TypeKind) != uint32(abi.KindStruct) || word(abi.TypeDepth) != uint32(i) {
			t.Errorf("type %d has kind %d and depth %d", i, word(abi.TypeKind), word(abi.TypeDepth))
		}
		for j, super := range types {
			if sub.Extends(super) != (j <= i) || Matches(refTo(sub), refTo(super)) != (j <= i) {
				t.Errorf("whether %d extends %d is wrong", i, j)
			}
			want := super.ID
			if j > i {
				want = 0
			}
			if j < max(i+1, abi.MinDisplay) && word(abi.TypeDisplay+4*j) != uint32(want) {
				t.Errorf("entry %d of display %d is %d, want %d", j, i, word(abi.TypeDisplay+4*j), want)
			}
		}
	}
	again := register(subs)
	defer Release(again...)
	if !slices.Equal(again, types) {
		t.Error("an equivalent type has another descriptor")
	}
}

func TestATypeGoesWithItsLastUser(t *testing.T) {
	types := register(chain(4, wasm.F32))
	signature := must(RegisterFunc(wasm.FuncType{Params: []wasm.ValType{refTo(types[2])}}))
	exception := must(signature.ExceptionType(nil))
	alive := func() (list []bool) {
		for _, t := range types {
			list = append(list, Defined(t.Canonical) == t)
		}
		return list
	}
	Release(types...)
	if got := alive(); !slices.Equal(got, []bool{true, true, true, false}) {
		t.Errorf("with a signature that refers to the third, these are left: %v", got)
	}
	first := must(Retain(types[0].Canonical))
	Release(signature)
	if got := alive(); !slices.Equal(got, []bool{true, false, false, false}) || registry.area.find(exception.Canonical) != nil {
		t.Errorf("with the first retained, these are left: %v", got)
	}
	Release(first)

	again := register(chain(4, wasm.F32))
	defer Release(again...)
	if _, err := Retain(first.Canonical); !errors.Is(err, ErrTypeGone) || Matches(refTo(first), anyRef) {
		t.Errorf("an old ID still stands for a type: %v", err)
	}
}

func TestAFullAreaRecovers(t *testing.T) {
	// Pages that seem taken leave room for only a few hundred types.
	a, taken := &registry.area, new(typePage)
	registry.mu.Lock()
	check(openRegistry())
	for i, free := 0, 0; i < typePages; i++ {
		if a.pages[i].Load() == nil {
			if free++; free > 2 {
				a.pages[i].Store(taken)
			}
		}
	}
	before := len(registry.groups)
	registry.mu.Unlock()
	defer func() {
		for i := range a.pages {
			a.pages[i].CompareAndSwap(taken, nil)
		}
	}()

	linked := func(n int, groupLen uint32) []wasm.SubType {
		subs := make([]wasm.SubType, n)
		for i := range subs {
			previous := wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapType(max(i-1, 0))}
			subs[i] = wasm.SubType{Form: wasm.FormArray, GroupLen: groupLen, Fields: []wasm.FieldType{{Type: previous}}}
		}
		return subs
	}
	for range 3 {
		for _, groupLen := range []uint32{1, 5000} {
			if _, _, err := Register(context.Background(), linked(5000, groupLen)); !errors.Is(err, limit.Err) {
				t.Fatalf("got %v, want a limit", err)
			}
			Release(register(linked(500, 1))...)
		}
	}
	if len(registry.groups) != before {
		t.Errorf("%d groups are left of %d", len(registry.groups), before)
	}
}

func TestTypesComeAndGoOnManyGoroutines(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 2000 {
				types := register(chain(5, wasm.F64))
				if last := types[4]; TypeAt(last.ID) != last || !Matches(refTo(last), refTo(types[0])) {
					t.Error("a type that is in use has gone")
				}
				Release(types...)
			}
		})
	}
	wg.Wait()
}
