package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// TestFromC builds and installs the library for each processor, and uses it as a C programmer would.
func TestFromC(t *testing.T) {
	for _, arch := range slices.Compact([]string{testenv.RealArch(), "arm64"}) {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, arch)
			images := map[string]string{"guarded": m.images(t, "guard"), "explicit": m.images(t, "explicit")}
			sources := append(must(filepath.Glob("testdata/*.c")), "-pthread", "-Wno-unused-parameter")
			t.Run("symbols", m.testSymbols)
			t.Run("example", func(t *testing.T) { m.testExample(t, images["guarded"]) })
			t.Run("shared", func(t *testing.T) { m.runTests(t, m.link(t, false, sources...), images) })
			if m.emulator != nil {
				return // LeakSanitizer stops threads by ptrace, which QEMU lacks.
			}
			t.Run("leaks", func(t *testing.T) { m.runTests(t, m.link(t, true, append(sources, "-fsanitize=leak")...), images) })
			t.Run("a leak is found", m.testLeakIsFound)
			t.Run("dlopen", m.testDlopen)
		})
	}
}

func (m *machine) runTests(t *testing.T, program string, images map[string]string) {
	names := strings.Fields(output(t, m.command(t, ".", program)))
	if len(names) == 0 {
		t.Fatal("the program has no tests")
	}
	for kind, dir := range images {
		for _, name := range names {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				output(t, m.command(t, dir, program, name))
			})
		}
	}
}

func (m *machine) testLeakIsFound(t *testing.T) {
	source := testenv.WriteFile(t, t.TempDir(), "leak.c", []byte(`#include <pith.h>
		int main(void) { for (int i = 0; i < 100; i++) pith_error_code(pith_instance_start(NULL)); }`))
	out, err := m.command(t, ".", m.link(t, true, source, "-fsanitize=leak")).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "detected memory leaks") {
		t.Errorf("got %v and\n%s", err, out)
	}
}

func (m *machine) testExample(t *testing.T, dir string) {
	const want = `Hello from WebAssembly!
fib(30) = 832040
average(10, 0) trapped: integer divide by zero
spin timed out: yes
`
	program := m.link(t, true, "../examples/c/main.c", "-std=c99", "-pedantic")
	if got := output(t, m.command(t, dir, program, "example.pith")); got != want {
		t.Errorf("got\n%s", got)
	}
}

func (m *machine) testDlopen(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "g++"),
		"-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", m.path("include"), "-o", program, "testdata/dlopen/main.cc"))
	got := append(m.pkgConfig(t, "--modversion"), strings.TrimSpace(output(t, m.command(t, ".", program, m.path("lib/libpith.so")))))
	if !slices.Equal(got, []string{pith.Version, pith.Version}) {
		t.Errorf("pkg-config and the library have the versions %q, want %s", got, pith.Version)
	}
}

// testSymbols checks that each library defines the functions of pith.h, and nothing else.
func (m *machine) testSymbols(t *testing.T) {
	var want []string
	for _, match := range regexp.MustCompile(`(?m)^(?:PITH_CHECKED |const )?\w+ \*?(pith_\w+)\(`).FindAllSubmatch(must(os.ReadFile("pith.h")), -1) {
		want = append(want, string(match[1]))
	}
	slices.Sort(want)
	for library, flag := range map[string]string{"lib/libpith.so": "--dynamic", "lib/libpith.a": "--extern-only"} {
		got := strings.Fields(output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "nm"), flag, "--defined-only", "--just-symbols", m.path(library))))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s defines\n%s\nwant\n%s", library, got, want)
		}
	}
	m.checkMappingSymbols(t)
	shared := must(elf.Open(m.path("lib/libpith.so")))
	defer shared.Close()
	if needed := must(shared.ImportedLibraries()); !slices.Equal(needed, []string{"libc.so.6"}) {
		t.Errorf("libpith.so needs %q", needed)
	}
	// The bound leaves about 2% for ordinary growth, and is for a toolchain that packs relocations.
	const most = 4_220_000
	if size := must(os.Stat(m.path("lib/libpith.so"))).Size(); m.arch == "amd64" && shared.Section(".relr.dyn") != nil && size > most {
		t.Errorf("libpith.so has %d bytes, and may have %d", size, most)
	}
}

// checkMappingSymbols looks for what makes ld crash on arm64, though only now and then.
func (m *machine) checkMappingSymbols(t *testing.T) {
	archive := must(os.ReadFile(m.path("lib/libpith.a")))
	object := must(elf.NewFile(bytes.NewReader(archive[bytes.Index(archive, []byte(elf.ELFMAG)):])))
	first := map[elf.SectionIndex]uint64{}
	for _, s := range must(object.Symbols()) {
		if offset, ok := first[s.Section]; s.Name == "$x" && (!ok || s.Value < offset) {
			first[s.Section] = s.Value
		}
	}
	for section, offset := range first {
		if offset != 0 {
			t.Errorf("the first mapping symbol of %s is at %#x", object.Sections[section].Name, offset)
		}
	}
}

// TestTheHeaderKeepsWhatWasReleased pins each declaration, constant and field. A field may only follow the one that it did.
func TestTheHeaderKeepsWhatWasReleased(t *testing.T) {
	text := regexp.MustCompile(`(?s)/\*.*?\*/|(?m)^(#|static inline|extern "C"|}$)[^\n]*|PITH_CHECKED`).ReplaceAllString(string(must(os.ReadFile("pith.h"))), "")
	text = strings.Join(strings.Fields(text), " ")
	lines := regexp.MustCompile(`PITH_\w+ = \d+`).FindAllString(text, -1)
	text = regexp.MustCompile(`enum {.*?};`).ReplaceAllString(text, "")
	options := regexp.MustCompile(`typedef struct (\w+_options) { (.*?); } \w+;`)
	for _, match := range options.FindAllStringSubmatch(text, -1) {
		for i, field := range strings.Split(match[2], "; ") {
			lines = append(lines, fmt.Sprintf("%s field %d: %s", match[1], i, field))
		}
	}
	declaration := regexp.MustCompile(`typedef struct \w+ {.*?} pith_\w+;|[^; ][^;]*;`)
	lines = append(lines, declaration.FindAllString(options.ReplaceAllString(text, ""), -1)...)
	testenv.Pinned(t, "testdata/header.txt", lines, lines)
}
