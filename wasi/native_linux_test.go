package wasi_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/testenv"
)

var nativeErrnos = map[error]errno{
	nil: ok, unix.EACCES: eAcces, unix.EBUSY: eBusy, unix.EEXIST: eExist, unix.EINVAL: eInval, unix.EISDIR: eIsdir,
	unix.ELOOP: eLoop, unix.ENOENT: eNoent, unix.ENOTDIR: eNotdir, unix.ENOTEMPTY: eNotempty, unix.EPERM: ePerm,
}

// twins are a guest and the test itself, which do the same things to trees that start out the same.
type twins struct {
	*proxy
	// The guest's tree is mounted, and the other is native.
	mounted, native int
}

// start is deep enough in the tree that no path leads out.
var start = strings.Repeat("up/", 12)

var relativePath = rapid.Custom(func(r *rapid.T) string {
	names := rapid.SampledFrom([]string{"d", "d", "e", "f", "new", "ld", "lf", "lnew", "loop", ".", ".."})
	return strings.Join(rapid.SliceOfN(names, 1, 3).Draw(r, "names"), "/") + rapid.SampledFrom([]string{"", "", "", "/"}).Draw(r, "end")
})

// agree makes a WASI call, and then the system call that it stands for.
func (w twins) agree(r *rapid.T, native func() error, name string, args ...any) bool {
	w.free = firstAddress
	got, err := w.try(name, args...)
	if err != nil || got == ePerm && name != "path_link" {
		r.Fatalf("%s%v: errno %d, error %v", name, args, got, err)
	}
	err = native()
	want, known := nativeErrnos[err]
	// These may have two things wrong, and POSIX does not say which to tell.
	either := want == eAcces && (got == eIsdir || got != ok && name == "path_rename") ||
		name == "path_rename" && want == eNotempty && got == eNotdir
	if !known || got != want && !either {
		r.Fatalf("%s%v: got errno %d, and natively %v", name, args, got, err)
	}
	return got == ok
}

func (w twins) step(r *rapid.T) {
	path, other := start+relativePath.Draw(r, "path"), relativePath.Draw(r, "other")
	lookup := rapid.IntRange(0, follow).Draw(r, "lookup")
	noFollow := unix.AT_SYMLINK_NOFOLLOW * (follow - lookup)
	switch rapid.SampledFrom(strings.Fields("open open stat times readlink mkdir rmdir unlink symlink rename link chmod")).Draw(r, "call") {
	case "open":
		w.openBoth(r, path, lookup)
	case "stat":
		var stat unix.Stat_t
		if w.agree(r, func() error { return unix.Fstatat(w.native, path, &stat, noFollow) }, "path_filestat_get", firstMount, lookup, path, result) {
			kind := map[uint32]int64{unix.S_IFDIR: 3, unix.S_IFREG: 4, unix.S_IFLNK: 7}[stat.Mode&unix.S_IFMT]
			if w.u64(16) != kind || (w.u64(48) == 1e9) != (stat.Mtim.Sec == 1) {
				r.Fatalf("%s has type %d and time %d, and natively %d and %v", path, w.u64(16), w.u64(48), kind, stat.Mtim)
			}
		}
	case "times":
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: 1}}
		w.agree(r, func() error { return unix.UtimesNanoAt(w.native, path, times, noFollow) },
			"path_filestat_set_times", firstMount, lookup, path, 0, int64(1e9), setModified)
	case "readlink":
		w.agree(r, func() error {
			_, err := unix.Readlinkat(w.native, path, make([]byte, 64))
			return err
		}, "path_readlink", firstMount, path, 8, 64, result)
	case "mkdir":
		w.agree(r, func() error { return unix.Mkdirat(w.native, path, 0o777) }, "path_create_directory", firstMount, path)
	case "rmdir":
		if !strings.HasSuffix(strings.TrimSuffix(path, "/"), "..") { // for which POSIX allows any error
			w.agree(r, func() error { return unix.Unlinkat(w.native, path, unix.AT_REMOVEDIR) }, "path_remove_directory", firstMount, path)
		}
	case "unlink":
		w.agree(r, func() error { return unix.Unlinkat(w.native, path, 0) }, "path_unlink_file", firstMount, path)
	case "symlink":
		w.agree(r, func() error { return unix.Symlinkat(other, w.native, path) }, "path_symlink", other, firstMount, path)
	case "rename":
		w.agree(r, func() error { return w.renameNatively(path, start+other) }, "path_rename", firstMount, path, firstMount, start+other)
	case "link":
		w.agree(r, func() error { return unix.Linkat(w.native, path, w.native, start+"new", 0) },
			"path_link", firstMount, 0, path, firstMount, start+"new")
	case "chmod":
		mode := rapid.SampledFrom([]uint32{0, 0o100, 0o300, 0o400, 0o500, 0o700}).Draw(r, "mode")
		if got, want := unix.Fchmodat(w.mounted, path, mode, 0), unix.Fchmodat(w.native, path, mode, 0); nativeErrnos[got] != nativeErrnos[want] {
			r.Fatalf("the trees differ at %s: %v and %v", path, got, want)
		}
	}
}

// renameNatively settles a case in which two errors apply, and versions of Linux differ: a file that is named as a
// directory, and is to replace one that it is in.
func (w twins) renameNatively(from, to string) error {
	err := unix.Renameat(w.native, from, w.native, to)
	var stat unix.Stat_t
	if errors.Is(err, unix.ENOTEMPTY) && (strings.HasSuffix(from, "/") || strings.HasSuffix(to, "/")) &&
		unix.Fstatat(w.native, strings.TrimRight(from, "/"), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return unix.ENOTDIR
	}
	return err
}

func (w twins) openBoth(r *rapid.T, path string, lookup int) {
	type pair struct{ WASI, Native int }
	access := rapid.SampledFrom([]pair{{canRead, unix.O_RDONLY}, {canWrite, unix.O_WRONLY}, {canRead | canWrite, unix.O_RDWR}}).Draw(r, "access")
	flags := rapid.SampledFrom([]pair{
		{}, {oDirectory, unix.O_DIRECTORY}, {oCreate, unix.O_CREAT}, {oCreate | oExclusive, unix.O_CREAT | unix.O_EXCL}, {oTruncate, unix.O_TRUNC},
	}).Draw(r, "flags")
	if w.agree(r, func() error {
		fd, err := unix.Openat(w.native, path, access.Native|flags.Native|unix.O_NOFOLLOW*(follow-lookup), 0o666)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	}, "path_open", firstMount, lookup, path, flags.WASI, access.WASI, 0, 0, result) {
		w.expect(ok, "fd_close", w.u32(result))
	}
}

func TestPathsMeanWhatTheyDoNatively(t *testing.T) {
	testenv.Slow(t)
	files := fstest.MapFS{}
	for name, file := range (fstest.MapFS{
		"f": text("x"), "d/f": text("x"), "d/e/f": text("x"), "d/ld": link("../d/e/"), "d/lf": link("../lf"),
		"ld": link("d"), "lf": link("d/f"), "lnew": link("new"), "loop": link("loop"),
	}) {
		files[start+name] = file
	}
	compare := func(t *testing.T) {
		rapid.Check(t, func(r *rapid.T) {
			mounted, native := tree(t, files), tree(t, files)
			open := func(dir string) *os.File {
				f, err := os.Open(dir)
				check(t, err)
				return f
			}
			a, b := open(mounted), open(native)
			defer a.Close()
			defer b.Close()
			w := twins{newProxy(t, mountAt(mounted)), int(a.Fd()), int(b.Fd())}
			defer w.system.Close()
			defer w.inst.Close()
			asOwner(t, func() {
				for range 50 {
					w.step(r)
				}
			}, mounted, native)
		})
	}
	t.Run("openat2", compare)
	t.Run("missing", func(t *testing.T) {
		withoutOpenat2(t, unix.ENOSYS)
		compare(t)
	})
}
