package parsers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/wast"
)

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func assemble(path string) []byte { return must(wat.Assemble(string(must(os.ReadFile(path))))) }

// addSpecModules adds the first few small modules of each script.
func addSpecModules(f *testing.F) {
	const perScript, small = 3, 4000
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Spec(f), "*", "*.wast"))) {
		added := 0
		for _, c := range must(wast.ReadFile(path)) {
			if added == perScript || c.Module == nil || c.Kind == wast.AssertMalformed || c.Kind == wast.AssertInvalid {
				continue
			}
			if binary, err := c.Module.Binary(); err == nil && len(binary) < small {
				f.Add(binary, false)
				added++
			}
		}
	}
}

// FuzzCompile requires that whatever is valid compiles, as far as its debug file.
func FuzzCompile(f *testing.F) {
	addSpecModules(f)
	for _, pattern := range []string{"../golden/testdata/*/*.wat", "../../examples/*/*.wat", "../../bench/gc/*.wat"} {
		for _, path := range must(filepath.Glob(pattern)) {
			f.Add(assemble(path), true)
		}
	}
	f.Fuzz(func(t *testing.T, binary []byte, recorded bool) {
		testenv.Guard(t, len(binary))
		request := build.Request{Features: []string{"all"}}
		if recorded {
			request.Features = append(request.Features, "locals")
		}
		out, err := build.Compile(t.Context(), binary, build.Config{Options: must(request.Options()), Workers: 1, Verify: true})
		if err != nil {
			if strings.Contains(err.Error(), "internal error") {
				t.Fatal(err)
			}
			return
		}
		defer out.Image.Close()
		if _, err := out.DebugFile(); err != nil {
			t.Fatal(err)
		}
	})
}
