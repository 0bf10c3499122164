package wasi_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith/wasi"
)

func TestNullDeviceIsNoTerminal(t *testing.T) {
	const characterDevice, canSeek = 2, 1 << 2
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev", ReadOnly: true}}})
	fd := p.open("null", 0, canRead)
	equal(t, "read", p.read("fd_read", fd, 8, result), "")
	p.expect(ok, "fd_fdstat_get", fd, result)
	equal(t, "type and right to seek", [2]int64{p.u64(0), p.u64(8) & canSeek}, [2]int64{characterDevice, canSeek})
}

func TestNamedPipe(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	check(t, syscall.Mkfifo(path, 0o600))
	p := newProxy(t, mountAt(dir))

	written := make(chan error)
	go func() { written <- os.WriteFile(path, []byte("hello"), 0) }()
	fd := p.open("pipe", 0, canRead)
	check(t, <-written)
	equal(t, "read", p.read("fd_read", fd, 8, result), "hello")
	p.expect(ok, "fd_close", fd)

	var cancel context.CancelFunc
	p.ctx, cancel = context.WithTimeout(p.ctx, 20*time.Millisecond)
	defer cancel()
	if _, err := p.try("path_open", firstMount, 0, "pipe", 0, canRead, 0, 0, result); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("opening a pipe that has no writer: got %v", err)
	}
	writer, err := os.OpenFile(path, os.O_RDWR, 0) // lets the abandoned open finish
	check(t, err)
	check(t, writer.Close())
}

// A process's own standard input is a descriptor on which a read blocks the thread.
func TestADeadlineEndsAReadOfABlockingDescriptor(t *testing.T) {
	var ends [2]int
	check(t, syscall.Pipe2(ends[:], syscall.O_CLOEXEC))
	r, w := os.NewFile(uintptr(ends[0]), "read"), os.NewFile(uintptr(ends[1]), "write")
	defer func() { check(t, errors.Join(w.Close(), r.Close())) }()
	p := newProxy(t, wasi.Config{Stdin: r})
	var cancel context.CancelFunc
	p.ctx, cancel = context.WithTimeout(p.ctx, 20*time.Millisecond)
	defer cancel()
	if _, err := p.try("fd_read", 0, []string{"x"}, result); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
