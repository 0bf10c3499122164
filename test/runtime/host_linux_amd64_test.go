package runtime

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A host's own faults and signals must end as they do in one that has never run a guest.
func TestAGuestChangesNoneOfTheHostsSignals(t *testing.T) {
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
				cmd := exec.CommandContext(t.Context(), host, args...)
				cmd.Dir, cmd.Env = dir, strings.Fields(m.environment+" GOTRACEBACK=single")
				out, _ := cmd.CombinedOutput()
				line, _, _ := strings.Cut(string(out), "\n")
				return fmt.Sprintf("%v: %s", cmd.ProcessState, line)
			}
			if without, with := ending(m.name), ending(m.name, image); with != without || !strings.Contains(with, m.want) {
				t.Errorf("CGO_ENABLED=%d, %+v:\nwithout a guest: %s\n     after one: %s", cgo, m, without, with)
			}
		}
	}
}
