package wasi_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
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

func TestOpeningWaitsForALease(t *testing.T) {
	dir := tree(t, fstest.MapFS{"f": text("x")})
	p := newProxy(t, mountAt(dir))
	holder, err := os.Open(filepath.Join(dir, "f"))
	check(t, err)
	_, err = unix.FcntlInt(holder.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	check(t, err)
	p.expect(eAgain, "path_open", firstMount, 0, "f", 0, canWrite, 0, fdNonblock, result)
	p.expectToWait("path_open", firstMount, 0, "f", 0, canWrite, 0, 0, result)
	time.AfterFunc(5*time.Millisecond, func() { holder.Close() })
	p.open("f", 0, canWrite)
}

// TestTheCodeOfMacOSAndFreeBSD runs the tests again, without the calls that only Linux has.
func TestTheCodeOfMacOSAndFreeBSD(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "test", "-vet=off", "-count=1", "-tags=pith_posix", "-skip", t.Name(), "./...")
	if testenv.Emulated() {
		cmd.Args = slices.Insert(cmd.Args, 2, "-exec", testenv.Emulator(runtime.GOARCH))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
