//go:build linux || darwin || freebsd || windows

package host

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"syscall"
)

// A Binding keeps an address for a TCP socket that has yet to listen or connect, which package net cannot.
// It must be closed just before either.
type Binding struct {
	// At has the port that the system has chosen, if none was asked for.
	At     netip.AddrPort
	socket socketHandle
	permit permit
}

// Bind takes an address, at which nobody can connect.
func (g *Guest) Bind(at netip.AddrPort) (*Binding, error) {
	permit, err := g.permit()
	if err != nil {
		return nil, err
	}
	socket, err := openSocket(at.Addr())
	if err != nil {
		permit.release()
		return nil, err
	}
	b := &Binding{at, socket, permit}
	if err := b.bind(); err != nil {
		return nil, cmp.Or(err, b.Close())
	}
	return b, nil
}

func openSocket(a netip.Addr) (socketHandle, error) {
	family := syscall.AF_INET
	if a.Is6() {
		family = syscall.AF_INET6
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(socket)
	}
	return socket, err
}

func (b *Binding) bind() error {
	a, port, err := b.At.Addr(), int(b.At.Port()), reuseAddress(b.socket)
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Addr: a.As16(), Port: port}
	if a.Is4() {
		address = &syscall.SockaddrInet4{Addr: a.As4(), Port: port}
	} else if err == nil {
		err = syscall.SetsockoptInt(b.socket, syscall.IPPROTO_IPV6, syscall.IPV6_V6ONLY, 1)
	}
	if err := cmp.Or(err, syscall.Bind(b.socket, address)); err != nil {
		return err
	}
	address, err = syscall.Getsockname(b.socket)
	switch given := address.(type) {
	case *syscall.SockaddrInet4:
		port = given.Port
	case *syscall.SockaddrInet6:
		port = given.Port
	}
	b.At = netip.AddrPortFrom(a, uint16(port))
	return err
}

// Close gives the address up.
func (b *Binding) Close() error {
	defer b.permit.release()
	return closeSocket(b.socket)
}

// Dial makes a TCP connection. The system chooses where from, and the hop limit, if those are zero.
func Dial(ctx context.Context, from, to netip.AddrPort, hops int) (net.Conn, error) {
	d := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		controlErr := raw.Control(func(fd uintptr) {
			if from.IsValid() {
				err = reuseAddress(socketHandle(fd))
			}
			if hops != 0 && err == nil {
				err = setHopLimit(socketHandle(fd), to.Addr(), hops)
			}
		})
		return cmp.Or(controlErr, err)
	}}
	if from.IsValid() {
		d.LocalAddr = net.TCPAddrFromAddrPort(from)
	}
	return d.DialContext(ctx, "tcp", to.String())
}

// SetHopLimit sets that of a socket whose address is local.
func SetHopLimit(c syscall.Conn, local netip.Addr, hops int) error {
	return withHandle(c, func(h handle) error { return setHopLimit(socketHandle(h), local, hops) })
}

func setHopLimit(socket socketHandle, like netip.Addr, hops int) error {
	if like.Is4() {
		return syscall.SetsockoptInt(socket, syscall.IPPROTO_IP, syscall.IP_TTL, hops)
	}
	return syscall.SetsockoptInt(socket, syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS, hops)
}
