package golden

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/inspect"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const allExamples = "*/*"

// example is a module of testdata.
type example struct {
	binary []byte
	module *wasm.Module
	// The groups "size", "explicit" and "fuel" are compiled with those options.
	options plan.Options
}

func TestIR(t *testing.T) {
	checkExamples(t, "testdata", allExamples, func(t *testing.T, e example) string {
		return e.describe(func(f wasm.FuncIndex) string {
			var steps strings.Builder
			check(t, compiler.Explain(t.Context(), &steps, e.module, f, compiler.Options{Options: e.options}))
			return lastIR(steps.String())
		})
	})
}

func lastIR(steps string) string {
	steps, _, _ = strings.Cut(steps, "; after allocate\n")
	_, ir, _ := strings.Cut(steps[strings.LastIndex(steps, "; after "):], "\n")
	return strings.TrimSuffix(ir, "\n")
}

// checkListings compares the machine code that options give with that in a target's folder, once
// tidy has taken out of each function's listing what depends on its place in the image.
func checkListings(t *testing.T, target, examples string, options pith.CompileOptions, tidy func(string) string) {
	checkExamples(t, filepath.Join("testdata", target), examples, func(t *testing.T, e example) string {
		options := options
		if e.options.Small {
			options.Optimize = "size"
		}
		options.Checks, options.Fuel = "guard", e.options.Fuel
		if e.options.Explicit {
			options.Checks = "explicit"
		}
		img, err := pith.Compile(t.Context(), e.binary, &options)
		check(t, err)
		defer img.Close()
		path := filepath.Join(t.TempDir(), "module.pith")
		check(t, img.Save(path, nil))
		file, err := inspect.Open(path, func(err error) { t.Error(err) })
		check(t, err)
		return e.describe(func(f wasm.FuncIndex) string {
			var listing strings.Builder
			check(t, file.Disassemble(t.Context(), &listing, fmt.Sprint(f)))
			return tidy(listing.String())
		})
	})
}

// checkExamples compares what show makes of each example whose name matches a pattern with its golden file under dir.
func checkExamples(t *testing.T, dir, pattern string, show func(*testing.T, example) string) {
	sources, err := filepath.Glob("testdata/" + pattern + ".wat")
	if err != nil || len(sources) == 0 {
		t.Fatalf("no sources: %v", err)
	}
	for _, source := range sources {
		group, name := filepath.Base(filepath.Dir(source)), strings.TrimSuffix(filepath.Base(source), ".wat")
		t.Run(group+"/"+name, func(t *testing.T) {
			text, err := os.ReadFile(source)
			check(t, err)
			binary, err := wat.Assemble(string(text))
			check(t, err)
			module, err := wasm.Decode(binary)
			check(t, err)
			options := plan.Options{Small: group == "size", Explicit: group == "explicit", Fuel: group == "fuel"}
			compare(t, filepath.Join(dir, group, name+".golden"), []byte(show(t, example{binary, module, options})))
		})
	}
}

// describe puts together what show says of each function that e exports.
func (e example) describe(show func(wasm.FuncIndex) string) string {
	var parts []string
	for _, export := range e.module.Exports {
		parts = append(parts, fmt.Sprintf("== %s\n%s", export.Name, show(wasm.FuncIndex(export.Index))))
	}
	return strings.Join(parts, "\n")
}

func compare(t *testing.T, path string, got []byte) {
	if *update {
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, got, 0o666))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if d := diff.Diff(path, want, "now", got); d != nil {
		t.Errorf("%s\nIf this is no worse, run the test with -update.", d)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
