//go:build cgo

package differential

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
)

// At these sizes, the shapes with many values across many blocks run over the compiler's budget.
func TestLargeFunctionsOfEveryShape(t *testing.T) {
	testenv.Slow(t)
	testenv.NeedRuntime(t)
	locals := recordings[slices.IndexFunc(recordings, func(b build) bool { return b.name == "locals" })]
	builds := append(slices.Clone(levels), locals, build{name: "in-frames", inFrames: true}, levels[0].as("explicit", ""))
	for i := range builds {
		builds[i].stress.Collects = true
	}
	for _, s := range shapes.All() {
		t.Run(s.Name, func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(0, 0))}
			size := min(s.Size/50, 1000)
			if strings.Contains(s.Name, "nested") {
				size /= 4 // The allocation checker needs a sweep for each loop.
			}
			p := program{binary: shapes.Module(s.At(size)), Stateless: true}
			p.Calls = g.calls([]export{{"f", signature{Params: []valType{i32}}}}, callsPerExport)
			g.scribble(p.Calls)
			if _, _, err := check(t.Context(), p, builds); err != nil {
				t.Error(err)
			}
		})
	}
}

// With a slot for each value that it ever has, the function would not fit on the stack.
func TestAThousandLiveValuesShareTheirSlots(t *testing.T) {
	testenv.NeedRuntime(t)
	img, err := pith.Compile(t.Context(), shapes.Module(shapes.Named("calls with 1000 values").At(40)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer img.Close()
	inst, err := img.Instantiate(t.Context(), nil, pith.WithLimits(pith.Limits{StackBytes: 64 << 10}))
	if err != nil {
		t.Fatal(err)
	}
	defer inst.Close()
	if _, err := inst.Call(t.Context(), "f", pith.I32(1)); err != nil {
		t.Error(err)
	}
}
