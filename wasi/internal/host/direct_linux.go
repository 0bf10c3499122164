//go:build linux && !pith_posix

package host

import (
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

func (h handle) read(_ Op, list Buffers) (int, error) { return unix.Readv(int(h), list) }

func (h handle) write(_ Op, list Buffers) (int, error) { return unix.Writev(int(h), list) }

// canWait asks whether epoll took a device. It refuses one that is always ready, such as /dev/null.
func (f *File) canWait() bool {
	return f.kind == fs.ModeNamedPipe || f.kind == characterDevice && f.host.SetDeadline(time.Time{}) == nil
}

// stream makes a stream of an open pipe or device.
func (f *File) stream(op Op, needsWriter bool) (*Stream, error) {
	s := &Stream{kind: f.kind, in: watch(f.host, reading), out: watch(f.host, writing), file: f}
	if needsWriter {
		return s, awaitWriter(op, f.host, handle.hasWriter)
	}
	return s, nil
}

// hasWriter uses tee, which tells an empty pipe with a writer from one without, as read does, but
// takes nothing out.
func (h handle) hasWriter() error {
	var spare [2]int
	if err := unix.Pipe2(spare[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	defer handle(spare[0]).close()
	defer handle(spare[1]).close()
	switch n, err := unix.Tee(int(h), spare[1], 1, unix.SPLICE_F_NONBLOCK); {
	case errors.Is(err, unix.EAGAIN):
		return nil
	case err == nil && n == 0:
		return ErrAgain
	default:
		return err
	}
}
