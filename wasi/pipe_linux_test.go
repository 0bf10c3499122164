package wasi_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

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
