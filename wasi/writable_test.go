package wasi_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/vfs"
)

func mountOf(fsys vfs.FS) wasi.Config {
	return wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: wasi.Writable(fsys)}}}
}

func inMemory(t *testing.T, files fstest.MapFS) *vfs.Memory {
	t.Helper()
	m := vfs.NewMemory(1 << 20)
	check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			return m.Mkdir(name, 0o777)
		case entry.Type() == fs.ModeSymlink:
			return m.Symlink(string(files[name].Data), name)
		}
		return m.WriteFile(name, files[name].Data, 0o666)
	}))
	return m
}

// contents describes a tree, apart from its times.
func contents(t *testing.T, fsys fs.FS) string {
	t.Helper()
	var out strings.Builder
	check(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			data, err = fs.ReadFile(fsys, name)
		}
		target, _ := fs.ReadLink(fsys, name)
		fmt.Fprintf(&out, "%s %v %q %s\n", name, entry.Type(), data, target)
		return err
	}))
	return out.String()
}

// anyFileCall draws a call. Descriptors 4 and 5 are of files.
func anyFileCall(r *rapid.T) (string, []any) {
	path := rapid.Custom(func(r *rapid.T) string {
		names := rapid.SampledFrom(strings.Fields("d d e f f new ld lf lnew loop . .."))
		return strings.Join(rapid.SliceOfN(names, 1, 3).Draw(r, "names"), "/") + rapid.SampledFrom([]string{"", "", "", "/"}).Draw(r, "end")
	})
	oneOf := func(values ...int) int { return rapid.SampledFrom(values).Draw(r, "number") }
	a, b, lookup := path.Draw(r, "path"), path.Draw(r, "other"), oneOf(0, follow)
	fd, offset, data := oneOf(4, 5), oneOf(0, 1, 7, 4095, 4097, 9000), []string{"ab", a}
	calls := [][]any{
		{
			"path_open", firstMount, lookup, a, oneOf(0, oDirectory, oCreate, oCreate|oExclusive, oTruncate),
			oneOf(canRead, canWrite, canRead|canWrite), 0, 0, result,
		},
		{"path_filestat_get", firstMount, lookup, a, 64},
		{"path_filestat_set_times", firstMount, follow, a, 0, 1000, setModified},
		{"path_readlink", firstMount, a, 8, 48, result},
		{"path_create_directory", firstMount, a},
		{"path_remove_directory", firstMount, a},
		{"path_unlink_file", firstMount, a},
		{"path_symlink", b, firstMount, a},
		{"path_rename", firstMount, a, firstMount, b},
		{"path_link", firstMount, 0, a, firstMount, b},
		{"fd_write", fd, data, result},
		{"fd_pwrite", 4, data, offset, result}, // Linux appends even then, if the descriptor does.
		{"fd_read", fd, data, result},
		{"fd_pread", fd, data, offset, result},
		{"fd_seek", fd, offset - 2, oneOf(0, 1, 2), result},
		{"fd_filestat_set_size", fd, offset},
		{"fd_allocate", fd, offset, 5},
		{"fd_fdstat_set_flags", 5, oneOf(0, fdAppend)},
	}
	call := rapid.SampledFrom(calls).Draw(r, "call")
	return call[0].(string), call[1:]
}

func TestAMountInMemoryBehavesAsADirectoryOfLinux(t *testing.T) {
	files := fstest.MapFS{
		"f": text("x"), "d/f": text("y"), "d/e/f": text("z"), "e": {Mode: fs.ModeDir},
		"d/ld": link("../d/e/"), "d/lf": link("../lf"), "ld": link("d"), "lf": link("d/f"), "lnew": link("new"), "loop": link("loop"),
	}
	if runtime.GOOS != "linux" {
		return // The table of answers covers the others.
	}
	rapid.Check(t, func(r *rapid.T) {
		dir, memory := tree(t, files), inMemory(t, files)
		want, got := newProxy(t, mountAt(dir)), newProxy(t, mountOf(memory))
		flags := rapid.SampledFrom([]int{0, fdAppend}).Draw(r, "flags")
		for _, p := range []*proxy{want, got} {
			defer p.system.Close()
			defer p.inst.Close()
			p.open("f", 0, canRead|canWrite)
			p.expect(ok, "path_open", firstMount, 0, "f", 0, canRead|canWrite, 0, flags, result)
		}
		for range 60 {
			name, args := anyFileCall(r)
			wantErrno, _ := want.try(name, args...)
			gotErrno, _ := got.try(name, args...)
			if name == "path_link" && gotErrno == eNoent && wantErrno != ok { // Both paths are wrong, and either may be told.
				continue
			}
			same := func(from, to int) bool { return bytes.Equal(got.memory[from:to], want.memory[from:to]) }
			if gotErrno != wantErrno || !same(0, 64) || !same(64+16, 64+24) || !same(firstAddress, int(want.free)) {
				r.Fatalf("%s%v: got errno %d, want %d, or the results differ", name, args, gotErrno, wantErrno)
			}
		}
		if got, want := contents(t, memory), contents(t, os.DirFS(dir)); got != want {
			r.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

// rootFS is a host's own file system, with no links.
type rootFS struct {
	fs.FS
	*os.Root
}

func (r rootFS) Open(name string) (fs.File, error) { return r.FS.Open(name) }

func (r rootFS) OpenFile(name string, flag int, perm fs.FileMode) (vfs.File, error) {
	return r.Root.OpenFile(name, flag, perm)
}

func TestAHostsOwnFileSystem(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	check(t, err)
	defer root.Close()
	p := newProxy(t, mountOf(rootFS{root.FS(), root}))
	p.expect(ok, "path_create_directory", firstMount, "d")
	fd := p.open("d/../d/f", oCreate, canWrite)
	p.expect(ok, "fd_write", fd, []string{"kept"}, result)
	p.expect(ok, "fd_sync", fd)
	p.expect(ok, "fd_filestat_set_times", fd, 0, int64(4e9), setModified)
	p.expect(ok, "fd_close", fd)
	p.expect(ok, "path_rename", firstMount, "d/f", firstMount, "g")
	p.expect(eNotsup, "path_symlink", "g", firstMount, "link")
	p.expect(ePerm, "path_unlink_file", firstMount, "../g")
	p.expect(ok, "path_filestat_get", firstMount, 0, "g", result)
	equal(t, "its time", p.u64(48), 4e9)
	equal(t, "the files", contents(t, root.FS()), ". d--------- \"\" \nd d--------- \"\" \ng ---------- \"kept\" \n")
}

func TestWritableMountsBesideOthers(t *testing.T) {
	const eXdev = 75
	files := fstest.MapFS{"f": text("x"), "d/f": text("x")}
	memory := inMemory(t, files)
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{
		{Path: "/a", FS: wasi.Writable(memory)}, {Path: "/again", FS: wasi.Writable(memory)},
		{Path: "/other", FS: wasi.Writable(inMemory(t, files))}, {Path: "/dir", Dir: tree(t, files)},
		{Path: "/read-only", FS: wasi.Writable(memory), ReadOnly: true}, {Path: "/plain", FS: memory},
	}})
	for mount, want := range map[int]errno{5: eXdev, 6: eXdev, 7: eRofs, 8: eRofs} {
		for _, pair := range [][2]int{{firstMount, mount}, {mount, firstMount}} {
			p.expect(want, "path_rename", pair[0], "f", pair[1], "g")
			p.expect(want, "path_link", pair[0], 0, "f", pair[1], "g")
		}
	}
	p.expect(ok, "path_rename", firstMount, "f", firstMount+1, "g")
	p.expect(eNospc, "fd_filestat_set_size", p.open("g", 0, canWrite), int64(1<<40))
}

func TestANameThatNowLeadsElsewhereIsNotUsed(t *testing.T) {
	p := newProxy(t, mountOf(inMemory(t, fstest.MapFS{"a/b/f": text("x"), "secret/b/f": text("x"), "g": text("x")})))
	dir, file := p.open("a/b", oDirectory, canRead), p.open("a/b/f", 0, canRead)
	p.expect(ok, "path_rename", firstMount, "g", firstMount, "a/b/f")
	p.expect(eNoent, "fd_filestat_set_times", file, 0, 1, setModified)
	p.expect(ok, "path_rename", firstMount, "a", firstMount, "moved")
	p.expect(ok, "path_symlink", "secret", firstMount, "a")
	p.expect(eNoent, "path_filestat_get", dir, 0, "f", result)
	p.expect(eNoent, "fd_readdir", dir, 64, 64, 2, result)
}

func TestSeekingInAZip(t *testing.T) {
	data := strings.Repeat("0123456789", 20000)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	check(t, w.AddFS(fstest.MapFS{"f": text(data)}))
	check(t, w.Close())
	fsys, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	check(t, err)
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: fsys}}})
	fd := p.open("f", 0, canRead)
	equal(t, "the start", p.read("fd_read", fd, 4, result), "0123")
	equal(t, "far ahead", p.read("fd_pread", fd, 4, 150007, result), "7890")
	equal(t, "what follows the start", p.read("fd_read", fd, 4, result), "4567")
	p.expect(ok, "fd_seek", fd, -3, 2, result)
	equal(t, "position", p.u64(result), 199997)
	equal(t, "the end", p.read("fd_read", fd, 8, result), "789")
	p.expect(ok, "fd_seek", fd, 100, 1, result)
	equal(t, "past the end", p.read("fd_read", fd, 8, result), "")
	p.expect(eInval, "fd_seek", fd, -1, 0, result)
	p.expect(ok, "fd_seek", fd, 1, 0, result)
	equal(t, "back", p.read("fd_read", fd, 50000, result), data[1:50001])
}

// endless is a file system whose one file has no end and cannot seek.
type endless struct{ fstest.MapFS }

type endlessFile struct{ fs.File }

func (e endless) Open(name string) (fs.File, error) {
	f, err := e.MapFS.Open(name)
	return endlessFile{f}, err
}

func (endlessFile) Read(p []byte) (int, error) { return len(p), nil }

func TestALongSeekCanBeStopped(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: endless{fstest.MapFS{"f": text("")}}}}})
	p.expectToWait("fd_pread", p.open("f", 0, canRead), []string{"x"}, int64(1<<62), result)
}
