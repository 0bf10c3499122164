package runtime

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

const dataAddress, dataSize = 100_001, 70_000

// withData returns a module that has enough data for a template, and what its memory starts as.
func withData(pages int, letter, fields string) (text string, contents []byte) {
	data := strings.Repeat(letter, dataSize)
	contents = make([]byte, pages*pith.PageSize)
	copy(contents[dataAddress:], data)
	return fmt.Sprintf(`(module %s (memory %d) (data (i32.const %d) %q)
		(func $load (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))`, fields, pages, dataAddress, data), contents
}

// soil checks a new instance's memory, also where it grows, and then overwrites all of it. It takes no
// view, so the memory can be reused.
func soil(t *testing.T, img *pith.Image, contents []byte, growth int) *pith.Instance {
	t.Helper()
	inst := must(img.Instantiate(t.Context(), nil))
	wantTrap(t, invoke(t.Context(), inst, "load", pith.I32(int32(len(contents)))), pith.TrapMemoryBounds)
	must(inst.Memory().Grow(uint64(growth)))
	b := make([]byte, inst.Memory().Size())
	must(inst.Memory().ReadAt(b, 0))
	if !bytes.Equal(b[:len(contents)], contents) || bytes.Count(b[len(contents):], []byte{0}) != growth*pith.PageSize {
		t.Fatalf("a new memory of %d bytes does not hold just its data", len(contents))
	}
	must(inst.Memory().WriteAt(bytes.Repeat([]byte{0xff}, len(b)), 0))
	return inst
}

func TestNoInstanceSeesWhatAnotherWrote(t *testing.T) {
	var images []*pith.Image
	var contents [][]byte
	for i, pages := range []int{3, 8, 8, 80} {
		text, want := withData(pages, string(rune('a'+i)), "")
		images, contents = append(images, compile(t, text)), append(contents, want)
	}
	for _, growth := range []int{0, 1, 0, 70, 3, 0} {
		for i, img := range images {
			first, second := soil(t, img, contents[i], growth), soil(t, img, contents[i], 0)
			first.Memory().View(0, 1)
			first.Close()
			second.Close()
		}
		TestReusedMemoryIsFresh(t)
	}
}

// Where few pages of a template's memory have been written, only those are put right.
func TestNoInstanceSeesAFewPagesThatAnotherWrote(t *testing.T) {
	const pages, step = 40, 4096
	text, contents := withData(pages, "x", "")
	contents = append(contents, make([]byte, pith.PageSize)...)
	img := compile(t, text)
	var all []int
	for at := 0; at < len(contents); at += 2 * step {
		all = append(all, at)
	}
	edges := []int{0, dataAddress - step, dataAddress - 1, dataAddress + dataSize - 1, dataAddress + dataSize + step, pages*pith.PageSize - 1}
	for _, places := range [][]int{nil, nil, edges, {dataAddress + step}, {len(contents) - 2}, all[:64], all[:65], all} {
		for _, written := range [][]byte{{0, 0}, {1, 2}, nil} {
			inst := must(img.Instantiate(t.Context(), nil))
			must(inst.Memory().Grow(1))
			for _, at := range places {
				var got [2]byte
				must(inst.Memory().ReadAt(got[:], int64(at)))
				if !bytes.Equal(got[:], contents[at:at+2]) {
					t.Fatalf("a new memory has %v at %d, want %v", got, at, contents[at:at+2])
				}
				must(inst.Memory().WriteAt(written, int64(at)))
			}
			inst.Close()
		}
	}
}

func TestAnInstanceThatFailsBeforeItsDataHasNone(t *testing.T) {
	text, _ := withData(8, "x", `(import "env" "table" (table 1 funcref)) (elem (i32.const 0) $load) (elem (i32.const 1) $load)`)
	img := compile(t, text)
	for _, size := range []int{2, 2, 2, 1} {
		store := newStore(t, pith.Limits{})
		table := instantiate(t, fmt.Sprintf(`(module (table (export "t") %d funcref))`, size), nil, pith.WithStore(store)).Table("t")
		_, err := img.Instantiate(t.Context(), env{"table": table}.Imports(), pith.WithStore(store))
		want := int32('x')
		if size == 1 {
			wantTrap(t, err, pith.TrapTableBounds)
			want = 0
		}
		if got := must(must(table.Get(0)).FuncRef().Call(t.Context(), pith.I32(dataAddress)))[0].I32(); got != want {
			t.Errorf("with a table of %d, the data is %d, want %d", size, got, want)
		}
	}
}
