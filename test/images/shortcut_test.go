package images

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func withCustom(module []byte, name string, contents []byte) []byte {
	section := append(append([]byte{byte(len(name))}, name...), contents...)
	return append(binary.AppendUvarint(append(module, 0), uint64(len(section))), section...)
}

// largeModule returns one that a cache keeps a copy of. Its function has that name, and traps if it is given n.
func largeModule(name string, n int) []byte {
	text := fmt.Sprintf(`(module (func $%s (export "f") (param i32) (if (i32.eq (local.get 0) (i32.const %d)) (then unreachable))))`, name, n)
	return withCustom(must(wat.Assemble(text)), "padding", make([]byte, 1<<20))
}

// A cachedFile is a module's file, with a cache of its own.
type cachedFile struct {
	*testing.T
	path, cache string
}

func newCachedFile(t *testing.T) cachedFile {
	testenv.NeedRuntime(t)
	return cachedFile{t, filepath.Join(t.TempDir(), "app.wasm"), t.TempDir()}
}

// write leaves the file with the same inode and time.
func (c cachedFile) write(module []byte) {
	c.Helper()
	if err := errors.Join(os.WriteFile(c.path, module, 0o600), os.Chtimes(c.path, time.Time{}, time.Unix(1, 0))); err != nil {
		c.Fatal(err)
	}
}

func (c cachedFile) compile(opts pith.CompileOptions) *pith.Image {
	c.Helper()
	opts.CacheDir, opts.ModuleDir = c.cache, filepath.Dir(c.path)
	img, err := pith.CompileFile(c.Context(), c.path, &opts)
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { img.Close() })
	return img
}

func (c cachedFile) copies() []string { return must(filepath.Glob(filepath.Join(c.cache, "*.module"))) }

func (c cachedFile) trace(img *pith.Image) string {
	inst := must(img.Instantiate(c.Context(), nil))
	defer inst.Close()
	_, err := inst.Call(c.Context(), "f", pith.I32(1))
	return fmt.Sprint(err)
}

func TestAFileThatWasCompiledBeforeGivesTheSame(t *testing.T) {
	c := newCachedFile(t)
	c.write(largeModule("first", 1))
	fresh := c.compile(pith.CompileOptions{})
	kept := must(os.Stat(c.copies()[0]))
	again := c.compile(pith.CompileOptions{})
	if !os.SameFile(kept, must(os.Stat(c.copies()[0]))) {
		t.Error("the copy was written again")
	}
	// Neither the file nor the cache is needed for long.
	c.write(nil)
	if err := os.Remove(c.copies()[0]); err != nil {
		t.Fatal(err)
	}
	if got, want := c.trace(again), c.trace(fresh); got != want || !strings.Contains(got, "first") {
		t.Errorf("the trace is\n%s\nwant\n%s", got, want)
	}
	got, want := save(t, again, nil), save(t, fresh, nil)
	for _, suffix := range []string{"", ".debug"} {
		if !bytes.Equal(must(os.ReadFile(got+suffix)), must(os.ReadFile(want+suffix))) {
			t.Errorf("the file %q differs", suffix)
		}
	}
}

func TestAFileNeverGetsAStaleImage(t *testing.T) {
	c := newCachedFile(t)
	for _, step := range []struct {
		name string
		n    int
		opts pith.CompileOptions
	}{
		{name: "aaa", n: 1}, {name: "aaa", n: 2}, {name: "bbb", n: 2}, {name: "longer", n: 2}, {name: "aaa", n: 1},
		{"aaa", 1, pith.CompileOptions{Fuel: true}}, {"aaa", 1, pith.CompileOptions{Target: pith.DarwinARM64}}, {name: "aaa", n: 1},
	} {
		module := largeModule(step.name, step.n)
		c.write(module)
		for range 2 {
			if got, want := c.compile(step.opts).BuildID(), compile(t, module, &step.opts).BuildID(); got != want {
				t.Errorf("%+v: the build is %s, want %s", step, got, want)
			}
		}
	}
}

func TestAModuleThatNamesAnotherFileHasNoCopy(t *testing.T) {
	c := newCachedFile(t)
	c.write(withCustom(largeModule("f", 1), "sourceMappingURL", []byte("\x07app.map")))
	without := c.compile(pith.CompileOptions{})
	testenv.WriteFile(t, filepath.Dir(c.path), "app.map", []byte(`{"version":3,"sources":[],"mappings":""}`))
	if c.compile(pith.CompileOptions{}).BuildID() == without.BuildID() || c.copies() != nil {
		t.Errorf("the source map has changed nothing, and the copies are %q", c.copies())
	}
}

func TestACopyThatIsCutOffCostsOnlyNames(t *testing.T) {
	c := newCachedFile(t)
	c.write(largeModule("first", 1))
	c.compile(pith.CompileOptions{})
	var warning error
	img := c.compile(pith.CompileOptions{Warn: func(err error) { warning = err }})
	if err := os.Truncate(c.copies()[0], 100); err != nil {
		t.Fatal(err)
	}
	if trace := c.trace(img); !strings.Contains(trace, "unreachable") || warning == nil {
		t.Errorf("the warning is %v, and the trace\n%s", warning, trace)
	}
	if img.Save(filepath.Join(t.TempDir(), "app.pith"), nil) == nil {
		t.Error("a debug file with no names was saved")
	}
	if trace := c.trace(c.compile(pith.CompileOptions{})); !strings.Contains(trace, "first") {
		t.Errorf("the next trace is\n%s", trace)
	}
}
