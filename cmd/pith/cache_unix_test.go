//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// A user has a home with nothing in it.
type user struct {
	*testing.T
	home, cache string
}

func newUser(t *testing.T) user {
	t.Helper()
	testenv.NeedRuntime(t)
	u := user{T: t, home: t.TempDir()}
	t.Setenv("HOME", u.home)
	t.Setenv("XDG_CACHE_HOME", "")
	dir, err := os.UserCacheDir()
	u.check(err)
	u.cache = filepath.Join(dir, "pith", "compiled")
	// The folders of a test are as loose as the umask.
	u.check(os.Chmod(u.home, 0o700))
	u.check(os.Chmod(filepath.Dir(u.home), 0o700))
	return u
}

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// run runs the module that returns n, and returns the command's warnings.
func (u user) run(n int, flags ...string) string {
	u.Helper()
	module, err := wat.Assemble(fmt.Sprintf(`(module (func (export "f") (result i32) (i32.const %d)))`, n))
	u.check(err)
	var stdout, stderr bytes.Buffer
	cmd := newRootCommand()
	cmd.SetArgs(slices.Concat([]string{"run", "--invoke", "f"}, flags, []string{testenv.WriteFile(u, u.TempDir(), "m.wasm", module)}))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	u.check(cmd.Execute())
	if stdout.String() != fmt.Sprintln(n) {
		u.Fatalf("the module for %d gives %q", n, &stdout)
	}
	return stderr.String()
}

func (u user) images() []string {
	names, _ := filepath.Glob(filepath.Join(u.cache, "*.pith")) // only a bad pattern fails
	return names
}

// add runs a module that is new, and returns its entry's image. All that was there before gets an hour older.
func (u user) add(n int, flags ...string) string {
	u.Helper()
	before := u.images()
	files, _ := filepath.Glob(filepath.Join(u.cache, "*"))
	for _, path := range files {
		u.check(os.Chtimes(path, time.Time{}, u.stat(path).ModTime().Add(-time.Hour)))
	}
	if warnings := u.run(n, flags...); warnings != "" {
		u.Fatal(warnings)
	}
	added := slices.DeleteFunc(u.images(), func(path string) bool { return slices.Contains(before, path) })
	if len(added) != 1 {
		u.Fatalf("the new entries are %q", added)
	}
	return added[0]
}

func (u user) stat(path string) os.FileInfo {
	u.Helper()
	info, err := os.Stat(path)
	u.check(err)
	return info
}

func TestAModuleIsCompiledOnce(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	u := newUser(t)
	if u.run(1, "--no-cache"); u.images() != nil {
		t.Error("--no-cache has kept it")
	}
	entry := u.add(1)
	first := u.stat(entry)
	if warnings := u.run(1); warnings != "" || !os.SameFile(first, u.stat(entry)) || len(u.images()) != 1 {
		t.Errorf("it was compiled again: %s", warnings)
	}
	u.add(1, "--fuel", "100")
	u.add(2)

	u.check(os.WriteFile(entry, []byte("damaged"), 0o600))
	if first, second := u.run(1), u.run(1); !strings.Contains(first, "compile cache") || second != "" {
		t.Errorf("a damaged entry gives %q, and then %q", first, second)
	}
}

func TestTheCacheEvictsWhatWasUsedLeastLately(t *testing.T) {
	u := newUser(t)
	first := u.add(1)
	entryBytes := u.stat(first).Size() + u.stat(strings.TrimSuffix(first, ".pith")+".layout").Size()
	limit := []string{"--max-cache", fmt.Sprint(entryBytes * 5 / 2)}
	u.add(2, limit...)
	u.run(1)
	want := []string{first, u.add(3, limit...)}
	slices.Sort(want)
	if files, _ := os.ReadDir(u.cache); !slices.Equal(u.images(), want) || len(files) != 4 {
		t.Errorf("the cache has %v, want the entries of %q", files, want)
	}
	if u.run(4, "--max-cache", "1"); u.images() != nil {
		t.Errorf("a cache of one byte has %q", u.images())
	}
}

func TestACacheThatOthersCanWriteIsNotUsed(t *testing.T) {
	cases := map[string]func(u user, entry string) error{
		"the folder":    func(u user, _ string) error { return os.Chmod(u.cache, 0o777) },
		"by its group":  func(u user, _ string) error { return os.Chmod(u.cache, 0o770) },
		"though sticky": func(u user, _ string) error { return os.Chmod(u.cache, 0o777|os.ModeSticky) },
		"an ancestor":   func(u user, _ string) error { return os.Chmod(u.home, 0o777) },
		"an entry":      func(_ user, entry string) error { return os.Chmod(entry, 0o666) },
		"a link": func(_ user, entry string) error {
			return os.Symlink(filepath.Join(os.TempDir(), "anyone's"), filepath.Join(filepath.Dir(entry), "link"))
		},
	}
	if os.Geteuid() == 0 {
		cases["its owner"] = func(u user, _ string) error { return os.Chown(u.cache, 1234, -1) }
		cases["the home's owner"] = func(u user, _ string) error { return os.Chown(u.home, 1234, -1) }
	}
	for name, loosen := range cases {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			entry := u.add(1)
			u.check(loosen(u, entry))
			u.check(os.WriteFile(entry, []byte("another's code"), 0))
			for n := range 2 {
				if warnings := u.run(n + 1); !strings.Contains(warnings, "compile cache: not used, since") || strings.Count(warnings, "\n") != 1 {
					t.Errorf("the warnings are %q", warnings)
				}
			}
			if len(u.images()) != 1 || u.stat(entry).Size() > 100 {
				t.Error("the cache was written")
			}
		})
	}
}

func TestAUserWithNoHomeGetsNoWarning(t *testing.T) {
	u := newUser(t)
	for _, home := range []string{"", testenv.WriteFile(t, u.home, "a file", nil)} {
		t.Setenv("HOME", home)
		if warnings := u.run(1); warnings != "" {
			t.Errorf("with the home %q: %s", home, warnings)
		}
	}
}
