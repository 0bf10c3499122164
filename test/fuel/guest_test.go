package fuel

import (
	"errors"
	"fmt"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

// ample is many of the slices in which a store hands its fuel to the code.
const ample = 1 << 40

type none = struct{}

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A kind is a way to compile.
type kind pith.CompileOptions

func (k kind) String() string { return fmt.Sprint(k.Checks, "-", k.Optimize, "-", k.Frames) }

func kinds() (all []kind) {
	for _, checks := range []string{"guard", "explicit"} {
		if checks == "explicit" || testenv.Guarded() {
			all = append(all,
				kind{Checks: checks, Optimize: "speed", Frames: "native"},
				kind{Checks: checks, Optimize: "size", Frames: "native"},
				kind{Checks: checks, Optimize: "speed", Frames: "per-call", CallStackFeatures: []string{"func-idx,ip,trap-ip"}})
		}
	}
	return all
}

// inEachKind runs test with each kind that counts fuel.
func inEachKind(t *testing.T, test func(*testing.T, kind)) {
	testenv.NeedRuntime(t)
	for _, k := range kinds() {
		k.Fuel = true
		t.Run(k.String(), func(t *testing.T) { test(t, k) })
	}
}

func assemble(text string) []byte { return must(wat.Assemble(text)) }

func (k kind) compile(t *testing.T, module []byte) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	k.Verify = true
	img := must(pith.Compile(t.Context(), module, (*pith.CompileOptions)(&k)))
	t.Cleanup(func() { img.Close() })
	return img
}

func (k kind) instantiate(t *testing.T, module []byte, env setup.Env, options ...pith.InstanceOption) *pith.Instance {
	t.Helper()
	inst := must(k.compile(t, module).Instantiate(t.Context(), env.Imports(), options...))
	t.Cleanup(func() { inst.Close() })
	return inst
}

func action(f func(*pith.Caller) error) *pith.Func {
	return pith.HostFunc(func(c *pith.Caller, _ none) (none, error) { return none{}, f(c) })
}

// spend gives the store some fuel for a call, and returns how much of it was used.
func spend(t *testing.T, inst *pith.Instance, fuel uint64, name string, args ...pith.Value) (used uint64, err error) {
	t.Helper()
	if err := inst.Store().SetFuel(fuel); err != nil {
		t.Fatal(err)
	}
	_, err = inst.Call(t.Context(), name, args...)
	return fuel - must(inst.Store().Fuel()), err
}

// wantCost checks that a call needs just so much.
func wantCost(t *testing.T, inst *pith.Instance, want uint64, name string, args ...pith.Value) {
	t.Helper()
	for _, fuel := range []uint64{ample, want} {
		if used, err := spend(t, inst, fuel, name, args...); used != want || err != nil {
			t.Fatalf("%s used %d of %d with error %v, want %d", name, used, fuel, err, want)
		}
	}
	if used, err := spend(t, inst, want-1, name, args...); used != want-1 || trapKind(err) != pith.TrapOutOfFuel {
		t.Fatalf("%s used %d of %d with error %v, want it to run out", name, used, want-1, err)
	}
}

func trapKind(err error) pith.TrapKind {
	if trap, ok := errors.AsType[*pith.Trap](err); ok {
		return trap.Kind
	}
	return 0
}

// ending describes an error by what must not depend on the kind of code.
func ending(err error) string {
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		return fmt.Sprint(err)
	}
	text := trap.Kind.String()
	for _, f := range trap.Frames() {
		if f.IsGuest() {
			text += fmt.Sprintf(" %s@%#x", f.Name, f.Offset)
		}
	}
	return text
}
