//go:build amd64 || arm64

package runtime

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestAnImageThatLostItsLeaseSaysThatTheFileChangedWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "the fault of code whose file is gone")
	path := filepath.Join(t.TempDir(), "app.pith")
	if err := os.WriteFile(path, edition(t, 1), 0o600); err != nil {
		t.Fatal(err)
	}
	img := must(pith.Open(path, nil))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), nil))
	defer inst.Close()
	for _, entry := range must(os.ReadDir("/proc/self/fd")) {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); target == path {
			_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(must(strconv.Atoi(entry.Name()))), syscall.F_SETLEASE, syscall.F_UNLCK)
		}
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{invoke(t.Context(), inst, "sum"), errorOf(img.Instantiate(t.Context(), nil)), errorOf(img.WriteTo(io.Discard))} {
		if want := path + ": the file changed"; !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
