package host

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"
)

// MaxDatagram is more bytes than any datagram has.
const MaxDatagram = 1 << 16

// Datagrams is a UDP socket. It reads one datagram ahead, and leaves the rest with the system.
type Datagrams struct {
	conn   *net.UDPConn
	permit permit
	task   *task
	// The task leaves these for Receive to take.
	arrived bool
	data    []byte
	from    netip.AddrPort
	err     error
}

// OpenDatagrams binds a socket for the guest.
func (g *Guest) OpenDatagrams(at netip.AddrPort) (*Datagrams, error) {
	permit, err := g.permit()
	if err != nil {
		return nil, err
	}
	network := "udp4"
	if at.Addr().Is6() {
		network = "udp6"
	}
	conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(at))
	if err != nil {
		permit.release()
		return nil, err
	}
	d, buffer := &Datagrams{conn: conn, permit: permit}, make([]byte, MaxDatagram)
	d.task = newTask(func() {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		d.arrived, d.data, d.from, d.err = true, buffer[:max(n, 0)], from, err
	})
	return d, nil
}

// Conn returns the socket. It is for addresses and options.
func (d *Datagrams) Conn() *net.UDPConn { return d.conn }

// Close closes the socket.
func (d *Datagrams) Close() error {
	defer d.permit.release()
	return d.conn.Close()
}

// Ready reports whether Receive has an error to give, or a datagram from an address that is wanted. It discards
// any other, and then sees to it that the next is awaited.
func (d *Datagrams) Ready(op Op, wanted func(netip.AddrPort) bool) bool {
	if d.task.busy() {
		return false
	}
	if d.arrived && (d.err != nil || wanted(d.sender())) {
		return true
	}
	d.arrived = false
	d.task.start(op.guest)
	return false
}

func (d *Datagrams) sender() netip.AddrPort {
	return netip.AddrPortFrom(d.from.Addr().Unmap().WithZone(""), d.from.Port())
}

// Receive takes what Ready has told of. The bytes are valid until that is called again.
func (d *Datagrams) Receive() ([]byte, netip.AddrPort, error) {
	d.arrived = false
	return d.data, d.sender(), d.err
}

// Send gives ErrAgain if the system has no room for a datagram soon.
func (d *Datagrams) Send(data []byte, to netip.AddrPort) error {
	const patience = 20 * time.Millisecond
	if err := d.conn.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := d.conn.WriteToUDPAddrPort(data, to)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ErrAgain
	}
	return err
}

// SourceFor returns the address that datagrams to another would come from. It sends nothing.
func SourceFor(ctx context.Context, to netip.AddrPort) (netip.Addr, error) {
	conn, err := new(net.Dialer).DialUDP(ctx, "udp", netip.AddrPort{}, to)
	if err != nil {
		return netip.Addr{}, err
	}
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap().WithZone(""), conn.Close()
}
