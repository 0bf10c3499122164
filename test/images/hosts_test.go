package images

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// onRequest lists the code that a host links only if it asks. Go's linker keeps the initialiser of every
// package that is imported, and Compile is in the same package as Open, so two of those are excepted.
var onRequest = []struct{ what, functions, except string }{
	{"the compiler", `^internal/(compiler|build|budget)\b`, ""},
	{"the decoder of modules", `^internal/wasm\.(Decode|\(\*(decoder|Validator)\))`, ""},
	{"readers of a module's debug information", `^internal/debuginfo/(source|facts)\.`, ""},
	{"the reader of DWARF", `^debug/(dwarf|elf)\.`, `^debug/dwarf\.init$`},
	{"the demangler", `/demangle\.`, `/demangle\.init$`},
	{"the symbolizer", `^(symbolize|internal/debuginfo/locate|internal/traces/toolchain)\b`, ""},
	// The exceptions to these two read and show the image's own tables.
	{"debug files", `^internal/debuginfo\.`, `\.(init$|ForImage|readSourceTable|readRows|\(\*(Resolver|sourceTable|rows|place)\))`},
	{"the parser of logs", `^internal/traces\.`, `Symbolizer\b|\.(AppendExpanded|ExplainLinearStack|nameValues|nameRune|styled)$`},
}

// functionsIn lists a program's functions, with Pith's packages named from the module's root.
func functionsIn(program string) (names []string) {
	for line := range strings.Lines(string(must(exec.Command("go", "tool", "nm", program).Output()))) {
		if words := strings.Fields(line); len(words) > 2 && strings.EqualFold(words[1], "T") {
			names = append(names, strings.TrimPrefix(words[2], "github.com/pithwasm/pith/"))
		}
	}
	return names
}

func matching(names []string, pattern, except string) []string {
	wanted, excepted := regexp.MustCompile(pattern), regexp.MustCompile(except)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !wanted.MatchString(name) || except != "" && excepted.MatchString(name)
	})
}

func TestAHostLinksOnlyWhatItAsksFor(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	dir := t.TempDir()
	build := exec.Command("go", "build", "-o", dir, "../release/testdata/runonly", "./testdata/host", "./testdata/asking")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wasm := must(wat.Assemble(`(module (func $culprit unreachable) (func (export "_start") call $culprit))`))
	// culprits counts the traces in a host's output that name the function.
	culprits := func(host string, args ...string) int {
		out, _ := exec.Command(filepath.Join(dir, host), args...).CombinedOutput() // A trap may end it.
		t.Logf("%s printed:\n%s", host, out)
		return strings.Count(string(out), "#0 culprit")
	}

	named := save(t, compile(t, wasm, &pith.CompileOptions{CallStackFeatures: []string{"all"}, NoDebugInfo: true}), nil)
	for _, host := range []string{"runonly", "host"} {
		functions := functionsIn(filepath.Join(dir, host))
		for _, part := range onRequest {
			if found := matching(functions, part.functions, part.except); len(found) > 0 {
				t.Errorf("%s links %s:\n%s", host, part.what, strings.Join(found, "\n"))
			}
		}
		for _, library := range []string{"google/pprof", "golang.org/x/arch"} {
			if found := matching(functions, library, ""); len(found) > 0 {
				t.Errorf("%s links %s", host, found[0])
			}
		}
		if culprits(host, named, "_start") != 1 {
			t.Errorf("%s does not show the names that the image keeps", host)
		}
	}

	functions := functionsIn(filepath.Join(dir, "asking"))
	for _, part := range onRequest {
		if len(matching(functions, part.functions, part.except)) == 0 {
			t.Errorf("no function of %s matches %s, even in a host that asks", part.what, part.functions)
		}
	}
	path := filepath.Join(dir, "app.wasm")
	if err := os.WriteFile(path, wasm, 0o666); err != nil {
		t.Fatal(err)
	}
	if culprits("asking", path) != 2 {
		t.Error("a host that asks does not get names from both the debug file and the symbolizer")
	}
}
