package wasi_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/wasi"
)

const characterDevice, canSeek = 2, 1 << 2

func TestDevicesThatNeverWaitCanSeek(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev"}}})
	for name, contents := range map[string]string{"null": "", "zero": "\x00\x00\x00\x00"} {
		fd := p.open(name, 0, canRead|canWrite)
		equal(t, "read", p.read("fd_read", fd, 4, result), contents)
		equal(t, "pread", p.read("fd_pread", fd, 4, 100, result), contents)
		p.expect(ok, "fd_pwrite", fd, []string{"ab", "c"}, 100, result)
		equal(t, "written", p.u32(result), 3)
		p.expect(ok, "fd_seek", fd, 100, 0, result)
		equal(t, "position", p.u64(result), 0)
		p.expect(ok, "fd_tell", fd, result)
		p.expect(eInval, "fd_filestat_set_size", fd, 0)
		// isatty takes a device that cannot seek for a terminal.
		p.expect(ok, "fd_fdstat_get", fd, result)
		equal(t, "type and right to seek", [2]int64{p.u64(0), p.u64(8) & canSeek}, [2]int64{characterDevice, canSeek})
	}
	p.expect(ok, "fd_write", p.open("null", oCreate|oTruncate, canWrite), []string{"x"}, result)
	p.expect(eNospc, "fd_write", p.open("full", 0, canWrite), []string{"x"}, result)
	random := p.open("random", 0, canRead)
	p.expect(ok, "fd_seek", random, 0, 0, result)
	equal(t, "random bytes", len(p.read("fd_read", random, 8, result)), 8)
}

func TestATerminalCannotSeek(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev"}}})
	fd := p.open("ptmx", 0, canRead|canWrite)
	p.expect(eSpipe, "fd_seek", fd, 0, 0, result)
	p.expect(ok, "fd_fdstat_get", fd, result)
	equal(t, "type and right to seek", [2]int64{p.u64(0), p.u64(8) & canSeek}, [2]int64{characterDevice, 0})
	p.expectToWait("fd_read", fd, []string{"x"}, result)
}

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

// A process's own standard input is a descriptor on which a read blocks the thread.
func TestADeadlineEndsAReadOfABlockingDescriptor(t *testing.T) {
	var ends [2]int
	check(t, syscall.Pipe2(ends[:], syscall.O_CLOEXEC))
	r, w := os.NewFile(uintptr(ends[0]), "read"), os.NewFile(uintptr(ends[1]), "write")
	defer func() { check(t, errors.Join(w.Close(), r.Close())) }()
	p := newProxy(t, wasi.Config{Stdin: r})
	p.expectToWait("fd_read", 0, []string{"x"}, result)
}
