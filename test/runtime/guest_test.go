package runtime

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

type none = struct{}

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func assemble(text string) []byte { return must(wat.Assemble(text)) }

func compile(t testing.TB, text string) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	img := must(pith.Compile(t.Context(), assemble(text), nil))
	t.Cleanup(func() { img.Close() })
	return img
}

type env = setup.Env

func instantiate(t testing.TB, text string, e env, options ...pith.InstanceOption) *pith.Instance {
	t.Helper()
	inst, err := compile(t, text).Instantiate(t.Context(), e.Imports(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { inst.Close() })
	return inst
}

func newStore(t testing.TB, limits pith.Limits) *pith.Store {
	t.Helper()
	testenv.NeedRuntime(t)
	s := pith.NewStore(limits)
	t.Cleanup(func() { s.Close() })
	return s
}

// action makes a host function without parameters or results.
func action(f func(*pith.Caller) error) *pith.Func {
	return pith.HostFunc(func(c *pith.Caller, _ none) (none, error) { return none{}, f(c) })
}

// invoke calls an export for its error alone.
func invoke(ctx context.Context, inst *pith.Instance, name string, args ...pith.Value) error {
	_, err := inst.Call(ctx, name, args...)
	return err
}

// checkedTrap is a trap that is no longer an error to be handled.
type checkedTrap interface {
	Frames() []pith.Frame
	Message() string
}

// wantTrap checks an error's kind and, if any are given, the names of its frames.
func wantTrap(t *testing.T, err error, kind pith.TrapKind, frames ...string) checkedTrap {
	t.Helper()
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok || trap.Kind != kind {
		t.Fatalf("got %v, want the trap %q", err, kind)
	}
	if got := names(trap.Frames()); frames != nil && !slices.Equal(got, frames) {
		t.Fatalf("the frames are %q, want %q", got, frames)
	}
	return trap
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
}

func names(frames []pith.Frame) []string {
	var list []string
	for _, f := range frames {
		if f.FiberBoundary {
			f.Name = boundary
		}
		list = append(list, f.Name)
	}
	return list
}

const childVariable = "PITH_TEST_CHILD"

// child returns a command that runs the calling test in a process of its own, or nil if this is
// that process.
func child(t *testing.T, environment ...string) *exec.Cmd {
	t.Helper()
	testenv.NeedRuntime(t)
	if os.Getenv(childVariable) != "" {
		return nil
	}
	cmd := testenv.Command(t, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = slices.Concat(os.Environ(), environment, []string{childVariable + "=1"})
	return cmd
}

// isolated runs test in a process of its own, since it changes or measures the whole process.
func isolated(t *testing.T, test func(*testing.T), environment ...string) {
	t.Helper()
	cmd := child(t, environment...)
	if cmd == nil {
		test(t)
	} else if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
