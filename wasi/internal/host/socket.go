package host

import (
	"errors"
	"io/fs"
	"net"
	"syscall"
	"time"
)

// Listener is a socket that the host has passed in.
type Listener struct {
	socket net.Listener
	task   *task
	// The task leaves one of these for Accept to take.
	conn net.Conn
	err  error
	// release, if set, gives back its permit.
	release func()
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
	if l.release != nil {
		defer l.release()
	}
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
	permit, err := op.guest.permit()
	if err != nil {
		return nil, err
	}
	conn, err := l.next(op, blocking)
	if err != nil {
		permit.release()
		return nil, err
	}
	return op.guest.connection(conn, permit), nil
}

// Listen opens a socket for the guest, as [net.Listen] does.
func (g *Guest) Listen(network, address string) (*Listener, error) {
	permit, err := g.permit()
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen(network, address)
	if err != nil {
		permit.release()
		return nil, err
	}
	l := NewListener(socket)
	l.release = permit.release
	return l, nil
}

// Addr returns the address that the socket has.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// NewConnection takes over one that has been made for the guest.
func (g *Guest) NewConnection(conn net.Conn) (*Stream, error) {
	permit, err := g.permit()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return g.connection(conn, permit), nil
}

// Conn returns the connection of a stream that is one. It is for addresses and options.
func (s *Stream) Conn() net.Conn { return s.conn }

func (g *Guest) connection(conn net.Conn, permit permit) *Stream {
	s := &Stream{kind: fs.ModeSocket, conn: conn, permit: permit}
	// Any other type may do more than its descriptor does, even if it embeds one of these.
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		s.in, s.out = directSocket(conn.(syscall.Conn))
	}
	if s.in == nil {
		s.in, s.out = newBufferedInput(g, conn), newBufferedOutput(g, conn)
	}
	return s
}

func (l *Listener) next(op Op, blocking bool) (net.Conn, error) {
	for !l.Ready(op) { // Another thread may get the connection first.
		if !blocking {
			return nil, ErrAgain
		}
		if !op.Wait(Forever) {
			return nil, ErrIntr
		}
	}
	conn, err := l.conn, l.err
	l.conn, l.err = nil, nil
	return conn, err
}

// Linger is how long a closed connection goes on trying to send what was written to it.
const Linger = 30 * time.Second

// closeConnection keeps the connection's permit for as long as it lingers.
func (s *Stream) closeConnection() error {
	finish := func() error {
		defer s.permit.release()
		s.freeBuffers()
		return s.conn.Close()
	}
	writing := s.lastWrite
	if out, ok := s.out.(*bufferedOutput); ok && writing == nil {
		writing = out.task
	}
	if writing == nil || !writing.running.Load() {
		return finish()
	}
	err := s.conn.SetWriteDeadline(time.Now().Add(Linger))
	writing.afterwards(func() { _ = finish() }) // nobody is left to tell
	return err
}

// WriteLast takes over the last bytes for a connection, and sends them even if that is closed meanwhile. Then
// it calls done on another goroutine, and wakes the guest.
func (s *Stream) WriteLast(g *Guest, b []byte, done func()) {
	s.lastWrite = newTask(func() {
		defer done()
		if out, ok := s.out.(*bufferedOutput); ok {
			out.task.finished.Wait()
		}
		_, _ = s.conn.Write(b) // nobody is left to tell
	})
	s.lastWrite.start(g)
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
		if s.lastWrite != nil && !op.await(s.lastWrite) {
			return ErrIntr
		}
		if err := s.out.flush(op); err != nil {
			return err
		}
		return writer.CloseWrite()
	}
	return nil
}
