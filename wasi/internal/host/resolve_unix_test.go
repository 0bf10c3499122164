//go:build linux || darwin || freebsd

package host

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAWalkDoesNotAscendFromADirectoryThatWasMovedOut(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	top := t.TempDir()
	check(os.MkdirAll(filepath.Join(top, "mount/a/b"), 0o777))
	root, err := openRoot(filepath.Join(top, "mount"), lookUp(true))
	check(err)
	defer root.close()

	w := newWalk(root)
	defer w.close()
	_, err = w.resolve(NewGuest(DescriptorLimit{}).Begin(t.Context()), "a/b/.")
	check(err)
	check(os.Rename(filepath.Join(top, "mount/a/b"), filepath.Join(top, "b")))
	if err := w.ascend(); !errors.Is(err, ErrNoent) {
		t.Errorf("got %v", err)
	}
}
