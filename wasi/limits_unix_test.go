//go:build linux || darwin || freebsd

package wasi_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/pithwasm/pith/wasi"
)

func TestGuestsLeaveDescriptorsForTheHostAndEachOther(t *testing.T) {
	const limit = 400
	dir := tree(t, fstest.MapFS{"f": text("x")})
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: old.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)) }()

	var guests []*proxy
	hoard := func(config wasi.Config, path string) (opened int) {
		p := newProxy(t, config)
		guests = append(guests, p)
		for ; ; opened++ {
			e, err := p.try("path_open", firstMount, 0, path, 0, canRead, 0, 0, result)
			if e != ok || err != nil {
				check(t, err)
				equal(t, "errno", e, eMfile)
				return opened
			}
		}
	}
	closeAll := func() {
		for _, p := range guests {
			check(t, p.system.Close())
		}
	}
	equal(t, "the first guest's files", hoard(mountAt(dir), "f"), limit/4)
	equal(t, "the second's directories", hoard(mountAt(dir), "."), limit/8)
	equal(t, "the third's files", hoard(wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: os.DirFS(dir)}}}, "f"), limit/16)
	guests[0].expect(eMfile, "path_open", firstMount, 0, "f", oTruncate, canWrite, 0, 0, result)
	data, err := os.ReadFile(filepath.Join(dir, "f"))
	check(t, err)
	equal(t, "the file that was not opened", string(data), "x")
	closeAll()

	p := newProxy(t, mountAt(dir))
	for range limit {
		p.expect(eNoent, "path_open", firstMount, 0, "missing", 0, canRead, 0, 0, result)
	}
	equal(t, "files once the others have closed", hoard(mountAt(dir), "f"), limit/4)
	closeAll()

	config := mountAt(dir)
	config.MaxDescriptors = 5000
	p = newProxy(t, config)
	for range limit / 2 {
		p.open("f", 0, canRead)
	}
	check(t, p.system.Close())
}

func TestAllocatingCanBeStopped(t *testing.T) {
	const size = 64 << 20
	dir := t.TempDir()
	p := newProxy(t, mountAt(dir))
	fd := p.open("f", oCreate, canWrite)
	allocated := func() int64 {
		info, err := os.Stat(filepath.Join(dir, "f"))
		check(t, err)
		return info.Size()
	}
	p.expectStopped(func() bool { return allocated() > 0 }, "fd_allocate", fd, 0, size)
	equal(t, "fd_allocate went half way", allocated() >= size/2, false)
	p.expect(eNospc, "fd_allocate", fd, 0, int64(1<<60))
}
