package records

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// mode is a way to build.
type mode struct {
	optimize, frames, features string
	counts                     bool
}

func (m mode) String() string { return m.frames + ":" + m.features }

func (m mode) has(feature string) bool {
	return slices.Contains(strings.Split(m.features, ","), feature)
}

const exact = "func-idx,ip,trap-ip"

var native = mode{frames: "native", features: exact}

// inBothModes runs a test per function and per call.
func inBothModes(t *testing.T, features string, test func(*testing.T, mode)) {
	t.Helper()
	for _, frames := range []string{"per-function", "per-call"} {
		m := mode{frames: frames, features: features}
		t.Run(m.String(), func(t *testing.T) { test(t, m) })
	}
}

// compile leaves out the debug information, so that a trace has only what the image keeps.
func (m mode) compile(t *testing.T, binary []byte) *pith.Image {
	t.Helper()
	img, err := pith.Compile(t.Context(), binary, &pith.CompileOptions{
		Optimize: m.optimize, Frames: m.frames, CallStackFeatures: []string{m.features}, PerfProfiling: m.counts, NoDebugInfo: true, Verify: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { img.Close() })
	return img
}

type env = setup.Env

func (m mode) instantiate(t *testing.T, text string, e env, options ...pith.InstanceOption) *pith.Instance {
	t.Helper()
	testenv.NeedRuntime(t)
	inst := must(m.compile(t, must(wat.Assemble(text))).Instantiate(t.Context(), e.Imports(), options...))
	t.Cleanup(func() { inst.Close() })
	return inst
}

// trapOf calls an export that must stop for the given reason, and returns the frames.
func trapOf(t *testing.T, kind pith.TrapKind, inst *pith.Instance, name string, args ...pith.Value) []pith.Frame {
	t.Helper()
	_, err := inst.Call(t.Context(), name, args...)
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok || trap.Kind != kind {
		t.Fatalf("got %v, want the trap %q", err, kind)
	}
	return trap.Frames()
}

// calls gives each frame's name and values.
func calls(frames []pith.Frame) []string {
	var list []string
	for _, f := range frames {
		list = append(list, f.Name+f.Values)
	}
	return list
}

func wantCalls(t *testing.T, frames []pith.Frame, want ...string) {
	t.Helper()
	if got := calls(frames); !slices.Equal(got, want) {
		t.Errorf("the frames are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
