//go:build amd64 || arm64

package heap

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	limits "github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

const nodeSize = 16

func nodeType() *Type { return newType(wasm.FormStruct, anyRef, wasm.I64) }

func byteArray() *Type { return newType(wasm.FormArray, wasm.ValType{Kind: wasm.KindI8}) }

// resident asks the kernel how much of a heap and its tables takes memory.
func resident(t *testing.T, h *Heap) (bytes uint64) {
	t.Helper()
	for _, part := range [][2]uint64{{h.Base(), h.Base() + h.end}, {uint64(h.bitmapAt), cmp.Or(h.own.End(), h.region.End())}} {
		pages := make([]byte, (part[1]-part[0])/sys.PageSize)
		if err := h.region.Resident(part[0], pages); err != nil {
			t.Fatal(err)
		}
		for _, p := range pages {
			bytes += uint64(p&1) * sys.PageSize
		}
	}
	return bytes
}

func TestMemoryFollowsTheLiveDataOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "the pages that are resident")
	const live, slack = 32 << 20, 24 << 20
	g, node := newGuest(t, 9, Options{}), nodeType()
	peak := uint64(0)
	for round := range 40 {
		g.roots[round%8] = 0
		g.growList(t, round%8, node, live/8/nodeSize)
		peak = max(peak, resident(t, g.Heap))
	}
	if peak < live || peak > 3*live+slack {
		t.Errorf("%d bytes of live objects took %d of memory", live, peak)
	}
	if n := g.listLen(3); n != live/8/nodeSize {
		t.Errorf("a list has %d nodes", n)
	}
	clear(g.roots)
	check(g.Collect())
	if left := resident(t, g.Heap); left > slack {
		t.Errorf("an empty heap keeps %d bytes", left)
	}
}

// The collector's tables come in pieces that are smaller than some systems' pages.
func TestZeroKeepsToItsRange(t *testing.T) {
	const size = 4 * sys.MaxPageSize
	region, err := mapZeros(size, 1, 0)
	check(err)
	defer region.Release()
	all := sys.Bytes(region.Base, size)
	for _, r := range [][2]int{{100, 200}, {0, 32 << 10}, {32 << 10, 160 << 10}, {4000, size - 1}, {0, size}} {
		want := bytes.Repeat([]byte{1}, size)
		copy(all, want)
		clear(want[r[0]:r[1]])
		if zero(&region, address(region.Base)+address(r[0]), uint32(r[1]-r[0])); !bytes.Equal(all, want) {
			t.Errorf("zeroing from %d to %d left %d zeros", r[0], r[1], bytes.Count(all, []byte{0}))
		}
	}
}

func TestTheLimitGivesAnErrorFromWhichAHeapRecovers(t *testing.T) {
	for _, limit := range []int{1 << 10, 100 << 10, 5 << 20} {
		g, node := newGuest(t, 1, Options{Limit: uint64(limit)}), nodeType()
		for range 3 {
			var err error
			for err == nil {
				err = g.prepend(0, node)
			}
			got := g.listLen(0) * nodeSize
			if !errors.Is(err, limits.Err) || got < limit || got > limit+limit/8+2*pageSize {
				t.Fatalf("with a limit of %d: %v after %d bytes", limit, err, got)
			}
			if err := g.prepend(0, node); err == nil {
				t.Fatal("a full heap took another object")
			}
			g.roots[0] = 0
		}
		for range 10 {
			if _, err := g.Allocate(byteArray().ID, uint32(limit-abi.ArrayElements)); err != nil {
				t.Fatalf("garbage counts against a limit of %d: %v", limit, err)
			}
		}
	}
}

// The arrays are never touched, so they take no memory.
func TestTheLargestHeapFillsUpCleanly(t *testing.T) {
	const room = 12 << 20
	g, node := newGuest(t, 3, Options{}), nodeType()
	g.roots[0] = must(g.Allocate(byteArray().ID, MaxLimit/2))
	g.roots[1] = must(g.Allocate(byteArray().ID, MaxLimit/2-room))
	for full := false; !full; {
		full = g.prepend(2, node) != nil
	}
	if got := g.listLen(2) * nodeSize; got < room-2*abi.ArrayElements || got > room+maxNursery {
		t.Errorf("%d bytes fitted in room for %d", got, room)
	}
	clear(g.roots)
	g.growList(t, 2, node, 1)
	if live := g.Stats().Live; live != 0 {
		t.Errorf("%d bytes are live", live)
	}
}

func TestAnArrayLargerThanAnyHeapIsRefused(t *testing.T) {
	g := newGuest(t, 1, Options{})
	for _, create := range []func(abi.TypeID, uint32) (abi.Ref, error){g.Allocate, g.Make} {
		for typ, length := range map[*Type]uint32{byteArray(): math.MaxUint32, newType(wasm.FormArray, wasm.V128): 1 << 28} {
			if _, err := create(typ.ID, length); !errors.Is(err, limits.Err) {
				t.Errorf("%d elements: %v", length, err)
			}
		}
	}
}

func TestLargeArraysMoveWholeAndStartAsZeros(t *testing.T) {
	const n = 3*stride/4 + 5
	g, refs := newGuest(t, 3, Options{}), newType(wasm.FormArray, anyRef)
	g.roots[0] = must(g.Allocate(refs.ID, 5000))
	g.roots[1] = must(g.Allocate(refs.ID, n))
	for i := range uint32(n) {
		g.write(g.roots[1], abi.ArrayElements+4*i, abi.Ref(2*i+1))
	}
	g.roots[2] = must(g.allocate(nodeType(), 0))
	g.Fill(g.roots[1], 0, 1, Bits{uint64(g.roots[2])})
	g.Copy(g.roots[1], 1, g.roots[1], 0, n-1)
	before := g.roots[1]
	g.roots[0] = 0
	check(g.Collect())
	if g.roots[1] == before || g.Elem(g.roots[1], 1)[0] != uint64(g.roots[2]) {
		t.Fatalf("the array is at %#x, and was at %#x; it refers to %#x", g.roots[1], before, g.Elem(g.roots[1], 1))
	}
	for i := uint32(2); i < n; i++ {
		if got := g.Elem(g.roots[1], i)[0]; got != uint64(2*i-1) {
			t.Fatalf("element %d is %d", i, got)
		}
	}
	clear(g.roots)
	check(g.Collect())
	fresh := must(g.Allocate(refs.ID, n))
	if i := leadingZeros(g.Heap, fresh); i != n {
		t.Errorf("element %d of a new array is not null", i)
	}
}

func TestWritesWithoutAllocationTakeBoundedMemory(t *testing.T) {
	const n = 3 * (logEnd - logStart) / wordSize
	g := newGuest(t, 2, Options{})
	g.roots[0] = must(g.Allocate(newType(wasm.FormArray, anyRef).ID, n))
	g.roots[1] = must(g.allocate(nodeType(), 0))
	for i := range uint32(10 * n) {
		g.write(g.roots[0], abi.ArrayElements+i%n*4, g.roots[1])
	}
	if len(g.remembered) > n/64+2 || g.Stats().Minor != 0 {
		t.Errorf("%d entries are remembered, after %d collections", len(g.remembered), g.Stats().Minor)
	}
	check(g.minor())
	for i := range uint32(n) {
		if got := g.Elem(g.roots[0], i)[0]; got != uint64(g.roots[1]) {
			t.Fatalf("element %d is %#x, want %#x", i, got, g.roots[1])
		}
	}
}

func TestStressMovesAndPoisonsAtEveryAllocation(t *testing.T) {
	g, node := newGuest(t, 1, Options{Stress: true}), nodeType()
	for i := range 100 {
		stale := g.roots[0]
		g.growList(t, 0, node, 1)
		if i > 0 && g.typeID(stale) != poisoned {
			t.Fatalf("allocation %d left the previous object in place", i)
		}
	}
	if s := g.Stats(); s.Full != 100 || g.listLen(0) != 100 {
		t.Errorf("%d nodes after %+v", g.listLen(0), s)
	}
}

func TestPromotionPutsANodesPartsBeforeItsPeers(t *testing.T) {
	const next, part = abi.ObjectHeaderSize, abi.ObjectHeaderSize + wordSize
	for _, fields := range [][2]uint32{{next, part}, {part, next}} {
		g, pair := newGuest(t, 1, Options{}), newType(wasm.FormStruct, anyRef, anyRef)
		for range 10 {
			n := must(g.allocate(pair, 0))
			g.write(n, fields[0], g.roots[0])
			g.write(n, fields[1], must(g.allocate(byteArray(), 0)))
			g.roots[0] = n
		}
		check(g.minor())
		for n := uint32(g.roots[0]); n != 0; n = *g.base.word(n + fields[0]) {
			if at := *g.base.word(n + fields[1]); at != n+part+wordSize {
				t.Errorf("the node at %#x has its part at %#x", n, at)
			}
		}
	}
}

func TestTheNurseryIsLargeOnlyWhileMuchSurvives(t *testing.T) {
	g, node := newGuest(t, 1, Options{}), nodeType()
	g.growList(t, 0, node, 4*smallNurserySize/nodeSize)
	if g.youngStart != largeNursery {
		t.Error("the nursery stays small though everything survives")
	}
	for range (largeTurns + 4) * baseNursery / nodeSize {
		must(g.allocate(node, 0))
	}
	if g.youngStart != smallNursery {
		t.Error("the nursery stays large though nothing survives")
	}
}

func TestBoxesAreCollectedByTheirNumber(t *testing.T) {
	g := newGuest(t, 1, Options{})
	for i := range 100_000 {
		if err := g.Poll(); err != nil {
			t.Fatal(err)
		}
		g.roots[0] = must(g.Box(i))
	}
	if v, _ := g.Unbox(g.roots[0]); v != 99_999 || len(g.boxes.values) > 4*minBoxBudget {
		t.Errorf("the last is %v, and up to %d were held at once", v, len(g.boxes.values))
	}
}

func TestAReusedSpaceShowsNothingOfItsLastHeap(t *testing.T) {
	for range 3 {
		h := newHeap(Options{})
		for _, n := range []uint32{100, 2 * abi.MaxYoungArray} {
			array := must(h.Allocate(byteArray().ID, n))
			if i := leadingZeros(h, array); i != n {
				t.Errorf("byte %d of %d is not zero", i, n)
			}
			h.Fill(array, 0, n, Bits{0xff})
		}
		h.Free()
	}
}

func TestSamplesEstimateCountsWithoutBias(t *testing.T) {
	const rate, rounds = 4096, 50_000
	// A round takes exactly the rate, so sampling at fixed gaps would always hit the same object.
	lengths := []uint32{0, 8, 1000, rate - 1008 - 4*abi.ArrayElements}
	g, bytes := newGuest(t, 1, Options{}), byteArray()
	estimates := map[uint32]float64{}
	g.SetSampler(rate, func(_ *Type, size uint32) func() {
		estimates[size] += Weight(rate, size)
		return nil
	})
	for range rounds {
		for _, n := range lengths {
			must(g.allocate(bytes, n))
		}
	}
	for _, n := range lengths {
		size := n + abi.ArrayElements
		if sigma := math.Sqrt(rounds * (Weight(rate, size) - 1)); math.Abs(estimates[size]-rounds) > 6*sigma {
			t.Errorf("%.0f objects of %d bytes, want %d ± %.0f", estimates[size], size, rounds, sigma)
		}
	}
}

func BenchmarkNewAndFree(b *testing.B) {
	node := nodeType()
	for b.Loop() {
		h := newHeap(Options{})
		must(h.Allocate(node.ID, 0))
		h.Free()
	}
}
