package source

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

// buildUnits links two units in a new folder, with their objects and any .dwo files in its "obj".
func buildUnits(t *testing.T, flags ...string) (dir string, m *wasm.Module) {
	dir = t.TempDir()
	testenv.WriteFile(t, dir, "obj/.keep", nil)
	for _, name := range []string{"sample.cpp", "loops.c"} {
		testenv.WriteFile(t, dir, name, readFile(t, "testdata/"+name))
		runIn(t, dir, "clang-19", append([]string{"--target=wasm32", "-O2", "-c", name, "-o", "obj/" + name + ".o"}, flags...)...)
	}
	runIn(t, dir, "wasm-ld-19", "--no-entry", "obj/sample.cpp.o", "obj/loops.c.o", "-o", "app.wasm")
	return dir, decode(t, readFile(t, filepath.Join(dir, "app.wasm")))
}

// describeAll returns the frames of every instruction, and the warnings.
func describeAll(t *testing.T, m *wasm.Module, opts Options, withLocals bool) (frames, warnings string) {
	opts.Warn = func(err error) { warnings += err.Error() }
	info := New(m, opts)
	eachInstr(t, m, func(f wasm.FuncIndex, instr *wasm.Instr) {
		frames += describe(info.AppendFrames(nil, f, instr.Offset))
		if withLocals {
			frames += fmt.Sprint(info.Locals(f))
		}
		frames += "\n"
	})
	return frames, warnings
}

func move(t *testing.T, from, to string) {
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func TestSplitDWARF(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			_, whole := buildUnits(t, version)
			want, _ := describeAll(t, whole, Options{}, true)
			if !strings.Contains(want, loadWithDWARF) || !strings.Contains(want, "total loops.c:4:") {
				t.Fatalf("the module that is not split has\n%s", want)
			}
			dir, m := buildUnits(t, version, "-gsplit-dwarf")
			agree := func(how string, opts Options) {
				if got, warnings := describeAll(t, m, opts, true); got != want || warnings != "" {
					t.Errorf("%s: got the warnings %q and\n%s\nwant\n%s", how, warnings, got, want)
				}
			}
			noLines := func(how string, opts Options, wantWarning string) {
				if got, warnings := describeAll(t, m, opts, false); strings.Contains(got, ".c") || !strings.Contains(warnings, wantWarning) {
					t.Errorf("%s: got the warnings %q and\n%s", how, warnings, got)
				}
			}
			agree("in place", Options{Dir: dir})
			agree("beside the module", Options{Dir: filepath.Join(dir, "obj")})
			runIn(t, dir, "llvm-dwp-19", "-e", "app.wasm", "-o", "app.wasm.dwp")
			moved, empty := t.TempDir(), t.TempDir()
			move(t, filepath.Join(dir, "obj"), filepath.Join(moved, "obj"))
			agree("moved", Options{Dir: moved})
			agree("packaged", Options{Dir: dir})
			agree("given", Options{Dir: empty, File: filepath.Join(dir, "app.wasm.dwp")})

			noLines("missing", Options{Dir: empty}, `2 of the module's units, whose split DWARF cannot be used ("obj/sample.cpp.dwo" is not in`)
			other, _ := buildUnits(t, version, "-gsplit-dwarf", "-O0")
			noLines("stale", Options{Dir: other}, "is of another build")
			if New(m, Options{Dir: dir}).Digest() == New(m, Options{Dir: empty}).Digest() {
				t.Error("the digest leaves out the split DWARF")
			}
		})
	}
}

func TestDamagedSplitDWARFNeverFails(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		dir, m := buildUnits(t, version, "-gsplit-dwarf")
		runIn(t, dir, "llvm-dwp-19", "-e", "app.wasm", "-o", "app.dwp")
		good := readFile(t, filepath.Join(dir, "app.dwp"))
		random, warned := rand.New(rand.NewPCG(1, 2)), 0
		for range 150 {
			damaged := slices.Clone(good)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			if _, warnings := describeAll(t, m, Options{File: testenv.WriteFile(t, dir, "app.dwp", damaged)}, true); warnings != "" {
				warned++
			}
		}
		if warned == 0 {
			t.Error("no damage gave a warning")
		}
	}
}
