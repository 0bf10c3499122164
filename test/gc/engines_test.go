package gc

import (
	"errors"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wat"
)

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func assemble(t *testing.T, text string) []byte {
	t.Helper()
	binary, err := wat.Assemble(text)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func compile(t *testing.T, binary []byte, options pith.CompileOptions) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	options.Verify = true
	img, err := pith.Compile(t.Context(), binary, &options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { img.Close() })
	return img
}

// instantiate offers one import, env.collect. With stress, every allocation collects too.
func instantiate(t *testing.T, img *pith.Image, stress bool) *pith.Instance {
	t.Helper()
	store := pith.NewStore(pith.Limits{})
	t.Cleanup(func() { store.Close() })
	if stress {
		(*vm.Store)(store).Stress()
	}
	var imports pith.Imports
	imports.Define("env", "collect", pith.HostFunc(func(*pith.Caller, struct{}) (struct{}, error) { return struct{}{}, store.Collect() }))
	return must(img.Instantiate(t.Context(), &imports, pith.WithStore(store)))
}

func trapOf(t *testing.T, inst *pith.Instance, name string, args ...pith.Value) *pith.Trap {
	t.Helper()
	_, err := inst.Call(t.Context(), name, args...)
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		t.Fatalf("%s gives %v, and no trap", name, err)
	}
	return trap
}
