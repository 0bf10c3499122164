package targets

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

var module = must(wat.Assemble(`(module (func (export "f") (result i32) (i32.const 7)))`))

func compile(t *testing.T, opts *pith.CompileOptions) *pith.Image {
	t.Helper()
	img := must(pith.Compile(t.Context(), module, opts))
	t.Cleanup(func() { img.Close() })
	return img
}

func TestOnlyThisMachinesImagesRun(t *testing.T) {
	testenv.NeedLinux(t)
	host := pith.Target("linux/" + runtime.GOARCH)
	if got := compile(t, nil).Target(); got != host {
		t.Errorf("the default target is %s", got)
	}
	for _, target := range targets {
		img, path := compile(t, &pith.CompileOptions{Target: target}), filepath.Join(t.TempDir(), "app.pith")
		if err := img.Save(path, nil); err != nil {
			t.Fatal(err)
		}
		inst, instantiating := img.Instantiate(t.Context(), nil)
		opened, opening := pith.Open(path, nil)
		loaded, loading := pith.Load(must(os.ReadFile(path)), nil)
		for what, err := range map[string]error{"Instantiate": instantiating, "Open": opening, "Load": loading} {
			refused := errors.Is(err, errors.ErrUnsupported) && strings.HasSuffix(err.Error(), "--target "+string(host))
			if target == host && err != nil || target != host && !refused {
				t.Fatalf("%s for %s gives %v", what, target, err)
			}
		}
		if target == host {
			inst.Close()
			opened.Close()
			loaded.Close()
		}
	}
}

func TestAnUnknownTargetIsRefused(t *testing.T) {
	_, err := pith.Compile(t.Context(), module, &pith.CompileOptions{Target: "linux/aarch64"})
	if err == nil || !strings.Contains(err.Error(), "choose from linux/amd64, linux/arm64") {
		t.Errorf("error = %v", err)
	}
}

func TestTargetsShareACache(t *testing.T) {
	dir, ids := t.TempDir(), map[string]bool{}
	for range 2 {
		for _, target := range targets {
			img := compile(t, &pith.CompileOptions{Target: target, CacheDir: dir, Warn: func(err error) { t.Error(err) }})
			if ids[img.BuildID()] = true; img.Target() != target {
				t.Errorf("asked for %s, and got %s", target, img.Target())
			}
		}
	}
	if entries := must(filepath.Glob(filepath.Join(dir, "*.pith"))); len(entries) != len(targets) || len(ids) != len(targets) {
		t.Errorf("there are %d build IDs, and the entries %q", len(ids), entries)
	}
}
