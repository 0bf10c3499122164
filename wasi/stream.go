package wasi

import (
	"bytes"
	"io"
	"net"
	"os"
	"strings"
	"time"
)

// stream is bytes without a position: a standard stream, a pipe, a device or a connection.
type stream struct {
	info filestat
	in   *input
	out  *output
	// owned is closed with the stream. It is nil for a standard stream.
	owned io.Closer
	// conn is set for a connection.
	conn net.Conn
}

const (
	// chunkSize is the most that passes through a buffer of ours at once.
	chunkSize = 64 << 10
	// linger is how long a closed connection goes on trying to send what was written to it.
	linger = 30 * time.Second
	// writeGrace is how long an interrupted write may take to finish. It keeps a writer that is
	// not stuck from being used after the call has returned.
	writeGrace = 10 * time.Millisecond
)

func (s *stream) stat() (filestat, error) { return s.info, nil }

func (s *stream) close() error {
	switch {
	case s.owned == nil:
		return nil
	case s.conn != nil && s.out.task.busy():
		err := s.conn.SetWriteDeadline(time.Now().Add(linger))
		s.out.task.afterwards(func() { _ = s.conn.Close() }) // nobody is left to tell
		return err
	}
	return s.owned.Close()
}

// write writes all of list, except that a non-blocking connection takes only what it has room for.
// A non-blocking standard stream still waits, so that stdout and stderr stay in order.
func (s *stream) write(c call, list buffers, blocking bool) (int, error) {
	if s.conn != nil && !blocking {
		return s.out.writeBehind(c, list)
	}
	return s.out.write(c, list)
}

// neverWaits reports whether a reader or writer is known to return promptly.
func neverWaits[T any](stream T) bool {
	switch s := any(stream).(type) {
	case *bytes.Buffer, *bytes.Reader, *strings.Reader, *strings.Builder:
		return true
	case *os.File:
		info, err := s.Stat()
		return err == nil && info.Mode().IsRegular()
	}
	return any(stream) == io.Discard
}

// input is the reading half of a stream.
type input struct {
	reader io.Reader
	prompt bool
	task   *task
	// The task reads into buffer, and leaves unread and err for the guest to take.
	buffer, unread []byte
	err            error
}

func newInput(r io.Reader) *input {
	in := &input{reader: r, prompt: neverWaits(r)}
	in.task = newTask(in.fill)
	return in
}

func (in *input) fill() {
	var n int
	n, in.err = io.ReadAtLeast(in.reader, in.buffer, 1)
	in.unread = in.buffer[:n]
}

// idle reports whether nothing has been read ahead or is being read.
func (in *input) idle() bool {
	return !in.task.busy() && len(in.unread) == 0 && in.err == nil
}

// ready reports whether a read would return at once. If not, it sees to it that one of up to size
// bytes is under way.
func (in *input) ready(c call, size int) bool {
	if in.idle() {
		if size = min(size, chunkSize); cap(in.buffer) < size {
			in.buffer = make([]byte, size)
		}
		in.buffer = in.buffer[:size]
		if in.prompt {
			in.fill()
		} else {
			in.task.start(c.waiter)
		}
	}
	return !in.task.busy()
}

// readMode is how to read from a stream.
type readMode struct{ blocking, peek bool }

// read returns some bytes, or none at the end of the stream.
func (in *input) read(c call, list buffers, how readMode) (int, error) {
	if len(list) == 0 {
		return 0, nil
	}
	mayWaitHere := in.prompt || how.blocking && c.ctx.Done() == nil
	if mayWaitHere && !how.peek && (len(list) == 1 || len(list[0]) >= chunkSize) && in.idle() {
		n, err := io.ReadAtLeast(in.reader, list[0], 1)
		return n, ignoreEOF(err)
	}
	if !in.ready(c, list.size()) {
		if !how.blocking {
			return 0, errAgain
		}
		if !c.await(in.task) {
			return 0, errIntr
		}
	}
	n, err := list.scatter(in.unread), in.err
	if !how.peek {
		in.unread, in.err = in.unread[n:], nil
	}
	return n, ignoreEOF(err)
}

// output is the writing half of a stream.
type output struct {
	writer io.Writer
	prompt bool
	task   *task
	// The task writes buffer, and leaves written and err.
	buffer  []byte
	written int
	err     error
}

func newOutput(w io.Writer) *output {
	out := &output{writer: w, prompt: neverWaits(w)}
	out.task = newTask(func() { out.written, out.err = w.Write(out.buffer) })
	return out
}

// flush waits for a write that is under way, and returns its error once.
func (out *output) flush(c call) error {
	if !c.await(out.task) {
		c.waiter.awaitBriefly(out.task, writeGrace)
		return errIntr
	}
	err := out.err
	out.err = nil
	return err
}

func (out *output) write(c call, list buffers) (int, error) {
	if err := out.flush(c); err != nil {
		return 0, err
	}
	if out.prompt || c.ctx.Done() == nil {
		return c.writeTo(out.writer, list)
	}
	total := 0
	for len(list) > 0 {
		out.buffer = list.gather(out.buffer[:0], chunkSize)
		out.task.start(c.waiter)
		err := out.flush(c)
		if !out.task.busy() {
			total += out.written
		}
		if err != nil {
			return total, err
		}
		list = list.skip(len(out.buffer))
	}
	return total, nil
}

// writeBehind takes some bytes and returns at once. If writing them fails, the next write says so.
func (out *output) writeBehind(c call, list buffers) (int, error) {
	if out.task.busy() {
		return 0, errAgain
	}
	if err := out.flush(c); err != nil || len(list) == 0 {
		return 0, err
	}
	out.buffer = list.gather(out.buffer[:0], chunkSize)
	out.task.start(c.waiter)
	return len(out.buffer), nil
}

// writeTo writes list to w on this goroutine. C's stdio passes two small buffers at a time, so
// those are joined: that halves the system calls and keeps a line in one piece.
func (c call) writeTo(w io.Writer, list buffers) (int, error) {
	if len(list) > 1 && list.size() <= chunkSize {
		c.joined = list.gather(c.joined[:0], chunkSize)
		return w.Write(c.joined)
	}
	total := 0
	for _, b := range list {
		n, err := w.Write(b)
		total += n
		if err != nil {
			return total, err
		}
	}
	return total, nil
}
