package wasi_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pithwasm/pith/wasi"
)

func tree(t *testing.T, files fstest.MapFS) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, files))
	return dir
}

func text(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

// snapshot describes all that a guest could change under dir.
func snapshot(t *testing.T, dir string) string {
	t.Helper()
	var out strings.Builder
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		fmt.Fprintf(&out, "%s %v %v %q\n", path, info.Mode(), info.ModTime(), data)
		return err
	}))
	return out.String()
}

func mountAt(dir string) wasi.Config {
	return wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: dir}}}
}

func TestFileContents(t *testing.T) {
	dir := t.TempDir()
	p := newProxy(t, mountAt(dir))
	fd := p.open("f", oCreate, canRead|canWrite)
	p.expect(ok, "fd_write", fd, []string{"hello", "", " world"}, result)
	equal(t, "written", p.u32(result), 11)
	p.expect(ok, "fd_pwrite", fd, []string{"J", "E"}, 0, result)
	p.expect(ok, "fd_tell", fd, result)
	equal(t, "position", p.u64(result), 11)
	p.expect(ok, "fd_seek", fd, -5, 2, result)
	equal(t, "the end", p.read("fd_read", fd, 8, result), "world")
	equal(t, "past the end", p.read("fd_read", fd, 8, result), "")
	equal(t, "the middle", p.read("fd_pread", fd, 4, 1, result), "Ello")
	p.expect(eInval, "fd_seek", fd, -1, 0, result)
	p.expect(eInval, "fd_seek", fd, 0, 3, result)
	p.expect(eInval, "fd_pread", fd, []string{"x"}, -1, result)

	p.expect(ok, "fd_filestat_set_size", fd, 5)
	p.expect(ok, "fd_seek", fd, 0, 0, result)
	p.expect(ok, "fd_fdstat_set_flags", fd, fdAppend)
	p.expect(ok, "fd_write", fd, []string{"!"}, result)
	p.expect(ok, "fd_allocate", fd, 4, 4)
	p.expect(ok, "fd_advise", fd, 0, 8, 1)
	p.expect(ok, "fd_sync", fd)
	p.expect(ok, "fd_datasync", fd)
	p.expect(ok, "fd_filestat_set_times", fd, 0, int64(1234567890123), setModified)
	p.expect(ok, "fd_filestat_get", fd, result)
	equal(t, "type, links, size and time", [4]int64{p.u64(16), p.u64(24), p.u64(32), p.u64(48)}, [4]int64{4, 1, 8, 1234567890123})
	p.expect(ok, "fd_close", fd)
	p.expect(eBadf, "fd_close", fd)

	data, err := os.ReadFile(filepath.Join(dir, "f"))
	check(t, err)
	equal(t, "contents", string(data), "JEllo!\x00\x00")
}

func TestOpenErrors(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"d/f": text("x"), "l": link("d/f"), "loop": link("loop")})))
	for _, test := range []struct {
		path                   string
		lookup, oflags, rights int
		want                   errno
	}{
		{"missing", follow, 0, canRead, eNoent},
		{"", follow, 0, canRead, eNoent},
		{"d/f\x00", follow, 0, canRead, eInval},
		{"d/f/", follow, 0, canRead, eNotdir},
		{"d/f", follow, oDirectory, canRead, eNotdir},
		{"d/f", follow, oCreate | oExclusive, canWrite, eExist},
		{"new/", follow, oCreate, canWrite, eIsdir},
		{"d", follow, 0, canWrite, eIsdir},
		{"l", 0, 0, canRead, eLoop},
		{"loop", follow, 0, canRead, eLoop},
		{"d/../l", follow, 0, canRead, ok},
	} {
		p.expect(test.want, "path_open", firstMount, test.lookup, test.path, test.oflags, test.rights, 0, 0, result)
	}
}

func TestDirectories(t *testing.T) {
	other := t.TempDir()
	config := mountAt(tree(t, fstest.MapFS{"a/f": text("x")}))
	config.Mounts = append(config.Mounts, wasi.Mount{Path: "/other", Dir: other})
	p := newProxy(t, config)
	p.expect(ok, "fd_prestat_get", firstMount+1, result)
	p.expect(ok, "fd_prestat_dir_name", firstMount+1, 8, p.u32(4))
	equal(t, "the second mount", string(p.memory[8:][:p.u32(4)]), "/other")
	p.expect(eBadf, "fd_prestat_get", firstMount+2, result)

	a := p.open("a", oDirectory, canRead)
	p.expect(ok, "path_create_directory", firstMount, "b")
	p.expect(eNotempty, "path_rename", firstMount, "b", firstMount, "a")
	p.expect(ok, "path_rename", firstMount, "a/", firstMount, "b")
	p.expect(ok, "path_link", a, 0, "f", a, "hard")
	p.expect(ok, "path_symlink", "hard", a, "soft")
	p.expect(ok, "path_readlink", firstMount, "b/soft", 8, 3, result)
	equal(t, "a target cut short", string(p.memory[8:][:p.u32(result)]), "har")
	p.expect(ok, "path_filestat_set_times", a, 0, "soft", 0, 77, setModified)
	p.expect(ok, "path_filestat_get", a, 0, "soft", result)
	equal(t, "the link's type and time", [2]int64{p.u64(16), p.u64(48)}, [2]int64{7, 77})
	p.expect(ok, "path_filestat_get", a, follow, "soft", result)
	equal(t, "its target's type and links", [2]int64{p.u64(16), p.u64(24)}, [2]int64{4, 2})
	equal(t, "listing", strings.Join(p.list(a), " "), ". .. f hard soft")

	p.expect(ok, "path_rename", a, "f", firstMount+1, "moved")
	_, err := os.Stat(filepath.Join(other, "moved"))
	check(t, err)
	p.expect(eIsdir, "path_unlink_file", firstMount, "b")
	p.expect(eNotdir, "path_remove_directory", a, "hard")
	p.expect(eNotempty, "path_remove_directory", firstMount, "b")
	p.expect(ok, "path_unlink_file", a, "hard")
	p.expect(ok, "path_unlink_file", a, "soft")
	p.expect(ok, "path_remove_directory", firstMount, "b/")
	equal(t, "listing", strings.Join(p.list(firstMount), " "), ". ..")
}

func TestReadOnlyMounts(t *testing.T) {
	files := fstest.MapFS{"d/f": text("contents"), "d/l": link("f"), "empty": {Mode: fs.ModeDir}}
	dir := tree(t, files)
	before := snapshot(t, dir)
	for name, mount := range map[string]wasi.Mount{
		"directory": {Path: "/", Dir: dir, ReadOnly: true},
		"DirFS":     {Path: "/", FS: os.DirFS(dir)},
		"MapFS":     {Path: "/", FS: files},
	} {
		t.Run(name, func(t *testing.T) {
			scratch := tree(t, fstest.MapFS{"mine": text("x")})
			p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{mount, {Path: "/tmp", Dir: scratch}}})
			const writable = firstMount + 1
			d, f := p.open("d", oDirectory, canRead), p.open("d/l", 0, canRead)
			equal(t, "listing", strings.Join(p.list(d), " "), ". .. f l")
			equal(t, "the middle", p.read("fd_pread", f, 4, 3, result), "tent")
			p.expect(ok, "fd_seek", f, 1, 0, result)
			equal(t, "contents", p.read("fd_read", f, 20, result), "ontents")
			p.expect(ok, "path_readlink", d, "l", 8, 8, result)
			equal(t, "target", string(p.memory[8:][:p.u32(result)]), "f")
			p.expect(eLoop, "path_open", d, 0, "l", 0, canRead, 0, 0, result)
			p.expect(eNoent, "path_filestat_get", d, 0, "missing", result)
			p.expect(eNotdir, "path_filestat_get", d, 0, "f/", result)
			p.expect(ePerm, "path_filestat_get", firstMount, 0, "d/../..", result)

			p.expect(eRofs, "path_open", d, follow, "f", 0, canWrite, 0, 0, result)
			p.expect(eRofs, "path_open", d, follow, "f", oTruncate, canRead, 0, 0, result)
			p.expect(eRofs, "path_open", d, follow, "new", oCreate, canRead, 0, 0, result)
			p.expect(eRofs, "path_create_directory", d, "new")
			p.expect(eRofs, "path_remove_directory", firstMount, "empty")
			p.expect(eRofs, "path_unlink_file", d, "f")
			p.expect(eRofs, "path_symlink", "f", d, "new")
			p.expect(eRofs, "path_filestat_set_times", d, follow, "f", 0, 1, setModified)
			p.expect(eRofs, "path_rename", d, "f", writable, "taken")
			p.expect(eRofs, "path_rename", writable, "mine", d, "f")
			p.expect(eRofs, "path_link", d, 0, "f", writable, "taken")
			p.expect(eRofs, "path_link", writable, 0, "mine", d, "new")
			p.expect(eRofs, "fd_filestat_set_times", d, 0, 1, setModified)
			p.expect(eRofs, "fd_filestat_set_times", f, 0, 1, setModified)
			p.expect(eRofs, "fd_filestat_set_size", f, 0)
			p.expect(eRofs, "fd_allocate", f, 0, 100)
			p.expect(eBadf, "fd_write", f, []string{"x"}, result)
			p.expect(eBadf, "fd_pwrite", f, []string{"x"}, 0, result)
			equal(t, "the files", snapshot(t, dir), before)
		})
	}
}

func TestTimesBefore1970AreZero(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: fstest.MapFS{
		"never": {}, "new": {ModTime: time.Unix(1, 2)},
	}}}})
	for name, want := range map[string]int64{"never": 0, "new": 1e9 + 2} {
		p.expect(ok, "path_filestat_get", firstMount, 0, name, result)
		equal(t, name, p.u64(48), want)
	}
}

func TestDescriptorTable(t *testing.T) {
	config := mountAt(tree(t, fstest.MapFS{"a": text("A"), "b": text("B")}))
	config.MaxDescriptors = 6
	p := newProxy(t, config)
	a, b := p.open("a", 0, canRead), p.open("b", 0, canRead)
	equal(t, "descriptors", [2]int{a, b}, [2]int{4, 5})
	p.expect(eMfile, "path_open", firstMount, 0, "a", 0, canRead, 0, 0, result)
	p.expect(ok, "fd_renumber", a, b)
	p.expect(eBadf, "fd_renumber", b, a)
	equal(t, "the renumbered file", p.read("fd_read", b, 2, result), "A")
	equal(t, "the lowest free descriptor", p.open("b", 0, canRead), a)

	p.expect(ok, "fd_fdstat_set_rights", b, canRead, 0)
	p.expect(eNotcapable, "fd_seek", b, 0, 0, result)
	p.expect(eNotcapable, "fd_fdstat_set_rights", b, canRead|canWrite, 0)
	p.expect(ok, "fd_fdstat_get", b, result)
	equal(t, "type, rights and inherited rights", [3]int64{p.u64(0), p.u64(8), p.u64(16)}, [3]int64{4, canRead, 0})
}
