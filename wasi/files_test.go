package wasi_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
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
	p.expect(ok, "fd_allocate", fd, 0, 2)
	p.expect(eInval, "fd_allocate", fd, 100, 0)
	p.expect(ok, "fd_advise", fd, 0, 8, 1)
	p.expect(ok, "fd_sync", fd)
	p.expect(ok, "fd_datasync", fd)
	p.expect(ok, "fd_filestat_set_times", fd, 0, int64(1234567890100), setModified)
	p.expect(ok, "fd_filestat_get", fd, result)
	equal(t, "type, links, size and time", [4]int64{p.u64(16), p.u64(24), p.u64(32), p.u64(48)}, [4]int64{4, 1, 8, 1234567890100})
	p.expect(ok, "fd_close", fd)
	p.expect(eBadf, "fd_close", fd)

	data, err := os.ReadFile(filepath.Join(dir, "f"))
	check(t, err)
	equal(t, "contents", string(data), "JEllo!\x00\x00")
}

func TestOpenErrors(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"d/f": text("x")})))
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
		{strings.Repeat("n", 256), follow, oCreate, canWrite, eNametoolong},
		{strings.Repeat("n", 255), follow, oCreate, canWrite, ok},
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

	p.expect(ok, "path_create_directory", firstMount, "b")
	p.expect(eNotempty, "path_rename", firstMount, "b", firstMount, "a")
	p.expect(ok, "path_rename", firstMount, "a/", firstMount, "b")
	a := p.open("b", oDirectory, canRead)
	p.expect(ok, "path_link", a, 0, "f", a, "hard")
	p.expect(ok, "path_filestat_get", firstMount, follow, "b/hard", result)
	equal(t, "type and links", [2]int64{p.u64(16), p.u64(24)}, [2]int64{4, 2})
	equal(t, "listing", strings.Join(p.list(a), " "), ". .. f hard")

	p.expect(ok, "path_rename", a, "f", firstMount+1, "moved")
	_, err := os.Stat(filepath.Join(other, "moved"))
	check(t, err)
	p.expect(eIsdir, "path_unlink_file", firstMount, "b")
	p.expect(eNotdir, "path_remove_directory", a, "hard")
	p.expect(eNotempty, "path_remove_directory", firstMount, "b")
	p.expect(ok, "path_unlink_file", a, "hard")
	p.expect(ok, "path_remove_directory", firstMount, "b/")
	equal(t, "listing", strings.Join(p.list(firstMount), " "), ". ..")
}

func TestPathsWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	files := fstest.MapFS{"d/f": text("x"), "l": link("d/f"), "ld": link("d")}
	dir := tree(t, files)
	for _, mount := range []wasi.Mount{{Path: "/", Dir: dir, ReadOnly: true}, {Path: "/", FS: os.DirFS(dir)}, {Path: "/", FS: files}} {
		p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{mount}})
		equal(t, "contents", p.read("fd_read", p.open("d/../l", 0, canRead), 8, result), "x")
		p.expect(eLoop, "path_open", firstMount, 0, "l", 0, canRead, 0, 0, result)
		p.expect(ok, "path_readlink", firstMount, "ld", 8, 8, result)
		equal(t, "target", string(p.memory[8:][:p.u32(result)]), "d")
	}

	p := newProxy(t, mountAt(dir))
	p.expect(ok, "path_symlink", "loop", firstMount, "loop")
	p.expect(eLoop, "path_open", firstMount, follow, "loop", 0, canRead, 0, 0, result)
	p.expect(ok, "path_symlink", "../d/f", firstMount, "ld/soft")
	p.expect(ok, "path_readlink", firstMount, "d/soft", 8, 4, result)
	equal(t, "a target cut short", string(p.memory[8:][:p.u32(result)]), "../d")
	p.expect(ok, "path_filestat_set_times", firstMount, 0, "d/soft", 0, 7700, setModified)
	p.expect(ok, "path_filestat_get", firstMount, 0, "d/soft", result)
	equal(t, "the link's type, size and time", [3]int64{p.u64(16), p.u64(32), p.u64(48)}, [3]int64{7, 6, 7700})
	p.expect(ok, "path_filestat_get", firstMount, follow, "d/soft", result)
	equal(t, "its target's type and size", [2]int64{p.u64(16), p.u64(32)}, [2]int64{4, 1})
	p.expect(eNotdir, "path_remove_directory", firstMount, "ld")
	p.expect(ok, "path_unlink_file", firstMount, "ld")
	p.expect(ok, "path_unlink_file", firstMount, "d/soft")
	equal(t, "listing", strings.Join(p.list(p.open("d", oDirectory, canRead)), " "), ". .. f")
}

func TestAnOpenFileOutlivesItsName(t *testing.T) {
	dir := tree(t, fstest.MapFS{"removed": text("1"), "replaced": text("2"), "moved": text("3")})
	p := newProxy(t, mountAt(dir))
	fds := []int{p.open("removed", 0, canRead), p.open("replaced", 0, canRead), p.open("moved", 0, canRead)}
	p.expect(ok, "path_unlink_file", firstMount, "removed")
	p.expect(eNoent, "path_filestat_get", firstMount, 0, "removed", result)
	p.expect(ok, "path_rename", firstMount, "moved", firstMount, "replaced")
	equal(t, "listing", strings.Join(p.list(firstMount), " "), ". .. replaced")
	fds = append(fds, p.open("removed", oCreate|oExclusive, canRead), p.open("replaced", 0, canRead))
	for i, want := range []string{"1", "2", "3", "", "3"} {
		equal(t, "contents", p.read("fd_read", fds[i], 2, result), want)
		p.expect(ok, "fd_close", fds[i])
	}
	entries, err := os.ReadDir(dir)
	check(t, err)
	equal(t, "what is left", fmt.Sprint(entries), "[- removed - replaced]")
}

func TestAnOpenDirectoryOutlivesItsName(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"a/f": text("x"), "empty": {Mode: fs.ModeDir}})))
	a, empty := p.open("a", oDirectory, canRead), p.open("empty", oDirectory, canRead)
	p.expect(ok, "path_remove_directory", firstMount, "empty")
	equal(t, "the removed directory", strings.Join(p.list(empty), " "), ". ..")
	p.expect(ok, "path_rename", firstMount, "a", firstMount, "b")
	equal(t, "listing", strings.Join(p.list(firstMount), " "), ". .. b")
	p.expect(ok, "path_create_directory", a, "new")
	p.expect(ok, "path_filestat_get", firstMount, 0, "b/new", result)
	equal(t, "the renamed directory", strings.Join(p.list(a), " "), ". .. f new")
	if runtime.GOOS != "windows" { // For these Wine uses the path that the directory had.
		p.expect(ok, "path_rename", a, "f", a, "g")
		p.expect(ok, "path_unlink_file", a, "g")
	}
}

func TestAppending(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"f": text("old")})))
	p.expect(ok, "path_open", firstMount, 0, "f", oTruncate, canRead|canWrite, 0, fdAppend, result)
	appending, other := p.u32(result), p.open("f", 0, canWrite)
	p.expect(ok, "fd_write", other, []string{"ab"}, result)
	p.expect(ok, "fd_write", appending, []string{"c"}, result)
	p.expect(ok, "fd_tell", appending, result)
	equal(t, "position", p.u64(result), 3)
	p.expect(ok, "fd_fdstat_set_flags", appending, 0)
	p.expect(ok, "fd_seek", appending, 0, 0, result)
	p.expect(ok, "fd_write", appending, []string{"A"}, result)
	equal(t, "contents", p.read("fd_pread", appending, 8, 0, result), "Abc")
}

func TestWhatIsOpenOnlyToRead(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"f": text("x"), "d/f": text("x")})))
	for _, name := range []string{"f", "d", "."} {
		fd := p.open(name, 0, canRead)
		p.expect(ok, "fd_sync", fd)
		p.expect(ok, "fd_filestat_set_times", fd, int64(3e9+100), 0, setAccessed)
		p.expect(ok, "fd_filestat_set_times", fd, 0, int64(4e9+200), setModified)
		p.expect(ok, "path_filestat_get", firstMount, 0, name, result)
		equal(t, name+"'s times", [2]int64{p.u64(40), p.u64(48)}, [2]int64{3e9 + 100, 4e9 + 200})
	}
}

func TestInodeNumbersAgree(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"f": text("x"), "g": text("x"), "d/f": text("x")})))
	seen := map[int64]bool{0: true}
	for cookie := 2; cookie < 5; cookie++ {
		p.expect(ok, "fd_readdir", firstMount, 64, 25, cookie, result)
		name, inode, kind := string(p.memory[64+24:][:1]), p.u64(64+8), int64(p.memory[64+20])
		equal(t, name+"'s number is taken", seen[inode], false)
		seen[inode] = true
		p.expect(ok, "path_filestat_get", firstMount, 0, name, result)
		equal(t, name+" by its path", [2]int64{p.u64(8), p.u64(16)}, [2]int64{inode, kind})
		p.expect(ok, "fd_filestat_get", p.open(name, 0, canRead), result)
		equal(t, name+" by its descriptor", [2]int64{p.u64(8), p.u64(16)}, [2]int64{inode, kind})
	}
}

func TestReadOnlyMounts(t *testing.T) {
	files := fstest.MapFS{"d/f": text("contents"), "d/g": text(""), "empty": {Mode: fs.ModeDir}}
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
			d, f := p.open("d", oDirectory, canRead), p.open("d/f", 0, canRead)
			equal(t, "listing", strings.Join(p.list(d), " "), ". .. f g")
			equal(t, "the middle", p.read("fd_pread", f, 4, 3, result), "tent")
			p.expect(ok, "fd_seek", f, 1, 0, result)
			equal(t, "contents", p.read("fd_read", f, 20, result), "ontents")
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
