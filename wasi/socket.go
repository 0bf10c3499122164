package wasi

import "net"

// listener is a socket that the host has passed in.
type listener struct {
	net.Listener
	task *task
	// The task leaves one of these for sock_accept to take.
	conn net.Conn
	err  error
}

func newListener(host net.Listener) *listener {
	l := &listener{Listener: host}
	l.task = newTask(func() { l.conn, l.err = host.Accept() })
	return l
}

func (l *listener) stat() (filestat, error) { return filestat{kind: typeSocketStream}, nil }

func (l *listener) close() error {
	l.task.afterwards(func() {
		if l.conn != nil && l.err == nil {
			_ = l.conn.Close() // the guest never saw it
		}
	})
	if err := l.Close(); toErrno(err) != errBadf { // unless the host has closed it already
		return err
	}
	return nil
}

// ready reports whether accepting would return at once. If not, it sees to it that it is under way.
func (l *listener) ready(c call) bool {
	if !l.task.busy() && l.conn == nil && l.err == nil {
		l.task.start(c.waiter)
	}
	return !l.task.busy()
}

func (c call) sockAccept(p struct {
	fd     fd
	flags  fdflags
	result pointer
}) errno {
	d, l, e := lookup[*listener](&c.table, p.fd, rightAccept, errNotsock)
	result := c.memory.at(p.result, 4)
	switch {
	case e != success:
		return e
	case result == nil:
		return errFault
	case p.flags&^flagNonblock != 0:
		return errInval
	case c.table.full():
		return errMfile
	case l.ready(c):
	case !d.blocking():
		return errAgain
	case !c.await(l.task):
		return errIntr
	}
	conn, err := l.conn, l.err
	l.conn, l.err = nil, nil
	if err != nil {
		return toErrno(err)
	}
	s := &stream{
		info: filestat{kind: typeSocketStream},
		in:   newInput(conn), out: newOutput(conn), owned: conn, conn: conn,
	}
	n := c.table.add(&descriptor{
		resource: s, kind: typeSocketStream, flags: p.flags, rights: socketRights & d.inheriting,
	})
	le.PutUint32(result, uint32(n))
	return success
}

// connection returns the descriptor of an accepted socket.
func (c call) connection(n fd, need rights) (*descriptor, *stream, errno) {
	d, e := c.table.get(n, 0)
	if e != success {
		return nil, nil, e
	}
	switch r := d.resource.(type) {
	case *listener:
		return nil, nil, errNotconn
	case *stream:
		if r.conn != nil {
			return d, r, d.allows(need)
		}
	}
	return nil, nil, errNotsock
}

// riflags change how sock_recv reads.
type riflags uint32

const (
	receivePeek riflags = 1 << iota
	receiveWaitAll
)

func (c call) sockRecv(p struct {
	fd                  fd
	iovecs              pointer
	count               uint32
	flags               riflags
	result, resultFlags pointer
}) errno {
	d, s, e := c.connection(p.fd, rightRead)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	resultFlags := c.memory.at(p.resultFlags, 2)
	switch {
	case e != success:
		return e
	case resultFlags == nil:
		return errFault
	case p.flags&^(receivePeek|receiveWaitAll) != 0:
		return errInval
	}
	le.PutUint16(resultFlags, 0) // only a datagram can be cut short
	how := readMode{blocking: d.blocking(), peek: p.flags&receivePeek != 0}
	for total := 0; ; {
		n, err := s.in.read(c, list, how)
		total += n
		if err != nil || n == 0 || p.flags != receiveWaitAll {
			return transferred(result, total, err)
		}
		list = list.skip(n)
	}
}

func (c call) sockSend(p struct {
	fd           fd
	iovecs       pointer
	count, flags uint32
	result       pointer
}) errno {
	d, s, e := c.connection(p.fd, rightWrite)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	switch {
	case e != success:
		return e
	case p.flags != 0:
		return errInval
	}
	n, err := s.write(c, list, d.blocking())
	return transferred(result, n, err)
}

// sdflags name the halves of a connection.
type sdflags uint32

const (
	shutRead sdflags = 1 << iota
	shutWrite
)

func (c call) sockShutdown(p struct {
	fd  fd
	how sdflags
}) errno {
	_, s, e := c.connection(p.fd, rightShutdown)
	switch {
	case e != success:
		return e
	case p.how == 0 || p.how&^(shutRead|shutWrite) != 0:
		return errInval
	}
	reader, canShutRead := s.conn.(interface{ CloseRead() error })
	writer, canShutWrite := s.conn.(interface{ CloseWrite() error })
	if p.how&shutRead != 0 && !canShutRead || p.how&shutWrite != 0 && !canShutWrite {
		return errNotsup
	}
	if p.how&shutRead != 0 {
		if err := reader.CloseRead(); err != nil {
			return toErrno(err)
		}
	}
	if p.how&shutWrite != 0 {
		if err := s.out.flush(c); err != nil {
			return toErrno(err)
		}
		return toErrno(writer.CloseWrite())
	}
	return success
}
