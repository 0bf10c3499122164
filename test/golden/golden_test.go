package golden

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/inspect"
	"github.com/pithwasm/pith/internal/wasm"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	sources, err := filepath.Glob("testdata/*/*.wat")
	if err != nil || len(sources) == 0 {
		t.Fatalf("no sources: %v", err)
	}
	for _, source := range sources {
		name := strings.TrimSuffix(source, ".wat")
		t.Run(strings.TrimPrefix(filepath.ToSlash(name), "testdata/"), func(t *testing.T) {
			got, path := []byte(describe(t, source)), name+".golden"
			if *update {
				check(t, os.WriteFile(path, got, 0o666))
			}
			want, err := os.ReadFile(path)
			check(t, err)
			if d := diff.Diff(path, want, "now", got); d != nil {
				t.Errorf("%s\nIf this is no worse, run the test with -update.", d)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// describe returns the optimised IR and the machine code of each function that a module exports.
func describe(t *testing.T, source string) string {
	text, err := os.ReadFile(source)
	check(t, err)
	binary, err := wasmtime.Wat2Wasm(string(text))
	check(t, err)
	m, err := wasm.Decode(binary)
	check(t, err)
	// The modules in the folder "size" are optimised for that.
	small, options := filepath.Base(filepath.Dir(source)) == "size", pith.CompileOptions{}
	if small {
		options.Optimize = "size"
	}
	img, err := pith.Compile(t.Context(), binary, &options)
	check(t, err)
	defer img.Close()
	path := filepath.Join(t.TempDir(), "module.pith")
	check(t, img.Save(path, nil))
	file, err := inspect.Open(path, func(err error) { t.Error(err) })
	check(t, err)

	var parts []string
	for _, e := range m.Exports {
		var steps, listing strings.Builder
		check(t, compiler.Explain(t.Context(), &steps, m, wasm.FuncIndex(e.Index), small))
		check(t, file.Disassemble(t.Context(), &listing, fmt.Sprint(e.Index)))
		parts = append(parts, fmt.Sprintf("== %s\n%s%s", e.Name, lastIR(steps.String()), withoutAddresses(listing.String())))
	}
	return strings.Join(parts, "\n")
}

func lastIR(steps string) string {
	steps, _, _ = strings.Cut(steps, "; after allocate\n")
	_, ir, _ := strings.Cut(steps[strings.LastIndex(steps, "; after "):], "\n")
	return ir
}

var (
	instruction = regexp.MustCompile(`(?m)^ *([0-9a-f]+)  [0-9a-f]+ +([^;\n]*?) *(?:; (.*))?$`)
	transfer    = regexp.MustCompile(`^(j[a-z]+|call) (0x[0-9a-f]+)$`)
	relative    = regexp.MustCompile(`rip[-+]0x[0-9a-f]+`)
)

// withoutAddresses makes a listing independent of where the function is, which any change to a stub
// would move: offsets count from its start, and what lies outside it has none.
func withoutAddresses(listing string) string {
	lines := instruction.FindAllStringSubmatch(listing, -1)
	address := func(hex string) uint64 {
		n, _ := strconv.ParseUint(strings.TrimPrefix(hex, "0x"), 16, 32) // the patterns admit nothing else
		return n
	}
	start, last := address(lines[0][1]), address(lines[len(lines)-1][1])
	var out strings.Builder
	for _, line := range lines {
		text := relative.ReplaceAllString(line[2], "rip")
		if parts := transfer.FindStringSubmatch(text); parts != nil {
			if to := address(parts[2]); parts[1] != "call" && start <= to && to <= last {
				text = fmt.Sprintf("%s %x", parts[1], to-start)
			} else {
				name, _, _ := strings.Cut(line[3], ";")
				text = parts[1] + " " + name
			}
		}
		fmt.Fprintf(&out, "%4x  %s\n", address(line[1])-start, text)
	}
	return out.String()
}
