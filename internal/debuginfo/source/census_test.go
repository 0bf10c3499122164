package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

func TestWarnsOnlyOfWhatIsLost(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"stub":   "__attribute__((weak)) void hook(void) {}\n__attribute__((export_name(\"run\"))) int run(int *p) { hook(); return *p; }",
		"weak":   "extern volatile int n;\n__attribute__((weak)) void hook(void) { n++; }",
		"strong": "volatile int n;\nvoid hook(void) { n = 1; n = 2; n = 3; }\nint unused(void) { return n; }",
	} {
		testenv.WriteFile(t, dir, name+".c", []byte(text))
		runIn(t, dir, "clang-19", "--target=wasm32", "-O2", "-g", "-c", name+".c")
	}
	runIn(t, dir, "clang-19", "--target=wasm32", "-O2", "-c", "strong.c", "-o", "plain.o")
	for _, c := range []struct{ name, objects, optimize, warning string }{
		{"a discarded stub", "stub.o strong.o", "", ""},
		{"a discarded function", "stub.o weak.o strong.o", "", ""},
		{"a stub whose replacement has no DWARF", "stub.o plain.o", "", ""},
		{"wasm-opt with -g", "stub.o strong.o", "-O2 -g", ""},
		{"wasm-opt without -g", "stub.o strong.o", "-O2", "has lost the addresses of"},
	} {
		t.Run(c.name, func(t *testing.T) {
			runIn(t, dir, "wasm-ld-19", strings.Fields("--no-entry -o app.wasm "+c.objects)...)
			if c.optimize != "" {
				runIn(t, dir, "wasm-opt", strings.Fields("app.wasm -o app.wasm "+c.optimize)...)
			}
			frames, warnings := describeAll(t, decode(t, readFile(t, filepath.Join(dir, "app.wasm"))), Options{}, false)
			if !strings.Contains(warnings, c.warning) || c.warning == "" && (warnings != "" || !strings.Contains(frames, "run stub.c:2:")) {
				t.Errorf("got the warnings %q and\n%s", warnings, frames)
			}
		})
	}
}
