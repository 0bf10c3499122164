package frametable_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/frametable"
)

func randomSafepoints(r *rand.Rand, n int) []frametable.Safepoint {
	points := make([]frametable.Safepoint, n)
	var at, pad uint32
	for i := range points {
		if at += 1 + r.Uint32N(100); r.IntN(4) == 0 {
			pad = r.Uint32N(2) * r.Uint32N(at+500)
		}
		points[i] = frametable.Safepoint{Return: at, Pad: pad}
		var root uint32
		if r.IntN(4) == 0 {
			points[i].Run = frametable.RootRun{Above: 8 * r.Uint32N(3), Count: 1 + r.Uint32N(200)}
			root = points[i].Run.Above + 4*points[i].Run.Count
		}
		for range r.IntN(4) {
			root += 4 << r.IntN(10)
			points[i].Roots = append(points[i].Roots, root)
		}
	}
	return points
}

func TestSafepointsAnswerForEveryAddress(t *testing.T) {
	for _, n := range []int{0, 1, 15, 16, 17, 500} {
		points := randomSafepoints(rand.New(rand.NewPCG(1, uint64(n))), n)
		table := frametable.Safepoints(frametable.EncodeSafepoints(points))
		for ret := range uint32(100*n + 10) {
			var want frametable.Safepoint
			if len(points) > 0 && points[0].Return == ret {
				want, points = points[0], points[1:]
			}
			for i := range want.Run.Count {
				want.Roots = slices.Insert(want.Roots, int(i), want.Run.Above+4*(i+1))
			}
			pad, set := table.Find(ret)
			if roots := table.AppendRoots(nil, set); pad != want.Pad || !slices.Equal(roots, want.Roots) {
				t.Fatalf("%d points, at %d: pad %d and roots %v, want %+v", n, ret, pad, roots, want)
			}
		}
	}
}

func TestSafepointsShareRootSets(t *testing.T) {
	points := make([]frametable.Safepoint, 1600)
	for i := range points {
		points[i] = frametable.Safepoint{Return: uint32(20 * i), Roots: []uint32{4, 8, 16, 24, 32, 36}}
	}
	if size := len(frametable.EncodeSafepoints(points)); size > 3*len(points) {
		t.Errorf("%d points with one set of roots take %d bytes", len(points), size)
	}
}
