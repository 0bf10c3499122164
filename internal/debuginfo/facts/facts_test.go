package facts

import (
	"reflect"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
)

func TestLinksRoundTrip(t *testing.T) {
	want := &Links{
		Funcs:     []FuncFlags{0, Reachable | NoReturn},
		Constants: []Extent{{4096, 16}, {4112, 4}},
		Tables:    []Table{{1, Extent{5000, 10}, []wasm.FuncIndex{300, 1}}},
		Pieces: []Piece{
			{Extent: Extent{0, 40}, Role: IndirectCall, Index: 1, Type: 200, Sites: []Site{{9, ToTable, 5000}}},
			{Extent{40, 900}, Function, 1, 0, Extent{4116, 7}, []Site{{1, ToPiece, 0}, {300, ToConstant, 4096}, {800, ToJumpTables, 4116}}},
		},
	}
	b := want.Encode()
	if got, ok := ReadLinks(b); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, ok)
	}
	for n := range b {
		if got, ok := ReadLinks(b[:n]); ok && len(got.Pieces) == len(want.Pieces) {
			t.Errorf("the first %d bytes pass for the whole", n)
		}
	}
}

func TestOutlineRoundTrip(t *testing.T) {
	want := &Outline{
		Types:    []string{"() -> ()", "(i32) -> ()"},
		Funcs:    []Func{{1, 0, 0, "env.log"}, {0, 70000, 1 << 63, ""}},
		Segments: []Segment{{".rodata", 0, 1 << 40, 300}, {Name: "passive"}},
	}
	b := want.Encode()
	if got, ok := ReadOutline(b); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, ok)
	}
	for n := range b {
		if _, ok := ReadOutline(b[:n]); ok {
			t.Errorf("the first %d bytes pass for the whole", n)
		}
	}
}
