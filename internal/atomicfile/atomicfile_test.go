package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

func wantContents(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestOneFailureReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	first := filepath.Join(dir, "first")
	if err := Write(File{Path: first, Data: []byte("old")}); err != nil {
		t.Fatal(err)
	}
	missing := filepath.Join(dir, "missing", "second")
	for _, second := range []string{missing, dir} {
		err := Write(File{Path: first, Data: []byte("new")}, File{Path: second, Data: []byte("new")})
		if err == nil || !strings.HasPrefix(err.Error(), "write "+second+": ") {
			t.Errorf("error = %v, want one that names %s", err, second)
		}
		if second == missing && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("error = %v, want it to wrap its cause", err)
		}
	}
	wantContents(t, first, "old")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("temporary files were left: %v", entries)
	}
}

func TestOldContentsSurviveWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	dir := t.TempDir()
	target, symbolic, hard := filepath.Join(dir, "target"), filepath.Join(dir, "symbolic"), filepath.Join(dir, "hard")
	if err := errors.Join(Write(File{Path: target, Data: []byte("old")}), os.Symlink(target, symbolic), os.Link(target, hard)); err != nil {
		t.Fatal(err)
	}
	if err := Write(File{Path: symbolic, Data: []byte("new")}); err != nil {
		t.Fatal(err)
	}
	wantContents(t, target, "new")
	wantContents(t, hard, "old")
}
