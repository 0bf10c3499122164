package heap

import (
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestDescriptorsHaveTheDisplaysThatCodeReads(t *testing.T) {
	chain := make([]wasm.SubType, 2*abi.MinDisplay)
	for i := range chain {
		chain[i] = wasm.SubType{
			Form: wasm.FormStruct, HasSuper: i > 0, Super: wasm.TypeIndex(max(i-1, 0)), GroupStart: wasm.TypeIndex(i), GroupLen: 1,
		}
	}
	ids, err := Register(chain)
	if err != nil {
		t.Fatal(err)
	}
	area := address(TypeArea())
	for i, id := range ids {
		sub := Defined(id)
		word := func(offset int) uint32 { return *area.word(uint32(sub.ID) + uint32(offset)) }
		if TypeAt(sub.ID) != sub || word(abi.TypeKind) != uint32(abi.KindStruct) || word(abi.TypeDepth) != uint32(i) {
			t.Errorf("type %d has kind %d and depth %d", i, word(abi.TypeKind), word(abi.TypeDepth))
		}
		for j, id := range ids {
			super := Defined(id).ID
			if IsSubtype(sub.ID, super) != (j <= i) {
				t.Errorf("IsSubtype(%d, %d) is wrong", i, j)
			}
			if j > i {
				super = 0
			}
			if j < max(i+1, abi.MinDisplay) && word(abi.TypeDisplay+4*j) != uint32(super) {
				t.Errorf("entry %d of display %d is %d, want %d", j, i, word(abi.TypeDisplay+4*j), super)
			}
		}
	}
	if again, err := Register(chain); err != nil || Defined(again[3]) != Defined(ids[3]) {
		t.Errorf("an equivalent type has another descriptor: %v", err)
	}
}
