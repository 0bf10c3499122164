//go:build linux || darwin || freebsd

package wasi_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith/wasi"
)

// namedPipe returns a guest with a pipe in its mount, and the host's path to that.
func namedPipe(t *testing.T) (*proxy, string) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	check(t, syscall.Mkfifo(path, 0o600))
	return newProxy(t, mountAt(dir)), path
}

func TestOpeningAPipeWaitsForItsOtherEnd(t *testing.T) {
	p, path := namedPipe(t)
	opened := make(chan *os.File)
	openLater := func(flag int) {
		time.AfterFunc(5*time.Millisecond, func() {
			f, _ := os.OpenFile(path, flag, 0)
			opened <- f
		})
	}

	openLater(os.O_WRONLY)
	fd, writer := p.open("pipe", 0, canRead), <-opened
	p.expectToWait("fd_read", fd, []string{"x"}, result)
	_, err := writer.WriteString("hello")
	check(t, errors.Join(err, writer.Close()))
	equal(t, "read", p.read("fd_read", fd, 8, result), "hello")
	expectEvents(t, p.poll(subscribe(1, onRead, fd, 0)), event{userdata: 1, kind: onRead, hangup: true})
	equal(t, "the end", p.read("fd_read", fd, 8, result), "")
	p.expect(eSpipe, "fd_seek", fd, 0, 0, result)
	p.expect(ok, "fd_filestat_set_times", fd, 0, 77, setModified)
	p.expect(ok, "fd_filestat_get", fd, result)
	equal(t, "time", p.u64(48), 77)
	p.expect(ok, "fd_close", fd)

	openLater(os.O_RDONLY)
	fd, reader := p.open("pipe", 0, canWrite), <-opened
	received := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(reader)
		received <- data
	}()
	large := strings.Repeat("0123456789", 20000)
	p.expect(ok, "fd_write", fd, []string{"<", large}, result)
	p.expect(ok, "fd_close", fd)
	equal(t, "all was received", string(<-received) == "<"+large, true)
	check(t, reader.Close())
}

func TestOpeningAPipeLosesNothingThatWasWritten(t *testing.T) {
	p, path := namedPipe(t)
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	defer writer.Close()
	fd := p.open("pipe", 0, canRead)
	for _, text := range []string{"a", "bcd"} {
		time.AfterFunc(5*time.Millisecond, func() { _, _ = writer.WriteString(text) })
		for range 2 {
			expectEvents(t, p.poll(subscribe(1, onRead, fd, 0)), event{userdata: 1, kind: onRead, available: int64(len(text))})
		}
		equal(t, "read", p.read("fd_read", fd, 4, result), text)
	}
}

// An open that went on waiting in the kernel would keep a thread, and count as that end of the pipe.
func TestAStoppedOpenLeavesNothingBehind(t *testing.T) {
	p, _ := namedPipe(t)
	p.expectToWait("path_open", firstMount, 0, "pipe", 0, canRead, 0, 0, result)
	p.expect(eNxio, "path_open", firstMount, 0, "pipe", 0, canWrite, 0, fdNonblock, result)
	p.expectToWait("path_open", firstMount, 0, "pipe", 0, canWrite, 0, 0, result)
	p.expectToWait("path_open", firstMount, 0, "pipe", 0, canRead, 0, 0, result)
}

func TestANonblockingPipe(t *testing.T) {
	p, _ := namedPipe(t)
	p.expect(ok, "path_open", firstMount, 0, "pipe", 0, canRead|canWrite, 0, fdNonblock, result)
	fd := p.u32(result)
	p.expect(eAgain, "fd_read", fd, []string{"x"}, result)
	p.expect(ok, "fd_write", fd, []string{"abc"}, result)
	expectEvents(t, p.poll(subscribe(1, onRead, fd, 0), subscribe(2, onClock, 1, 0)),
		event{userdata: 1, kind: onRead, available: 3}, event{userdata: 2})
	equal(t, "read", p.read("fd_read", fd, 8, result), "abc")

	large := p.iovecs(strings.Repeat("x", 100<<10))
	for e := ok; e != eAgain; {
		var err error
		e, err = p.try("fd_write", fd, large, 1, result)
		check(t, err)
	}
	expectEvents(t, p.poll(subscribe(1, onWrite, fd, 0), subscribe(2, onClock, 1, 0)), event{userdata: 2})
	p.expect(ok, "fd_read", fd, large, 1, result)
	expectEvents(t, p.poll(subscribe(1, onWrite, fd, 0)), event{userdata: 1, kind: onWrite})
}

// A process's own standard input is a descriptor on which a read blocks the thread.
func TestADeadlineEndsAReadOfABlockingDescriptor(t *testing.T) {
	var ends [2]int
	check(t, syscall.Pipe(ends[:]))
	r, w := os.NewFile(uintptr(ends[0]), "read"), os.NewFile(uintptr(ends[1]), "write")
	defer func() { check(t, errors.Join(w.Close(), r.Close())) }()
	p := newProxy(t, wasi.Config{Stdin: r})
	p.expectToWait("fd_read", 0, []string{"x"}, result)
}
