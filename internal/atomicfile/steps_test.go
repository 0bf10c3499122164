package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
)

var members = []string{"debug", "map", "z-image"} // in the order of both a group and a folder

func writeGroup(dir, version string) error {
	var files []File
	for _, name := range members {
		files = append(files, File{Path: filepath.Join(dir, name), Data: []byte(version)})
	}
	return Write(files...)
}

// wantOnlyGroup checks that dir has the files of one version, and nothing else.
func wantOnlyGroup(t *testing.T, dir, version string) {
	t.Helper()
	for _, name := range members {
		wantContents(t, filepath.Join(dir, name), version)
	}
	if names, _ := fs.Glob(os.DirFS(dir), "*"); !slices.Equal(names, members) {
		t.Errorf("the folder has %v", names)
	}
}

// kills writes a group, and returns a copy of dir as a kill before each step would leave it. A kill
// takes the locks of Windows with it.
func kills(t *testing.T, dir, version string) (copies []string) {
	snapshot := func() {
		copies = append(copies, t.TempDir())
		names, _ := fs.Glob(os.DirFS(dir), "*")
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return filepath.Ext(name) == ".lock" }) {
			data, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			testenv.WriteFile(t, copies[len(copies)-1], name, data)
		}
	}
	rename = func(from, to string) error { snapshot(); return os.Rename(from, to) }
	remove = func(path string) error { snapshot(); return os.Remove(path) }
	defer func() { rename, remove = sys.Rename, os.Remove }()
	if err := writeGroup(dir, version); err != nil {
		t.Fatal(err)
	}
	wantOnlyGroup(t, dir, version)
	return copies
}

func TestKillsNeverPartTheMainFileFromItsOthers(t *testing.T) {
	seen := map[string]bool{}
	check := func(dir string) {
		main, err := os.ReadFile(filepath.Join(dir, "z-image"))
		if err != nil {
			t.Fatal(err)
		}
		seen[string(main)] = true
		for _, name := range members[:2] {
			if current, _ := os.ReadFile(filepath.Join(dir, name)); string(current) != string(main) {
				wantContents(t, Previous(filepath.Join(dir, name)), string(main))
			}
		}
	}
	dir := t.TempDir()
	kills(t, dir, "first")
	for _, once := range kills(t, dir, "second") {
		check(once)
		for _, twice := range kills(t, once, "third") {
			check(twice)
		}
	}
	if len(seen) != 3 {
		t.Errorf("the kills left only %v", seen)
	}
}

func TestAFailedRenameIsUndone(t *testing.T) {
	defer func() { rename = sys.Rename }()
	for failing := range 2*len(members) - 1 {
		dir := t.TempDir()
		rename = sys.Rename
		if err := writeGroup(dir, "old"); err != nil {
			t.Fatal(err)
		}
		calls := 0
		rename = func(from, to string) error {
			if calls++; calls == failing+1 {
				return syscall.ENOSPC
			}
			return os.Rename(from, to)
		}
		if err := writeGroup(dir, "new"); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("rename %d failed, and the error is %v", failing, err)
		}
		wantOnlyGroup(t, dir, "old")
	}
}

func TestWritersTakeTurns(t *testing.T) {
	dir := t.TempDir()
	for range 10 {
		var writers sync.WaitGroup
		for i := range 4 {
			writers.Go(func() {
				if err := writeGroup(dir, fmt.Sprint(i)); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		last, _ := os.ReadFile(filepath.Join(dir, "z-image"))
		wantOnlyGroup(t, dir, string(last))
	}
}

func TestAReaderKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	if err := writeGroup(dir, "old"); err != nil {
		t.Fatal(err)
	}
	held, errHeld := sys.OpenReplaceable(filepath.Join(dir, "debug"))
	brief, errBrief := os.Open(filepath.Join(dir, "z-image"))
	time.AfterFunc(20*time.Millisecond, func() { brief.Close() })
	if err := errors.Join(errHeld, errBrief, writeGroup(dir, "new")); err != nil {
		t.Fatal(err)
	}
	if data, err := io.ReadAll(held); string(data) != "old" {
		t.Errorf("the reader gets %q and %v", data, err)
	}
	held.Close()
	wantOnlyGroup(t, dir, "new")
}

func TestOnePathCannotBeTwoFilesWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	t.Chdir(t.TempDir())
	if err := os.Symlink(".", "here"); err != nil {
		t.Fatal(err)
	}
	if err := Write(File{Path: "out"}, File{Path: "here/out"}); err == nil || !strings.Contains(err.Error(), "two outputs") {
		t.Errorf("error = %v", err)
	}
}
