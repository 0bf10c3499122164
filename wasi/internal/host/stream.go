package host

import (
	"io"
	"io/fs"
	"net"
	"strings"
	"syscall"
)

// A Stream is bytes that may have to be waited for: a standard stream, a pipe, a device or a
// connection.
type Stream struct {
	kind fs.FileMode
	// A standard stream has only one of these.
	in  input
	out output
	// file is set for a pipe or device, and conn for a connection. They are closed with the stream.
	file *File
	conn net.Conn
	// permit is for conn.
	permit permit
	// lastWrite is nil until WriteLast.
	lastWrite *task
	// reads and writes keep each whole, whatever other threads do.
	reads, writes exclusive
}

// input is the reading half of a stream: a *direct, a *probe or a *bufferedInput.
type input interface {
	read(Op, Buffers, ReadMode) (int, error)
	poll(Op) Readiness
}

// output is the writing half of a stream: a *direct or a *bufferedOutput.
type output interface {
	write(op Op, list Buffers, blocking bool) (int, error)
	poll(Op) Readiness
	// flush waits until all that write took has been written.
	flush(Op) error
}

// ReadMode is how to read from a stream. Only a connection can Peek.
type ReadMode struct{ Blocking, Peek bool }

// Readiness tells whether a read or write would return at once. If not, [Op.Wait] returns when it may.
type Readiness struct {
	Ready bool
	// Ended says that the other end has closed, and that nothing is left to read.
	Ended bool
	// Available is a number of bytes that can be read.
	Available uint64
}

// NewInput returns a stream that reads r, or nothing if r is nil. Closing it leaves r open.
func (g *Guest) NewInput(r io.Reader) *Stream {
	if r == nil {
		r = strings.NewReader("")
	}
	in := newBufferedInput(g, r)
	if !in.prompt {
		in.turn = newTurn(streamKey{reader: r})
	}
	f, _ := r.(syscall.Conn)
	return &Stream{kind: standardType(f), in: in}
}

// NewOutput returns a stream that writes to w, or nowhere if w is nil. Closing it leaves w open.
func (g *Guest) NewOutput(w io.Writer) *Stream {
	if w == nil {
		w = io.Discard
	}
	out := newBufferedOutput(g, w)
	if !out.prompt {
		out.turn = newTurn(streamKey{writer: w})
	}
	f, _ := w.(syscall.Conn)
	return &Stream{kind: standardType(f), out: out}
}

func standardType(over syscall.Conn) fs.FileMode {
	if over != nil && isTerminal(over) {
		return characterDevice
	}
	return fs.ModeIrregular
}

// Type returns the Type of Stat. A standard stream's is irregular, unless it is over a terminal.
func (s *Stream) Type() fs.FileMode { return s.kind }

// File returns the file of a pipe or device, or nil. It is for all but Read, Write and Close.
func (s *Stream) File() *File { return s.file }

// IsTerminal reports whether the stream is over a terminal.
func (s *Stream) IsTerminal() bool {
	return s.kind == characterDevice && (s.file == nil || isTerminal(s.file.host))
}

// Read returns some bytes, or none at the end of the stream.
func (s *Stream) Read(op Op, list Buffers, how ReadMode) (int, error) {
	if len(list) == 0 {
		return 0, nil
	}
	if err := s.reads.take(op, how.Blocking); err != nil {
		return 0, err
	}
	defer s.reads.release(op)
	return s.in.read(op, list, how)
}

// Write writes all of list, or if it may not block, what there is room for. A standard stream always
// blocks, so that stdout and stderr stay in order.
func (s *Stream) Write(op Op, list Buffers, blocking bool) (int, error) {
	writes := &s.writes
	if s.file == nil && s.conn == nil {
		writes, blocking = &op.guest.outputs, true
	}
	if err := writes.take(op, blocking); err != nil {
		return 0, err
	}
	defer writes.release(op)
	return s.out.write(op, list, blocking)
}

// PollRead tells whether Read would wait.
func (s *Stream) PollRead(op Op) Readiness { return s.in.poll(op) }

// PollWrite tells whether Write would wait.
func (s *Stream) PollWrite(op Op) Readiness { return s.out.poll(op) }

// Stat implements Resource.
func (s *Stream) Stat() (Stat, error) {
	if s.file != nil {
		return s.file.Stat()
	}
	return Stat{Type: s.kind}, nil
}

// Close implements Resource.
func (s *Stream) Close() error {
	switch {
	case s.file != nil:
		return s.file.Close()
	case s.conn != nil:
		return s.closeConnection()
	}
	s.freeBuffers()
	return nil
}

func (s *Stream) freeBuffers() {
	if in, ok := s.in.(*bufferedInput); ok {
		in.close()
	}
	if out, ok := s.out.(*bufferedOutput); ok {
		out.close()
	}
}
