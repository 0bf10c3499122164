package preview2

import (
	"context"
	"math"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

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

// A socket is a tcp-socket. Package net cannot bind without listening, so a bound one listens already, and cannot connect.
type socket struct {
	system *System
	state  socketState
	family int
	// users counts its handle and its streams.
	users atomic.Int64

	local, remote netip.AddrPort
	listener      *host.Listener
	dialled       *future[net.Conn]
	cancel        context.CancelFunc
	stream        *host.Stream
	options       [numOptions]uint64
}

// The options of a socket.
const (
	keepAlive = iota
	keepAliveIdle
	keepAliveInterval
	keepAliveCount
	receiveBuffer
	sendBuffer
	numOptions
)

// A buffer's size is the system's until it is set, whatever the guest is told.
var defaultOptions = [numOptions]uint64{0, uint64(2 * time.Hour), uint64(75 * time.Second), 9, 64 << 10, 64 << 10}

func (s *System) newSocket(family int) *socket {
	s.descriptors.Add(1)
	return (&socket{system: s, family: family, options: defaultOptions}).use()
}

func (s *socket) use() *socket {
	s.users.Add(1)
	return s
}

// Close undoes one use.
func (s *socket) Close() (err error) {
	if s.users.Add(-1) > 0 {
		return nil
	}
	s.system.descriptors.Add(-1)
	switch {
	case s.state == connecting:
		s.cancel()
		s.dialled.abandon(func(conn net.Conn) { conn.Close() })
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

func (s *socket) fits(at netip.AddrPort) bool {
	a := at.Addr()
	return familyOf(a) == s.family && !a.Is4In6() && !a.IsMulticast() && a != netip.AddrFrom4([4]byte{255, 255, 255, 255})
}

// endpoint is zero for an address of a host's own kind of connection.
func (s *socket) endpoint(a net.Addr) netip.AddrPort {
	at, err := netip.ParseAddrPort(a.String())
	if err != nil {
		return netip.AddrPortFrom([...]netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}[s.family], 0)
	}
	return netip.AddrPortFrom(at.Addr().Unmap().WithZone(""), at.Port())
}

func (s *socket) startBind(c call) error {
	at := endpointOf(c.arg(2))
	switch {
	case s.state != unbound:
		return errInvalidState
	case !s.fits(at):
		return errInvalidArgument
	case !c.network.mayListen(at):
		return errAccessDenied
	}
	l, err := c.guest.Listen([...]string{"tcp4", "tcp6"}[s.family], at.String())
	if err == nil {
		s.state, s.listener, s.local = binding, l, s.endpoint(l.Addr())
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
	case s.state == bound:
		return errNotSupported
	case s.state != unbound:
		return errInvalidState
	case !s.fits(to) || to.Port() == 0 || to.Addr().IsUnspecified():
		return errInvalidArgument
	case !c.network.mayConnect(to):
		return errAccessDenied
	case !c.network.begin():
		return errSocketLimit
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(c.alive)
	s.state, s.remote = connecting, to
	s.dialled = launch(c.System, func() (net.Conn, error) {
		defer c.network.end()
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
		s.connect(stream)
		s.giveStreams(c, 0)
	}
	return err
}

func (s *socket) connect(stream *host.Stream) {
	s.state, s.stream, s.local = connected, stream, s.endpoint(stream.Conn().LocalAddr())
	for option, value := range s.options {
		if option == keepAlive || value != defaultOptions[option] {
			_ = s.apply(option) // The connection serves without it.
		}
	}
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
	accepted := c.newSocket(s.family)
	accepted.options, accepted.remote = s.options, s.endpoint(stream.Conn().RemoteAddr())
	accepted.connect(stream)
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

func (s *socket) apply(option int) error {
	if s.stream == nil {
		return nil
	}
	conn, ok := s.stream.Conn().(*net.TCPConn)
	switch {
	case !ok:
		return errNotSupported
	case option == receiveBuffer:
		return conn.SetReadBuffer(int(s.options[option]))
	case option == sendBuffer:
		return conn.SetWriteBuffer(int(s.options[option]))
	case s.options[keepAlive] == 0:
		return conn.SetKeepAlive(false)
	}
	return conn.SetKeepAliveConfig(net.KeepAliveConfig{
		Enable: true, Idle: time.Duration(s.options[keepAliveIdle]), Interval: time.Duration(s.options[keepAliveInterval]), Count: int(s.options[keepAliveCount]),
	})
}

// option defines the two methods of one whose values are numbers from 1 on. A larger one than most is cut down.
func (d *definer) option(name, typ string, option int, most uint64) {
	socketMethod(d, name, "", typ, func(s *socket, c call) error {
		c.ok().SetUint(s.options[option])
		return nil
	})
	socketMethod(d, "set-"+name, "value: "+typ, "_", func(s *socket, c call) error {
		if c.arg(1).Uint() == 0 {
			return errInvalidArgument
		}
		s.options[option] = min(c.arg(1).Uint(), most)
		return s.apply(option)
	})
}

func (d *definer) defineTCPOptions() {
	const longest, mostProbes, largestBuffer = math.MaxInt16 * uint64(time.Second), math.MaxInt8, 4 << 20
	socketMethod(d, "keep-alive-enabled", "", "bool", func(s *socket, c call) error {
		c.ok().SetBool(s.options[keepAlive] != 0)
		return nil
	})
	socketMethod(d, "set-keep-alive-enabled", "value: bool", "_", func(s *socket, c call) error {
		s.options[keepAlive] = 0
		if c.arg(1).Bool() {
			s.options[keepAlive] = 1
		}
		return s.apply(keepAlive)
	})
	d.option("keep-alive-idle-time", "u64", keepAliveIdle, longest)
	d.option("keep-alive-interval", "u64", keepAliveInterval, longest)
	d.option("keep-alive-count", "u32", keepAliveCount, mostProbes)
	d.option("receive-buffer-size", "u64", receiveBuffer, largestBuffer)
	d.option("send-buffer-size", "u64", sendBuffer, largestBuffer)
	unsupported := func(*socket, call) error { return errNotSupported }
	socketMethod(d, "hop-limit", "", "u8", unsupported)
	socketMethod(d, "set-hop-limit", "value: u8", "_", unsupported)
	socketMethod(d, "set-listen-backlog-size", "value: u64", "_", func(_ *socket, c call) error { // It is a hint, which may be ignored.
		if c.arg(1).Uint() == 0 {
			return errInvalidArgument
		}
		return nil
	})
}

func (d *definer) defineTCP() {
	d.in("sockets/tcp-create-socket")
	d.function("create-tcp-socket", "(address-family: $family) -> result<tcp-socket, $socket-error>", orSocketError("tcp-socket", func(c call) error {
		if !c.hasRoomForADescriptor() {
			return errSocketLimit
		}
		family, _ := c.arg(0).Case()
		c.ok().SetResource(c.newSocket(family))
		return nil
	}))
	address := func(of func(*socket) (netip.AddrPort, bool)) func(*socket, call) error {
		return func(s *socket, c call) error {
			at, ok := of(s)
			if !ok {
				return errInvalidState
			}
			setEndpoint(c.ok(), at)
			return nil
		}
	}
	d.in("sockets/tcp")
	d.resource("tcp-socket")
	socketMethod(d, "start-bind", "network: borrow<network>, local-address: $endpoint", "_", (*socket).startBind)
	socketMethod(d, "finish-bind", "", "_", advancing(binding, errNotInProgress))
	socketMethod(d, "start-listen", "", "_", advancing(bound, errInvalidState))
	socketMethod(d, "finish-listen", "", "_", advancing(startingToListen, errNotInProgress))
	socketMethod(d, "accept", "", "tuple<tcp-socket, input-stream, output-stream>", (*socket).accept)
	socketMethod(d, "start-connect", "network: borrow<network>, remote-address: $endpoint", "_", (*socket).startConnect)
	socketMethod(d, "finish-connect", "", "tuple<input-stream, output-stream>", (*socket).finishConnect)
	socketMethod(d, "shutdown", "shutdown-type: enum { receive, send, both }", "_", (*socket).shutdown)
	socketMethod(d, "local-address", "", "$endpoint", address(func(s *socket) (netip.AddrPort, bool) { return s.local, s.local.IsValid() }))
	socketMethod(d, "remote-address", "", "$endpoint", address(func(s *socket) (netip.AddrPort, bool) { return s.remote, s.state == connected }))
	getter(d, "is-listening", "bool", func(s *socket) component.Value { return s.state == listening })
	getter(d, "address-family", "$family", func(s *socket) component.Value { return [...]string{"ipv4", "ipv6"}[s.family] })
	method(d, "subscribe", "() -> pollable", subscribe[*socket])
	d.defineTCPOptions()
}
