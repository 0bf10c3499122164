package preview2

import (
	"math"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

type socketOption uint8

const (
	keepAlive socketOption = iota
	keepAliveIdle
	keepAliveInterval
	keepAliveCount
	receiveBuffer
	sendBuffer
	hopLimit
	numOptions
)

// defaultOptions is what a guest is told of an option that it has not set. That is in truth the system's.
var defaultOptions = [numOptions]uint64{0, uint64(2 * time.Hour), uint64(75 * time.Second), 9, 64 << 10, 64 << 10, 64}

// A socketBase is what the sockets of TCP and UDP have in common.
type socketBase struct {
	system *System
	family int
	// local is valid once it is bound.
	local, remote netip.AddrPort
	// options has 0 for each that is not set. They are applied once there is a conn.
	options [numOptions]uint64
	conn    net.Conn
}

func (s *socketBase) base() *socketBase { return s }

// hasFamilyOf reports whether an address is of the socket's family, and not one of the other in disguise.
func (s *socketBase) hasFamilyOf(at netip.AddrPort) bool {
	return familyOf(at.Addr()) == s.family && !at.Addr().Is4In6()
}

func isUnicast(a netip.Addr) bool {
	return !a.IsMulticast() && a != netip.AddrFrom4([4]byte{255, 255, 255, 255})
}

func isDestination(at netip.AddrPort) bool { return at.Port() != 0 && !at.Addr().IsUnspecified() }

// endpoint is zero for an address of a host's own kind of connection.
func (s *socketBase) endpoint(a net.Addr) netip.AddrPort {
	at, err := netip.ParseAddrPort(a.String())
	if err != nil {
		return netip.AddrPortFrom([...]netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}[s.family], 0)
	}
	return netip.AddrPortFrom(at.Addr().Unmap().WithZone(""), at.Port())
}

// attach gives the socket its conn.
func (s *socketBase) attach(conn net.Conn) {
	s.conn, s.local = conn, s.endpoint(conn.LocalAddr())
	for option := range numOptions {
		if option == keepAlive || s.options[option] != 0 { // Go turns keep-alive on.
			_ = s.apply(option) // The socket serves without it.
		}
	}
}

func (s *socketBase) option(option socketOption) uint64 {
	if s.options[option] == 0 {
		return defaultOptions[option]
	}
	return s.options[option]
}

func (s *socketBase) apply(option socketOption) error {
	if s.conn == nil {
		return nil
	}
	conn, isSystems := s.conn.(interface {
		syscall.Conn
		SetReadBuffer(int) error
		SetWriteBuffer(int) error
	})
	tcp, isTCP := s.conn.(*net.TCPConn)
	switch value := int(s.options[option]); {
	case !isSystems:
		return errNotSupported
	case option == receiveBuffer:
		return conn.SetReadBuffer(value)
	case option == sendBuffer:
		return conn.SetWriteBuffer(value)
	case option == hopLimit:
		return host.SetHopLimit(conn, s.local.Addr(), value)
	case !isTCP:
		return errNotSupported
	case s.options[keepAlive] == 0:
		return tcp.SetKeepAlive(false)
	}
	return tcp.SetKeepAliveConfig(net.KeepAliveConfig{
		Enable: true, Idle: time.Duration(s.option(keepAliveIdle)), Interval: time.Duration(s.option(keepAliveInterval)), Count: int(s.option(keepAliveCount)),
	})
}

type anySocket interface{ base() *socketBase }

// defineOption defines the two methods of one whose values are numbers from 1 on. A larger one than most is cut down.
func defineOption[T anySocket](d *definer, name, typ string, option socketOption, most uint64) {
	socketMethod(d, name, "", typ, func(s T, c call) error {
		c.ok().SetUint(s.base().option(option))
		return nil
	})
	socketMethod(d, "set-"+name, "value: "+typ, "_", func(s T, c call) error {
		if c.arg(1).Uint() == 0 {
			return errInvalidArgument
		}
		s.base().options[option] = min(c.arg(1).Uint(), most)
		return s.base().apply(option)
	})
}

// defineSocketBase defines the methods that both kinds of socket have.
func defineSocketBase[T anySocket](d *definer, hopLimitName string) {
	const largestBuffer = 4 << 20
	defineOption[T](d, "receive-buffer-size", "u64", receiveBuffer, largestBuffer)
	defineOption[T](d, "send-buffer-size", "u64", sendBuffer, largestBuffer)
	defineOption[T](d, hopLimitName, "u8", hopLimit, math.MaxUint8)
	getter(d, "address-family", "$family", func(s T) component.Value { return [...]string{"ipv4", "ipv6"}[s.base().family] })
	give := func(c call, at netip.AddrPort) error {
		if !at.IsValid() {
			return errInvalidState
		}
		setEndpoint(c.ok(), at)
		return nil
	}
	socketMethod(d, "local-address", "", "$endpoint", func(s T, c call) error { return give(c, s.base().local) })
	socketMethod(d, "remote-address", "", "$endpoint", func(s T, c call) error { return give(c, s.base().remote) })
}

func (d *definer) defineKeepAlive() {
	const longest, mostProbes = math.MaxInt16 * uint64(time.Second), math.MaxInt8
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
	defineOption[*socket](d, "keep-alive-idle-time", "u64", keepAliveIdle, longest)
	defineOption[*socket](d, "keep-alive-interval", "u64", keepAliveInterval, longest)
	defineOption[*socket](d, "keep-alive-count", "u32", keepAliveCount, mostProbes)
}
