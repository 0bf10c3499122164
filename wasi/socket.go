package wasi

import "github.com/pithwasm/pith/wasi/internal/host"

func (c call) sockAccept(p *struct {
	fd     fd
	flags  fdflags
	result pointer
}) errno {
	d, l, e := lookup[*host.Listener](&c.table, p.fd, rightAccept, host.ErrNotsock)
	result := c.memory.at(p.result, 4)
	switch {
	case e != success:
		return e
	case result == nil:
		return host.ErrFault
	case p.flags&^flagNonblock != 0:
		return host.ErrInval
	case c.table.full():
		return host.ErrMfile
	}
	s, err := l.Accept(c.op, d.blocking())
	if err != nil {
		return host.ErrnoOf(err)
	}
	n := c.table.add(&descriptor{
		Resource: s, kind: typeSocketStream, flags: p.flags, rights: socketRights & d.inheriting,
	})
	le.PutUint32(result, uint32(n))
	return success
}

// connection returns the descriptor of an accepted socket.
func (c call) connection(n fd, need rights) (*descriptor, *host.Stream, errno) {
	d, e := c.table.get(n, 0)
	if e != success {
		return nil, nil, e
	}
	switch r := d.Resource.(type) {
	case *host.Listener:
		return nil, nil, host.ErrNotconn
	case *host.Stream:
		if r.IsConnection() {
			return d, r, d.allows(need)
		}
	}
	return nil, nil, host.ErrNotsock
}

// riflags change how sock_recv reads.
type riflags uint32

const (
	receivePeek riflags = 1 << iota
	receiveWaitAll
)

func (c call) sockRecv(p *struct {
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
		return host.ErrFault
	case p.flags&^(receivePeek|receiveWaitAll) != 0:
		return host.ErrInval
	}
	le.PutUint16(resultFlags, 0) // only a datagram can be cut short
	how := host.ReadMode{Blocking: d.blocking(), Peek: p.flags&receivePeek != 0}
	for total := 0; ; {
		n, err := s.Read(c.op, list, how)
		total += n
		if err == nil && n > 0 && p.flags == receiveWaitAll && c.op.Stopped() {
			err = host.ErrIntr
		}
		if err != nil || n == 0 || p.flags != receiveWaitAll {
			return transferred(result, total, err)
		}
		list = list.Skip(n)
	}
}

func (c call) sockSend(p *struct {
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
		return host.ErrInval
	}
	n, err := s.Write(c.op, list, d.blocking())
	return transferred(result, n, err)
}

// sdflags name the halves of a connection.
type sdflags uint32

const (
	shutRead sdflags = 1 << iota
	shutWrite
)

func (c call) sockShutdown(p *struct {
	fd  fd
	how sdflags
}) errno {
	_, s, e := c.connection(p.fd, rightShutdown)
	switch {
	case e != success:
		return e
	case p.how == 0 || p.how&^(shutRead|shutWrite) != 0:
		return host.ErrInval
	}
	return host.ErrnoOf(s.Shutdown(c.op, p.how&shutRead != 0, p.how&shutWrite != 0))
}
