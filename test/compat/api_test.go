package compat

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

func open(t *testing.T, f fixture) *pith.Image {
	img := must(pith.Open(f.image(), nil))
	t.Cleanup(func() { img.Close() })
	return img
}

// An export that is named "trap MESSAGE" must trap with that message.
func TestTraps(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, f := range runnableFixtures() {
		img := open(t, f)
		for _, export := range img.Exports() {
			if message, ok := strings.CutPrefix(export.Name, "trap "); ok {
				inst := must(img.Instantiate(t.Context(), nil))
				_, err := inst.Call(t.Context(), export.Name)
				if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind.String() != message {
					t.Errorf("%s: %q gives %.200v", f.image(), export.Name, err)
				}
				inst.Close()
			}
		}
	}
}

func TestASpinningGuestIsFoundAndStopped(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, f := range runnableFixtures() {
		if f.module != "frames" {
			continue
		}
		inst := must(open(t, f).Instantiate(t.Context(), nil))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for {
				if stack, err := inst.Store().Trace(ctx); err != nil || len(stack.Frames) > 0 {
					return
				}
			}
		}()
		_, err := inst.Call(ctx, "spin")
		cancel()
		if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind != pith.TrapInterrupted || len(trap.Frames()) != 1 {
			t.Errorf("%s gives %v", f.image(), err)
		}
		inst.Close()
	}
}

// Images of every version, today's among them, call each other in both directions.
func TestLinking(t *testing.T) {
	testenv.NeedRuntime(t)
	builds := map[string]map[string]*pith.Image{"library": {}, "client": {}}
	for _, f := range runnableFixtures() {
		if versions, ok := builds[f.module]; ok {
			fresh := must(pith.Compile(t.Context(), []byte(read(f.wasm())), nil))
			defer fresh.Close()
			versions[f.image()], versions[f.wasm()] = open(t, f), fresh
		}
	}
	if len(builds["library"]) == 0 || len(builds["client"]) == 0 {
		t.Fatal("there is nothing to link")
	}
	for libraryName, library := range builds["library"] {
		for clientName, client := range builds["client"] {
			store := pith.NewStore(pith.Limits{})
			var imports pith.Imports
			imports.DefineInstance("library", must(library.Instantiate(t.Context(), nil, pith.WithStore(store))))
			results, err := must(client.Instantiate(t.Context(), &imports, pith.WithStore(store))).Call(t.Context(), "check")
			if err != nil || results[0].I32() != 42 {
				t.Errorf("%s with %s gives %v, %v", clientName, libraryName, results, err)
			}
			store.Close()
		}
	}
}
