package vfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/pithwasm/pith/wasi/vfs"
)

var _ vfs.LinkFS = (*vfs.Memory)(nil)

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestMemoryIsAnFS(t *testing.T) {
	m := vfs.NewMemory(1 << 20)
	expect(t, errors.Join(
		m.Mkdir("d", 0), m.Mkdir("d/e", 0), m.WriteFile("d/f", []byte(strings.Repeat("text", 3000)), 0),
		m.Symlink("../f", "d/e/link"), m.Link("d/f", "g"),
	), nil)
	expect(t, fstest.TestFS(m, "d/f", "d/e/link", "g"), nil)

	expect(t, m.Rename("d", "d/e/d"), fs.ErrInvalid)
	expect(t, m.Remove("d"), syscall.ENOTEMPTY)
	for target, want := range map[string]error{"..": fs.ErrPermission, "/g": fs.ErrPermission, "link": syscall.ELOOP, "g/": syscall.ENOTDIR} {
		expect(t, m.Symlink(target+"/x", "link"), nil)
		_, err := m.Open("link")
		expect(t, err, want)
		expect(t, m.Remove("link"), nil)
	}
}

func TestAFileCountsUntilItIsRemovedAndClosed(t *testing.T) {
	m, most := vfs.NewMemory(64<<10), make([]byte, 60<<10)
	expect(t, m.WriteFile("a", most, 0), nil)
	f, err := m.OpenFile("a", os.O_RDWR, 0)
	expect(t, err, nil)
	_, err = f.WriteAt([]byte{1}, 1<<62)
	expect(t, err, syscall.ENOSPC)
	expect(t, m.Link("a", "b"), nil)
	for _, free := range []func() error{func() error { return m.Remove("a") }, func() error { return m.Rename("c", "b") }, f.Close} {
		expect(t, m.WriteFile("c", most, 0), syscall.ENOSPC)
		expect(t, free(), nil)
	}
	expect(t, m.WriteFile("c", most, 0), nil)
	expect(t, f.Close(), fs.ErrClosed)
}

func TestTheLimitBoundsGosHeap(t *testing.T) {
	const limit = 4 << 20
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, add := range map[string]func(m *vfs.Memory, name string) error{
		"empty files": func(m *vfs.Memory, name string) error { return m.WriteFile(name, nil, 0) },
		"small files": func(m *vfs.Memory, name string) error { return m.WriteFile(name, []byte{1}, 0) },
		"directories that were large": func(m *vfs.Memory, name string) error {
			err := m.Mkdir(name, 0)
			for i := range 20 {
				err = errors.Join(err, m.Mkdir(fmt.Sprint(name, "/", i), 0))
			}
			for i := range 19 {
				err = errors.Join(err, m.Remove(fmt.Sprint(name, "/", i)))
			}
			return err
		},
	} {
		before, m := live(), vfs.NewMemory(limit)
		var err error
		for i := 0; err == nil; i++ {
			err = add(m, fmt.Sprint(i))
		}
		expect(t, err, syscall.ENOSPC)
		if taken := live() - before; taken > limit {
			t.Errorf("%s take %d bytes", name, taken)
		}
		runtime.KeepAlive(m)
	}
}

func TestGoroutinesAppendAtOnce(t *testing.T) {
	m := vfs.NewMemory(1 << 20)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			f, err := m.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0)
			expect(t, err, nil)
			for range 200 {
				_, err := f.Write([]byte("line\n"))
				expect(t, errors.Join(err, m.Mkdir(fmt.Sprint(i), 0), m.Remove(fmt.Sprint(i))), nil)
			}
			expect(t, f.Close(), nil)
		})
	}
	group.Wait()
	if data, err := fs.ReadFile(m, "log"); string(data) != strings.Repeat("line\n", 1600) {
		t.Errorf("got %d bytes and error %v", len(data), err)
	}
}
