//go:build amd64 || arm64

package runtime

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// ownOutput runs a command that may fail, and leaves out an emulator's report of that.
func ownOutput(cmd *exec.Cmd) string {
	out, _ := cmd.CombinedOutput()
	own, _, _ := strings.Cut(string(out), "qemu: uncaught target signal")
	return own
}

// A host's own faults and signals must end as they do in one that has never run a guest.
func TestAGuestChangesNoneOfTheHostsSignals(t *testing.T) {
	testenv.Slow(t)
	dir := t.TempDir()
	image := filepath.Join(dir, "trap.pith")
	if err := compile(t, `(module (memory 0) (start 0) (func (drop (i32.load (i32.const 0)))))`).Save(image, nil); err != nil {
		t.Fatal(err)
	}
	type mishap struct{ name, environment, want string }
	inGo := []mishap{
		{"nil", "", "exit status 2: panic: runtime error: invalid memory address or nil pointer dereference"},
		{"recovered", "", "exit status 0: recovered: runtime error: invalid memory address"},
		{"notified", "", "exit status 0: got quit"},
		{"quit", "", "exit status 2: SIGQUIT"},
		{"abort", "", "exit status 2: SIGABRT"},
		{"term", "", "signal: terminated"},
	}
	inC := []mishap{
		{"C", "", "exit status 2: SIGSEGV"},
		{"thread", "", "signal: segmentation fault"},
		{"C", "HANDLE_IN_C=1", "exit status 13: handled in C"},
		{"thread", "HANDLE_IN_C=1", "exit status 13: handled in C"},
		{"recovered", "HANDLE_IN_C=1", "exit status 0: recovered"},
	}
	for cgo, mishaps := range [][]mishap{inGo, append(inC, inGo...)} {
		host := filepath.Join(dir, fmt.Sprint("host", cgo))
		build := exec.CommandContext(t.Context(), "go", "build", "-o", host, "./testdata/host")
		build.Env = append(os.Environ(), fmt.Sprint("CGO_ENABLED=", cgo))
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		for _, m := range mishaps {
			ending := func(args ...string) string {
				cmd := testenv.Command(t, host, args...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), strings.Fields(m.environment+" GOTRACEBACK=single")...)
				line, _, _ := strings.Cut(ownOutput(cmd), "\n")
				return fmt.Sprintf("%v: %s", cmd.ProcessState, line)
			}
			if without, with := ending(m.name), ending(m.name, image); with != without || !strings.Contains(with, m.want) {
				t.Errorf("CGO_ENABLED=%d, %+v:\nwithout a guest: %s\n     after one: %s", cgo, m, without, with)
			}
		}
	}
}

func TestAHostCanBeALibraryForC(t *testing.T) {
	testenv.Slow(t)
	img := compile(t, `(module (memory 0)
		(func (export "unreachable") (param i32) (unreachable))
		(func (export "load") (param i32) (drop (i32.load (local.get 0))))
		(func (export "divide") (param i32) (drop (i32.div_u (i32.const 1) (local.get 0))))
		(func (export "spin") (param i32) (loop (br 0))))`)
	traps := fmt.Sprintf("%v; %v; %v; %v; ", pith.TrapUnreachable, pith.TrapMemoryBounds, pith.TrapDivideByZero, pith.TrapInterrupted)
	for mode, name := range map[string]string{"c-shared": "library.so", "c-archive": "library.a"} {
		dir := t.TempDir()
		library, host, image := filepath.Join(dir, name), filepath.Join(dir, "host"), filepath.Join(dir, "guest.pith")
		for _, build := range [][]string{
			{"go", "build", "-buildmode=" + mode, "-o", library, "./testdata/library"},
			{cmp.Or(os.Getenv("CC"), "cc"), "-o", host, "testdata/library.c", library, "-lpthread"},
		} {
			cmd := exec.CommandContext(t.Context(), build[0], build[1:]...)
			cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
		for mishap, want := range map[string]string{
			"none":            "exit status 0",
			"raised":          "signal: illegal instruction",
			"sent":            "signal: illegal instruction",
			"ignored, sent":   "exit status 0",
			"ignored, raised": "signal: illegal instruction",
			"handled, raised": "handled in Cexit status 12",
		} {
			if err := img.Save(image, nil); err != nil {
				t.Fatal(err)
			}
			cmd := testenv.Command(t, host, image, mishap)
			cmd.Dir = dir
			out := ownOutput(cmd)
			if got := fmt.Sprint(out, cmd.ProcessState); !strings.HasPrefix(got, traps+want) {
				t.Errorf("%s, %s:\n got %s\nwant %s", mode, mishap, got, traps+want)
			}
		}
	}
}
