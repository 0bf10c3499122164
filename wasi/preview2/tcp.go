package preview2

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// socketState is a state of WASI's diagram for TCP.
type socketState uint8

const (
	unbound socketState = iota
	binding
	bound
	startingToListen
	listening
	connecting
	connected
	closed
)

// A socket is a tcp-socket.
type socket struct {
	socketBase
	state socketState
	// users counts its handle and its streams.
	users atomic.Int64

	// binding holds its address until it listens or connects.
	binding *host.Binding
	// listens says that the guest may listen at that.
	listens  bool
	listener *host.Listener
	dialled  *future[net.Conn]
	peer     netip.AddrPort
	cancel   context.CancelFunc
	stream   *host.Stream
}

func newSocket(base socketBase) *socket { return (&socket{socketBase: base}).use() }

func (s *socket) use() *socket {
	s.users.Add(1)
	return s
}

// Close undoes one use.
func (s *socket) Close() (err error) {
	if s.users.Add(-1) != 0 {
		return nil
	}
	s.system.descriptors.Add(-1)
	switch {
	case s.state == connecting:
		s.cancel()
		s.dialled.abandon(func(conn net.Conn) { conn.Close() })
	case s.binding != nil:
		err = s.binding.Close()
	case s.listener != nil:
		err = s.listener.Close()
	case s.stream != nil:
		err = s.stream.Close()
	}
	s.state = closed
	return err
}

func (s *socket) ready(op host.Op) bool {
	switch s.state {
	case connecting:
		return s.dialled.ready(op)
	case listening:
		return s.listener.Ready(op)
	}
	return true
}

func (s *socket) fits(at netip.AddrPort) bool { return s.hasFamilyOf(at) && isUnicast(at.Addr()) }

func (s *socket) startBind(c call) (err error) {
	at := endpointOf(c.arg(2))
	switch {
	case s.state != unbound:
		return errInvalidState
	case !s.fits(at):
		return errInvalidArgument
	case !c.network.mayBind(at):
		return errAccessDenied
	}
	if s.binding, err = c.guest.Bind(at); err == nil {
		s.state, s.local, s.listens = binding, s.binding.At, c.network.mayListen(at)
	}
	return err
}

// unbind frees the socket's address for the listener or the connection that is to have it.
func (s *socket) unbind() {
	if s.binding != nil {
		_ = s.binding.Close() // If the address is still taken, what comes next says so.
	}
	s.binding = nil
}

func (s *socket) startListen(c call) (err error) {
	switch {
	case s.state != bound:
		return errInvalidState
	case !s.listens:
		return errAccessDenied
	}
	s.unbind()
	s.state = closed
	if s.listener, err = c.guest.Listen([...]string{"tcp4", "tcp6"}[s.family], s.local.String()); err == nil {
		s.state = startingToListen
	}
	return err
}

// advancing returns a method that takes a socket from one state to the next.
func advancing(from socketState, otherwise error) func(*socket, call) error {
	return func(s *socket, _ call) error {
		if s.state != from {
			return otherwise
		}
		s.state++
		return nil
	}
}

func (s *socket) startConnect(c call) error {
	to := endpointOf(c.arg(2))
	switch {
	case s.state != unbound && s.state != bound:
		return errInvalidState
	case !s.fits(to) || !isDestination(to):
		return errInvalidArgument
	case !c.network.mayConnect(to):
		return errAccessDenied
	case s.state == bound && !c.network.direct:
		return errNotSupported
	case !c.network.begin():
		return errSocketLimit
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(c.alive)
	s.unbind()
	s.state, s.peer = connecting, to
	from, hops := s.local, int(s.options[hopLimit])
	s.dialled = launch(c.System, func() (net.Conn, error) {
		defer c.network.end()
		if c.network.direct {
			return host.Dial(ctx, from, to, hops)
		}
		return c.network.Dial(ctx, "tcp", to.String())
	})
	return nil
}

func (s *socket) finishConnect(c call) error {
	switch {
	case s.state != connecting:
		return errNotInProgress
	case !s.dialled.ready(c.op):
		return errWouldBlock
	}
	s.state = closed
	s.cancel()
	if s.dialled.err != nil {
		return s.dialled.err
	}
	stream, err := c.guest.NewConnection(s.dialled.value)
	if err == nil {
		s.connect(stream, s.peer)
		s.giveStreams(c, 0)
	}
	return err
}

func (s *socket) connect(stream *host.Stream, remote netip.AddrPort) {
	s.state, s.stream, s.remote = connected, stream, remote
	s.attach(stream.Conn())
}

// giveStreams sets two fields of the result.
func (s *socket) giveStreams(c call, first int) {
	c.ok().Field(first).SetResource(&inputStream{stream{owner: s.use()}, hostReader{s.stream}})
	c.ok().Field(first + 1).SetResource(c.newOutput(hostWriter{s.stream}, s.use()))
}

func (s *socket) accept(c call) error {
	switch {
	case s.state != listening:
		return errInvalidState
	case !c.hasRoomForADescriptor():
		return errSocketLimit
	}
	stream, err := s.listener.Accept(c.op, false)
	if err != nil {
		return err
	}
	accepted := newSocket(c.newSocketBase(s.family))
	accepted.options = s.options
	accepted.connect(stream, s.endpoint(stream.Conn().RemoteAddr()))
	c.ok().Field(0).SetResource(accepted)
	accepted.giveStreams(c, 1)
	return nil
}

func (s *socket) shutdown(c call) error {
	const receive, send = 0, 1
	if s.state != connected {
		return errInvalidState
	}
	how, _ := c.arg(1).Case()
	for _, out := range c.backlog {
		if out.owner == s && how != receive {
			if err := c.await(out); err != nil {
				return err
			}
			break
		}
	}
	return s.stream.Shutdown(c.op, how != send, how != receive)
}

func (d *definer) defineTCP() {
	d.defineSocketMaker("tcp", func(base socketBase) component.Value { return newSocket(base) })
	d.in("sockets/tcp")
	d.resource("tcp-socket")
	socketMethod(d, "start-bind", "network: borrow<network>, local-address: $endpoint", "_", (*socket).startBind)
	socketMethod(d, "finish-bind", "", "_", advancing(binding, errNotInProgress))
	socketMethod(d, "start-listen", "", "_", (*socket).startListen)
	socketMethod(d, "finish-listen", "", "_", advancing(startingToListen, errNotInProgress))
	socketMethod(d, "accept", "", "tuple<tcp-socket, input-stream, output-stream>", (*socket).accept)
	socketMethod(d, "start-connect", "network: borrow<network>, remote-address: $endpoint", "_", (*socket).startConnect)
	socketMethod(d, "finish-connect", "", "tuple<input-stream, output-stream>", (*socket).finishConnect)
	socketMethod(d, "shutdown", "shutdown-type: enum { receive, send, both }", "_", (*socket).shutdown)
	socketMethod(d, "set-listen-backlog-size", "value: u64", "_", func(_ *socket, c call) error { // It is a hint, which may be ignored.
		if c.arg(1).Uint() == 0 {
			return errInvalidArgument
		}
		return nil
	})
	getter(d, "is-listening", "bool", func(s *socket) component.Value { return s.state == listening })
	method(d, "subscribe", "() -> pollable", subscribe[*socket])
	defineSocketBase[*socket](d, "hop-limit")
	d.defineKeepAlive()
}
