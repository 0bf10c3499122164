package host

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"
)

// Stream is bytes without a position: a standard stream, a pipe, a device or a connection.
type Stream struct {
	info Stat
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

// NewInput returns a stream that reads r, or nothing if r is nil. Closing it leaves r open.
func NewInput(r io.Reader) *Stream {
	if r == nil {
		r = strings.NewReader("")
	}
	f, _ := r.(*os.File)
	return &Stream{info: standardStat(f), in: newInput(r)}
}

// NewOutput returns a stream that writes to w, or nowhere if w is nil. Closing it leaves w open.
func NewOutput(w io.Writer) *Stream {
	if w == nil {
		w = io.Discard
	}
	f, _ := w.(*os.File)
	return &Stream{info: standardStat(f), out: newOutput(w)}
}

func standardStat(over *os.File) Stat {
	if over != nil && isTerminal(over) {
		return Stat{Type: characterDevice}
	}
	return Stat{Type: fs.ModeIrregular}
}

const characterDevice = fs.ModeDevice | fs.ModeCharDevice

// Type returns the Type of Stat.
func (s *Stream) Type() fs.FileMode { return s.info.Type }

// IsPlainDevice reports whether the stream is a character device other than a terminal.
func (s *Stream) IsPlainDevice() bool {
	f, ok := s.owned.(*os.File)
	return ok && s.info.Type == characterDevice && !isTerminal(f)
}

// Read returns some bytes, or none at the end of the stream.
func (s *Stream) Read(op Op, list Buffers, how ReadMode) (int, error) {
	return s.in.read(op, list, how)
}

// Readiness tells whether a read or write would return at once. If not, [Op.Wait] returns when it may.
type Readiness struct {
	Ready bool
	// Ended says that the other end has closed.
	Ended bool
	// Available is a number of bytes that can be read.
	Available uint64
}

// PollRead tells whether Read would wait.
func (s *Stream) PollRead(op Op) Readiness {
	if !s.in.ready(op, chunkSize) {
		return Readiness{}
	}
	return Readiness{Ready: true, Ended: errors.Is(s.in.err, io.EOF), Available: uint64(len(s.in.unread))}
}

// PollWrite tells whether Write would wait.
func (s *Stream) PollWrite(Op) Readiness { return Readiness{Ready: !s.out.task.busy()} }

// Stat implements Resource.
func (s *Stream) Stat() (Stat, error) { return s.info, nil }

// Close implements Resource.
func (s *Stream) Close() error {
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

// Write writes all of list, except that a non-blocking connection takes only what it has room for.
// A non-blocking standard stream still waits, so that stdout and stderr stay in order.
func (s *Stream) Write(op Op, list Buffers, blocking bool) (int, error) {
	if s.conn != nil && !blocking {
		return s.out.writeBehind(op, list)
	}
	return s.out.write(op, list)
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
func (in *input) ready(op Op, size int) bool {
	if in.idle() {
		if size = min(size, chunkSize); cap(in.buffer) < size {
			in.buffer = make([]byte, size)
		}
		in.buffer = in.buffer[:size]
		if in.prompt {
			in.fill()
		} else {
			in.task.start(op.guest)
		}
	}
	return !in.task.busy()
}

// ReadMode is how to read from a stream.
type ReadMode struct{ Blocking, Peek bool }

// read returns some bytes, or none at the end of the stream.
func (in *input) read(op Op, list Buffers, how ReadMode) (int, error) {
	if len(list) == 0 {
		return 0, nil
	}
	mayWaitHere := in.prompt || how.Blocking && op.ctx.Done() == nil
	if mayWaitHere && !how.Peek && (len(list) == 1 || len(list[0]) >= chunkSize) && in.idle() {
		n, err := io.ReadAtLeast(in.reader, list[0], 1)
		return n, ignoreEOF(err)
	}
	if !in.ready(op, list.Size()) {
		if !how.Blocking {
			return 0, ErrAgain
		}
		if !op.await(in.task) {
			return 0, ErrIntr
		}
	}
	n, err := list.scatter(in.unread), in.err
	if !how.Peek {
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
func (out *output) flush(op Op) error {
	if !op.await(out.task) {
		op.guest.awaitBriefly(out.task, writeGrace)
		return ErrIntr
	}
	err := out.err
	out.err = nil
	return err
}

func (out *output) write(op Op, list Buffers) (int, error) {
	if err := out.flush(op); err != nil {
		return 0, err
	}
	if out.prompt || op.ctx.Done() == nil {
		return op.writeTo(out.writer, list)
	}
	total := 0
	for len(list) > 0 {
		out.buffer = list.gather(out.buffer[:0], chunkSize)
		out.task.start(op.guest)
		err := out.flush(op)
		if !out.task.busy() {
			total += out.written
		}
		if err != nil {
			return total, err
		}
		list = list.Skip(len(out.buffer))
	}
	return total, nil
}

// writeBehind takes some bytes and returns at once. If writing them fails, the next write says so.
func (out *output) writeBehind(op Op, list Buffers) (int, error) {
	if out.task.busy() {
		return 0, ErrAgain
	}
	if err := out.flush(op); err != nil || len(list) == 0 {
		return 0, err
	}
	out.buffer = list.gather(out.buffer[:0], chunkSize)
	out.task.start(op.guest)
	return len(out.buffer), nil
}

// writeTo writes list to w on this goroutine. C's stdio passes two small buffers at a time, so
// those are joined: that halves the system calls and keeps a line in one piece.
func (op Op) writeTo(w io.Writer, list Buffers) (int, error) {
	if len(list) > 1 && list.Size() <= chunkSize {
		op.guest.joined = list.gather(op.guest.joined[:0], chunkSize)
		return w.Write(op.guest.joined)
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
