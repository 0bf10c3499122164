package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// linkTests ends the name of every test that needs symbolic links, so that `go test -skip` can leave them out.
const linkTests = "WithLinks"

// NeedLinks lets a test go on only if it can make symbolic links. Windows lets few users do so, and Wine none.
func NeedLinks(t testing.TB) {
	t.Helper()
	if name, _, _ := strings.Cut(t.Name(), "/"); !strings.HasSuffix(name, linkTests) {
		t.Fatalf("the name of a test that needs symbolic links must end with %s", linkTests)
	}
	link := filepath.Join(t.TempDir(), "link")
	err := os.Symlink("target", link)
	if err == nil { // which Wine says too
		_, err = os.Readlink(link)
	}
	if err != nil {
		Skip(t, "this test needs symbolic links (%v): turn on developer mode, or leave it out with -skip %s", err, linkTests)
	}
}
