//go:build amd64 || arm64

package heap

import (
	"errors"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// A collection is stopped at each of its pauses in turn. The heap has garbage, a list, and a large array
// with a young object in every hundredth element.
func TestAStoppedCollectionLosesNothing(t *testing.T) {
	const nodes, elements, gap = 3 * stride / nodeSize, 3 * stride / wordSize, 100
	node := nodeType()
	stops := 0
	for stopped := true; stopped; stops++ {
		left := -1
		g := newGuest(t, 3, Options{Pause: func() bool {
			if left > 0 {
				left--
			}
			return left == 0
		}})
		g.growList(t, 2, node, nodes)
		g.roots[1] = must(g.Allocate(newType(wasm.FormArray, anyRef).ID, elements))
		g.growList(t, 0, node, nodes)
		check(g.Collect())
		for i := uint32(0); i < elements; i += gap {
			g.SetElem(g.roots[1], i, Bits{uint64(must(g.Box(i)))})
		}
		g.roots[2], left = 0, stops+1

		err := g.Collect()
		if stopped = errors.Is(err, ErrStopped); !stopped {
			check(err)
		}
		left = -1
		g.Settle()
		if n := g.listLen(0); n != nodes {
			t.Fatalf("at pause %d: the list has %d nodes, want %d", stops, n, nodes)
		}
		for i := uint32(0); i < elements; i += gap {
			if v, _ := g.Unbox(abi.Ref(g.Elem(g.roots[1], i)[0])); v != i {
				t.Fatalf("at pause %d: element %d is %v", stops, i, v)
			}
		}
	}
	if stops < 12 {
		t.Errorf("a collection of nine strides paused %d times", stops)
	}
}

func TestLongCopiesAndFillsGoInSteps(t *testing.T) {
	const n = 5*stride + 7
	pauses := 0
	g := newGuest(t, 1, Options{Pause: func() bool { pauses++; return false }})
	array, data := must(g.Allocate(byteArray().ID, n)), make([]byte, n)
	for i := range data {
		data[i] = byte(i % 251)
	}
	for _, c := range []struct {
		name string
		do   func()
		want func(i uint32) byte
	}{
		{"fill", func() { g.Fill(array, 0, n, Bits{9}) }, func(uint32) byte { return 9 }},
		{"init", func() { g.InitData(array, 0, data) }, func(i uint32) byte { return data[i] }},
		{"copy up", func() { g.Copy(array, 1, array, 0, n-1) }, func(i uint32) byte { return data[max(i, 1)-1] }},
		{"copy down", func() { g.Copy(array, 0, array, 1, n-1) }, func(i uint32) byte { return data[min(i, n-2)] }},
	} {
		pauses = 0
		if c.do(); pauses != 5 {
			t.Errorf("%s paused %d times", c.name, pauses)
		}
		for i, b := range g.base.bytes(uint32(array)+abi.ArrayElements, n) {
			if b != c.want(uint32(i)) {
				t.Fatalf("after %s, element %d is %d", c.name, i, b)
			}
		}
	}
}
