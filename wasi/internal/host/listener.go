package host

import (
	"io/fs"
	"net"
)

// Listener is a socket that the host has passed in.
type Listener struct {
	socket net.Listener
	task   *task
	// The task leaves one of these for Accept to take.
	conn net.Conn
	err  error
}

// NewListener takes a socket over.
func NewListener(host net.Listener) *Listener {
	l := &Listener{socket: host}
	l.task = newTask(func() { l.conn, l.err = host.Accept() })
	return l
}

// Stat implements Resource.
func (l *Listener) Stat() (Stat, error) { return Stat{Type: fs.ModeSocket}, nil }

// Close implements Resource.
func (l *Listener) Close() error {
	l.task.afterwards(func() {
		if l.conn != nil && l.err == nil {
			_ = l.conn.Close() // the guest never saw it
		}
	})
	if err := l.socket.Close(); ErrnoOf(err) != ErrBadf { // unless the host has closed it already
		return err
	}
	return nil
}

// Ready reports whether accepting would return at once. If not, it sees to it that it is under way.
func (l *Listener) Ready(op Op) bool {
	if !l.task.busy() && l.conn == nil && l.err == nil {
		l.task.start(op.guest)
	}
	return !l.task.busy()
}

// Accept returns the next connection.
func (l *Listener) Accept(op Op, blocking bool) (*Stream, error) {
	switch {
	case l.Ready(op):
	case !blocking:
		return nil, ErrAgain
	case !op.await(l.task):
		return nil, ErrIntr
	}
	conn, err := l.conn, l.err
	l.conn, l.err = nil, nil
	if err != nil {
		return nil, err
	}
	return &Stream{info: Stat{Type: fs.ModeSocket}, in: newInput(conn), out: newOutput(conn), owned: conn, conn: conn}, nil
}

// IsConnection reports whether a Listener accepted the stream.
func (s *Stream) IsConnection() bool { return s.conn != nil }

// Shutdown ends one or both directions of a connection.
func (s *Stream) Shutdown(op Op, reading, writing bool) error {
	reader, canShutRead := s.conn.(interface{ CloseRead() error })
	writer, canShutWrite := s.conn.(interface{ CloseWrite() error })
	if reading && !canShutRead || writing && !canShutWrite {
		return ErrNotsup
	}
	if reading {
		if err := reader.CloseRead(); err != nil {
			return err
		}
	}
	if writing {
		if err := s.out.flush(op); err != nil {
			return err
		}
		return writer.CloseWrite()
	}
	return nil
}
