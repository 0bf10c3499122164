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
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

// withoutOpenat2 makes that call fail for the rest of the test, as a container's filter does. The
// filter is on the test's thread, which ends with it.
func withoutOpenat2(t *testing.T, answer unix.Errno) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_OPENAT2, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(answer)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, e := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); e != 0 {
		t.Fatal(e)
	}
	_, err := unix.Openat2(unix.AT_FDCWD, ".", &unix.OpenHow{})
	equal(t, "openat2", err, error(answer))
}

// onEachKernel runs a test with openat2, and with each way of lacking it. qemu-user allows no filter, and
// its version decides whether there is that call, so under it the test runs once.
func onEachKernel(t *testing.T, test func(*testing.T)) {
	if testenv.Emulated() {
		test(t)
		return
	}
	t.Run("openat2", test)
	for name, answer := range map[string]unix.Errno{"missing": unix.ENOSYS, "filtered": unix.EPERM} {
		t.Run(name, func(t *testing.T) {
			withoutOpenat2(t, answer)
			test(t)
		})
	}
}

// asOwner runs f as the owner of all that is under dirs, without the privileges of root. Afterwards
// all is open to the owner again.
func asOwner(t *testing.T, f func(), dirs ...string) {
	each := func(apply func(path string, entry fs.DirEntry) error) {
		for _, dir := range dirs {
			check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				check(t, err)
				return apply(path, entry)
			}))
		}
	}
	defer each(func(path string, entry fs.DirEntry) error {
		if entry.Type() == fs.ModeSymlink {
			return nil
		}
		return os.Chmod(path, 0o700)
	})
	if os.Geteuid() == 0 {
		const nobody = 65534
		each(func(path string, _ fs.DirEntry) error { return os.Lchown(path, nobody, nobody) })
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		check(t, unix.Setfsuid(nobody))
		defer func() { check(t, unix.Setfsuid(0)) }()
	}
	f()
}

func TestConfinement(t *testing.T) {
	onEachKernel(t, func(t *testing.T) {
		testNoPathLeavesAMount(t)
		testRenamingOpensNoWayOut(t)
	})
}

func testNoPathLeavesAMount(t *testing.T) {
	top := tree(t, fstest.MapFS{
		"outside/secret": text("secret"), "outside/link": link("secret"),
		"mount/f": text("x"), "mount/d/f": text("x"), "mount/up": link("../outside"),
	})
	outside := filepath.Join(top, "outside")
	check(t, os.Symlink(outside, filepath.Join(top, "mount/absolute")))
	check(t, os.Symlink("../outside/new", filepath.Join(top, "mount/dangling")))
	before := snapshot(t, top)
	p := newProxy(t, mountAt(filepath.Join(top, "mount")))

	paths := []string{"..", "../", "d/../..", "up/.", "up/.."}
	for _, dir := range []string{"../outside", "d/../../outside", outside, "up", "absolute"} {
		paths = append(paths, dir+"/secret", dir+"/link", dir+"/new")
	}
	looksUp := func(path string, lookup int) {
		p.expect(ePerm, "path_open", firstMount, lookup, path, 0, canRead, 0, 0, result)
		creating := ePerm
		if strings.HasSuffix(path, "/") && path != "../" {
			creating = eIsdir // whatever the name is of
		}
		p.expect(creating, "path_open", firstMount, lookup, path, oCreate|oTruncate, canWrite, 0, 0, result)
		p.expect(ePerm, "path_filestat_get", firstMount, lookup, path, result)
		p.expect(ePerm, "path_filestat_set_times", firstMount, lookup, path, 0, 1, setModified)
	}
	for _, path := range paths {
		looksUp(path, 0)
		looksUp(path, follow)
		p.expect(ePerm, "path_readlink", firstMount, path, 8, 64, result)
		p.expect(ePerm, "path_create_directory", firstMount, path)
		p.expect(ePerm, "path_remove_directory", firstMount, path)
		p.expect(ePerm, "path_unlink_file", firstMount, path)
		p.expect(ePerm, "path_symlink", "f", firstMount, path)
		p.expect(ePerm, "path_rename", firstMount, path, firstMount, "taken")
		p.expect(ePerm, "path_rename", firstMount, "f", firstMount, path)
		p.expect(ePerm, "path_link", firstMount, 0, path, firstMount, "taken")
		p.expect(ePerm, "path_link", firstMount, 0, "f", firstMount, path)
	}
	for _, name := range []string{"up", "absolute", "dangling"} {
		looksUp(name, follow)
		looksUp(name+"/", 0)
		p.expect(ePerm, "path_link", firstMount, 0, name+"/", firstMount, "taken")
		p.expect(eInval, "path_link", firstMount, follow, name, firstMount, "taken")
		p.expect(eNotdir, "path_rename", firstMount, name+"/", firstMount, "taken")
		p.expect(eNotdir, "path_remove_directory", firstMount, name+"/")
		p.expect(eExist, "path_create_directory", firstMount, name+"/")
	}
	p.expect(ePerm, "path_symlink", outside, firstMount, "new")
	p.expect(ePerm, "path_open", p.open("d", oDirectory, 0), follow, "../f", 0, canRead, 0, 0, result)
	equal(t, "the files", snapshot(t, top), before)
}

func testRenamingOpensNoWayOut(t *testing.T) {
	top := tree(t, fstest.MapFS{"secret": text("outside"), "mount/secret": text("inside"), "mount/a/b/f": text("x")})
	p := newProxy(t, mountAt(filepath.Join(top, "mount")))
	b := p.open("a/b", oDirectory, canRead)
	p.expect(ok, "path_symlink", "../../secret", b, "link")
	equal(t, "the link's target", p.read("fd_read", p.open("a/b/link", 0, canRead), 9, result), "inside")

	// One level higher, the same link and the same dots lead out of the mount.
	p.expect(ok, "path_rename", firstMount, "a/b", firstMount, "b")
	p.expect(ePerm, "path_open", firstMount, follow, "b/link", 0, canRead, 0, 0, result)
	p.expect(ePerm, "path_open", b, follow, "link", oTruncate, canWrite, 0, 0, result)
	p.expect(ePerm, "path_open", b, follow, "../../secret", 0, canRead, 0, 0, result)
	p.expect(ePerm, "path_rename", b, "../../secret", b, "taken")
}

func TestAPathMayPassFortyLinks(t *testing.T) {
	files := fstest.MapFS{"d/f": text("x"), "l1": link("d")}
	for i := 2; i <= 41; i++ {
		files[fmt.Sprint("l", i)] = link(fmt.Sprint("l", i-1))
	}
	onEachKernel(t, func(t *testing.T) {
		p := newProxy(t, mountAt(tree(t, files)))
		for last, want := range map[string]errno{"l9": ok, "l40": ok, "l41": eLoop} {
			p.expect(want, "path_open", firstMount, follow, last+"/f", 0, canRead, 0, 0, result)
			p.expect(want, "path_filestat_get", firstMount, follow, last, result)
			p.expect(want, "path_filestat_set_times", firstMount, follow, last, 0, 1, setModified)
			p.expect(want, "path_create_directory", firstMount, last+"/"+last)
		}
	})
}

func TestLongPaths(t *testing.T) {
	deep := strings.Repeat("d/", 300)
	dir := tree(t, fstest.MapFS{deep + "f": text("deep"), "f": text("top")})
	onEachKernel(t, func(t *testing.T) {
		p := newProxy(t, mountAt(dir))
		for path, want := range map[string]string{
			deep + "f": "deep", deep + strings.Repeat("../", 300) + "f": "top", strings.Repeat("d/../", 800) + "f": "top",
		} {
			equal(t, "contents", p.read("fd_read", p.open(path, 0, canRead), 8, result), want)
		}
		p.expect(ePerm, "path_filestat_get", firstMount, 0, deep+strings.Repeat("../", 301), result)
	})
}

// To its owner, a directory of mode 0100 is what one of 0711 is to others, and 0300 is 0733.
func TestDirectoriesThatCannotBeListed(t *testing.T) {
	onEachKernel(t, func(t *testing.T) {
		dir := tree(t, fstest.MapFS{"pass/f": text("x"), "drop": {Mode: fs.ModeDir}, "list/f": text("x")})
		check(t, os.Chmod(filepath.Dir(dir), 0o755))
		asOwner(t, func() {
			for name, mode := range map[string]fs.FileMode{"pass": 0o100, "drop": 0o300, "list": 0o400} {
				check(t, os.Chmod(filepath.Join(dir, name), mode))
			}
			p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: dir}, {Path: "/pass", Dir: filepath.Join(dir, "pass")}}})
			equal(t, "contents", p.read("fd_read", p.open("pass/f", 0, canRead), 8, result), "x")
			p.expect(eAcces, "path_open", firstMount, 0, "pass", oDirectory, canRead, 0, 0, result)
			p.expect(eAcces, "path_create_directory", firstMount, "pass/new")
			for _, pass := range []int{firstMount + 1, p.open("pass", oDirectory, 0)} {
				p.expect(ok, "path_open", pass, 0, "f", 0, canRead, 0, 0, result)
				p.expect(ok, "fd_filestat_get", pass, result)
				p.expect(ok, "fd_filestat_set_times", pass, 0, 1, setModified)
				p.expect(eAcces, "fd_readdir", pass, 64, 1024, 0, result)
			}

			p.open("drop/new", oCreate, canWrite)
			p.expect(ok, "path_create_directory", firstMount, "drop/d")
			p.expect(ok, "path_rename", firstMount, "drop/new", firstMount, "drop/d/new")
			p.expect(ok, "path_link", firstMount, 0, "pass/f", firstMount, "drop/f")
			p.expect(ok, "path_unlink_file", firstMount, "drop/f")

			equal(t, "listing", strings.Join(p.list(p.open("list", oDirectory, canRead)), " "), ". .. f")
			p.expect(eAcces, "path_filestat_get", firstMount, 0, "list/f", result)
		}, dir)
	})
}
