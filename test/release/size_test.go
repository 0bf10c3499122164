package release

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// With -v, this gives the figures of docs/performance.md.
func TestWhatARunOnlyHostAdds(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	dir := t.TempDir()
	shell(t, dir, `
		hosts="./release/testdata/baseline ./release/testdata/imports ./release/testdata/runonly ./images/testdata/host"
		go -C "$ROOT/test" build -o "$PWD/stripped/" -ldflags='-s -w' $hosts
		go -C "$ROOT/test" build -o "$PWD/plain/" $hosts`)
	size := func(kind, name string) int64 { return must(os.Stat(filepath.Join(dir, kind, name))).Size() }
	added := func(kind, name string) int64 { return size(kind, name) - size(kind, "baseline") }
	for _, kind := range []string{"stripped", "plain"} {
		t.Logf("%s: the baseline has %d bytes; Pith adds %d, and with WASI %d, of which its imports are %d",
			kind, size(kind, "baseline"), added(kind, "runonly"), added(kind, "host"), added(kind, "imports"))
	}
	if n := added("stripped", "runonly"); n >= 1_700_000 {
		t.Errorf("running images adds %d bytes to a stripped host", n)
	}
}
