package preview2

import (
	"errors"
	"net/netip"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

const (
	// sendPermit is how many datagrams a guest may send at once.
	sendPermit = 64
	// maxCallers is how many of the latest senders a socket can at least answer.
	maxCallers = 512
)

// A udpSocket is a udp-socket. The system's is never connected: this one sees to its remote address itself.
//
// It exchanges datagrams with the addresses that the guest may connect to. If the guest may listen where it is
// bound, it also receives from any other, and can answer that.
type udpSocket struct {
	socketBase
	binding   bool
	datagrams *host.Datagrams
	// boundTo is local, as it is while there is no remote address.
	boundTo netip.AddrPort
	listens bool
	// callers and earlierCallers have the senders that no rule names.
	callers, earlierCallers map[netip.AddrPort]bool
	// users counts its handle and its streams, and pairs how many pairs of those there have been.
	users, pairs int
}

// Close undoes one use.
func (s *udpSocket) Close() error {
	if s.users--; s.users > 0 {
		return nil
	}
	s.system.descriptors.Add(-1)
	if s.datagrams == nil {
		return nil
	}
	s.pairs++
	s.system.letGo(host.MaxDatagram)
	return s.datagrams.Close()
}

func (*udpSocket) ready(host.Op) bool { return true }

func (s *udpSocket) startBind(c call) (err error) {
	at := endpointOf(c.arg(2))
	switch {
	case s.datagrams != nil:
		return errInvalidState
	case !s.hasFamilyOf(at) || !isUnicast(at.Addr()):
		return errInvalidArgument
	case !c.network.mayBind(at):
		return errAccessDenied
	case !c.network.direct:
		return errNotSupported
	case c.hold(host.MaxDatagram) != nil:
		return errOutOfMemory
	}
	if s.datagrams, err = c.guest.OpenDatagrams(at); err != nil {
		c.letGo(host.MaxDatagram)
		return err
	}
	s.attach(s.datagrams.Conn())
	s.binding, s.boundTo, s.listens = true, s.local, c.network.mayListen(at)
	return nil
}

func (s *udpSocket) finishBind(call) error {
	if !s.binding {
		return errNotInProgress
	}
	s.binding = false
	return nil
}

func (s *udpSocket) checkDestination(to netip.AddrPort) error {
	switch {
	case !s.hasFamilyOf(to) || !isDestination(to):
		return errInvalidArgument
	case !s.callers[to] && !s.earlierCallers[to] && !s.system.network.mayConnect(to):
		return errAccessDenied
	}
	return nil
}

func (s *udpSocket) wants(from netip.AddrPort) bool {
	if s.remote.IsValid() {
		return from == s.remote
	}
	return s.listens || s.system.network.mayConnect(from)
}

func (s *udpSocket) noteCaller(from netip.AddrPort) {
	if s.callers == nil || len(s.callers) == maxCallers {
		s.callers, s.earlierCallers = map[netip.AddrPort]bool{}, s.callers
	}
	s.callers[from] = true
}

func (s *udpSocket) stream(c call) error {
	if s.datagrams == nil || s.binding {
		return errInvalidState
	}
	local, remote := s.boundTo, netip.AddrPort{}
	if given, in := c.arg(1).Case(); given == some {
		remote = endpointOf(in)
		if err := s.checkDestination(remote); err != nil {
			return err
		}
	}
	if remote.IsValid() && local.Addr().IsUnspecified() {
		source, err := host.SourceFor(c.op.Context(), remote)
		if err != nil {
			return err
		}
		local = netip.AddrPortFrom(source, local.Port())
	}
	s.local, s.remote = local, remote
	s.pairs++
	s.users++
	c.ok().Field(0).SetResource(&incomingDatagrams{datagramStream{s, s.pairs}})
	s.users++
	c.ok().Field(1).SetResource(&outgoingDatagrams{datagramStream: datagramStream{s, s.pairs}})
	return nil
}

// A datagramStream works only until its socket makes another pair.
type datagramStream struct {
	socket *udpSocket
	pair   int
}

func (s datagramStream) Close() error { return s.socket.Close() }
func (s datagramStream) stale() bool  { return s.pair != s.socket.pairs }

type incomingDatagrams struct{ datagramStream }

func (in *incomingDatagrams) ready(op host.Op) bool {
	return in.stale() || in.socket.datagrams.Ready(op, in.socket.wants)
}

// receive gives at most one datagram.
func (in *incomingDatagrams) receive(c call) error {
	s := in.socket
	if in.stale() {
		return errInvalidState
	}
	if c.arg(1).Uint() == 0 || !in.ready(c.op) {
		c.ok().SetList(0)
		return nil
	}
	data, from, err := s.datagrams.Receive()
	if err != nil {
		return err
	}
	if s.listens && !c.network.mayConnect(from) {
		s.noteCaller(from)
	}
	out := c.ok().SetList(1).At(0)
	out.Field(0).SetBytes(data)
	setEndpoint(out.Field(1), from)
	in.ready(c.op) // so that the next is read while the guest deals with this one
	return nil
}

type outgoingDatagrams struct {
	datagramStream
	// permit is how many the guest may send in its next call.
	permit int
}

func (*outgoingDatagrams) ready(host.Op) bool { return true }

func (out *outgoingDatagrams) checkSend(c call) error {
	if out.stale() {
		return errInvalidState
	}
	out.permit = sendPermit
	c.ok().SetUint(sendPermit)
	return nil
}

var errNoSendPermit = errors.New("the guest has sent more datagrams than check-send allowed")

// send tells of an error only if it has sent nothing.
func (out *outgoingDatagrams) send(c call) error {
	list, sent := c.arg(1).List(), 0
	switch {
	case out.stale():
		return errInvalidState
	case list.Len() > out.permit:
		return errNoSendPermit
	}
	out.permit = 0
	for ; sent < list.Len() && !c.op.Stopped(); sent++ {
		if err := out.socket.send(list.At(sent)); sent == 0 && err != nil && !errors.Is(err, host.ErrAgain) {
			return err
		} else if err != nil {
			break
		}
	}
	c.ok().SetUint(uint64(sent))
	return nil
}

func (s *udpSocket) send(datagram component.In) error {
	to := s.remote
	if given, in := datagram.Field(1).Case(); given == some {
		to = endpointOf(in)
	}
	if !to.IsValid() || s.remote.IsValid() && to != s.remote {
		return errInvalidArgument
	}
	if !s.remote.IsValid() {
		if err := s.checkDestination(to); err != nil {
			return err
		}
	}
	return s.datagrams.Send(lentBytes(datagram.Field(0)), to)
}

func (d *definer) defineUDP() {
	d.defineSocketMaker("udp", func(base socketBase) component.Value { return &udpSocket{socketBase: base, users: 1} })
	d.in("sockets/udp")
	d.resource("udp-socket")
	socketMethod(d, "start-bind", "network: borrow<network>, local-address: $endpoint", "_", (*udpSocket).startBind)
	socketMethod(d, "finish-bind", "", "_", (*udpSocket).finishBind)
	socketMethod(d, "stream", "remote-address: option<$endpoint>", "tuple<incoming-datagram-stream, outgoing-datagram-stream>", (*udpSocket).stream)
	method(d, "subscribe", "() -> pollable", subscribe[*udpSocket])
	defineSocketBase[*udpSocket](d, "unicast-hop-limit")

	d.resource("incoming-datagram-stream")
	socketMethod(d, "receive", "max-results: u64", "list<record { data: list<u8>, remote-address: $endpoint }>", (*incomingDatagrams).receive)
	method(d, "subscribe", "() -> pollable", subscribe[*incomingDatagrams])

	d.resource("outgoing-datagram-stream")
	socketMethod(d, "check-send", "", "u64", (*outgoingDatagrams).checkSend)
	socketMethod(d, "send", "datagrams: list<record { data: list<u8>, remote-address: option<$endpoint> }>", "u64", (*outgoingDatagrams).send)
	method(d, "subscribe", "() -> pollable", subscribe[*outgoingDatagrams])
}
