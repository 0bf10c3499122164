package preview2

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// This file has the types of wasi:sockets, and the lookup of names.

var socketTypes = []string{
	"$socket-error", "enum { " + socketErrorNames + " }",
	"$family", "enum { ipv4, ipv6 }",
	"$v4", "tuple<u8, u8, u8, u8>",
	"$v6", "tuple<u16, u16, u16, u16, u16, u16, u16, u16>",
	"$endpoint", "variant { ipv4(record { port: u16, address: $v4 }), ipv6(record { port: u16, flow-info: u32, address: $v6, scope-id: u32 }) }",
}

const socketErrorNames = "unknown, access-denied, not-supported, invalid-argument, out-of-memory, timeout, concurrency-conflict, " +
	"not-in-progress, would-block, invalid-state, new-socket-limit, address-not-bindable, address-in-use, remote-unreachable, " +
	"connection-refused, connection-reset, connection-aborted, datagram-too-large, name-unresolvable, temporary-resolver-failure, " +
	"permanent-resolver-failure"

// A socketError is a case of error-code.
type socketError string

func (e socketError) Error() string { return string(e) }

const (
	errAccessDenied    socketError = "access-denied"
	errNotSupported    socketError = "not-supported"
	errInvalidArgument socketError = "invalid-argument"
	errOutOfMemory     socketError = "out-of-memory"
	errNotInProgress   socketError = "not-in-progress"
	errWouldBlock      socketError = "would-block"
	errInvalidState    socketError = "invalid-state"
	errSocketLimit     socketError = "new-socket-limit"
)

// socketErrnos is by the numbers of the host layer.
var socketErrnos = map[host.Errno]socketError{
	host.ErrAcces: errAccessDenied, host.ErrPerm: errAccessDenied, host.ErrAgain: errWouldBlock, host.ErrInval: errInvalidArgument,
	host.ErrMfile: errSocketLimit, host.ErrNotconn: errInvalidState, host.ErrNotsup: errNotSupported, host.ErrTimedout: "timeout",
	3: "address-in-use", 4: "address-not-bindable", 5: errNotSupported, 13: "connection-aborted", 14: "connection-refused",
	15: "connection-reset", 23: "remote-unreachable", 35: "datagram-too-large", 38: "remote-unreachable", 40: "remote-unreachable",
	42: errOutOfMemory, 48: errOutOfMemory,
}

func socketErrorOf(err error) socketError {
	if code, ok := errors.AsType[socketError](err); ok {
		return code
	}
	switch lookup, ok := errors.AsType[*net.DNSError](err); {
	case ok && lookup.IsNotFound:
		return "name-unresolvable"
	case ok && lookup.Temporary():
		return "temporary-resolver-failure"
	case ok:
		return "permanent-resolver-failure"
	case os.IsTimeout(err):
		return "timeout"
	}
	return cmp.Or(socketErrnos[host.ErrnoOf(err)], "unknown")
}

// orSocketError returns a function whose error becomes an error-code. It sets a success itself only if that has a payload.
func orSocketError(payload string, do func(call) error) func(call) error {
	return func(c call) error {
		switch err := do(c); {
		case errors.Is(err, host.ErrIntr), errors.Is(err, errNoSendPermit):
			return err
		case err != nil:
			c.failed().SetValue(string(socketErrorOf(err)))
		case payload == "_":
			c.ok()
		}
		return nil
	}
}

func socketMethod[T any](d *definer, name, params, payload string, do func(T, call) error) {
	method(d, name, "("+params+") -> result<"+payload+", $socket-error>", func(self T, c call) error {
		return orSocketError(payload, func(c call) error { return do(self, c) })(c)
	})
}

// The cases of an address and of its family.
const ipv4, ipv6 = 0, 1

func familyOf(a netip.Addr) int {
	if a.Is4() {
		return ipv4
	}
	return ipv6
}

func endpointOf(in component.In) netip.AddrPort {
	family, fields := in.Case()
	var b []byte
	for i := range 4 * (1 + family) {
		part := fields.Field(1 + family).Field(i).Uint()
		if family == ipv6 {
			b = append(b, byte(part>>8))
		}
		b = append(b, byte(part))
	}
	a, _ := netip.AddrFromSlice(b)
	return netip.AddrPortFrom(a, uint16(fields.Field(0).Uint()))
}

func setAddress(out component.Out, a netip.Addr) {
	for i, b := 0, a.AsSlice(); len(b) > 0; i++ {
		part, size := uint64(b[0]), 1+familyOf(a)
		if size == 2 {
			part = part<<8 | uint64(b[1])
		}
		out.Field(i).SetUint(part)
		b = b[size:]
	}
}

func setEndpoint(out component.Out, at netip.AddrPort) {
	family := familyOf(at.Addr())
	fields := out.SetCase(family)
	fields.Field(0).SetUint(uint64(at.Port()))
	setAddress(fields.Field(1+family), at.Addr())
	if family == ipv6 {
		fields.Field(1).SetUint(0)
		fields.Field(3).SetUint(0)
	}
}

// A lookup is a resolve-address-stream.
type lookup struct {
	*future[[]netip.Addr]
	name   string
	cancel context.CancelFunc
	next   int
}

func (c call) resolveAddresses() error {
	text := c.arg(1).Text()
	literal, notLiteral := netip.ParseAddr(strings.Trim(text, "[]"))
	l := new(lookup)
	if notLiteral != nil {
		l.name = normalName(text)
	}
	switch {
	case notLiteral != nil && !isName(l.name):
		return errInvalidArgument
	case notLiteral != nil && !c.network.mayLookUp(l.name):
		return errAccessDenied
	case !c.network.begin():
		return errOutOfMemory
	}
	var ctx context.Context
	ctx, l.cancel = context.WithCancel(c.alive)
	l.future = launch(c.System, func() ([]netip.Addr, error) {
		defer c.network.end()
		if notLiteral == nil {
			return []netip.Addr{literal.Unmap().WithZone("")}, nil
		}
		addresses, err := c.network.lookUp(ctx, l.name)
		// The guest is not to learn of an address that it may not reach on any port.
		return slices.DeleteFunc(addresses, func(a netip.Addr) bool {
			return !slices.ContainsFunc(c.network.connect, func(r rule) bool { return r.allows(l.name, netip.AddrPortFrom(a, uint16(r.port))) })
		}), err
	})
	c.ok().SetResource(l)
	return nil
}

func (l *lookup) Close() error {
	l.cancel()
	return nil
}

func (l *lookup) nextAddress(c call) error {
	switch {
	case !l.ready(c.op):
		return errWouldBlock
	case l.err != nil:
		return l.err
	case len(l.value) == 0:
		return socketError("name-unresolvable")
	case l.next == len(l.value):
		c.ok().SetCase(none)
		return nil
	}
	a := l.value[l.next]
	l.next++
	c.network.learn(l.name, a)
	setAddress(c.ok().SetCase(some).SetCase(familyOf(a)), a)
	return nil
}

func (d *definer) defineSockets() {
	d.in("sockets/network")
	d.resource("network")
	d.in("sockets/instance-network")
	d.function("instance-network", "() -> network", does(func(c call) { c.result.SetResource(c.network) }))

	d.in("sockets/ip-name-lookup")
	d.function("resolve-addresses", "(network: borrow<network>, name: string) -> result<resolve-address-stream, $socket-error>",
		orSocketError("resolve-address-stream", call.resolveAddresses))
	d.resource("resolve-address-stream")
	socketMethod(d, "resolve-next-address", "", "option<variant { ipv4($v4), ipv6($v6) }>", (*lookup).nextAddress)
	method(d, "subscribe", "() -> pollable", subscribe[*lookup])
	d.defineTCP()
	d.defineUDP()
}

// newSocketBase counts a descriptor, which closing the socket must give back.
func (s *System) newSocketBase(family int) socketBase {
	s.descriptors.Add(1)
	return socketBase{system: s, family: family}
}

// defineSocketMaker defines the interface that creates the sockets of a protocol.
func (d *definer) defineSocketMaker(protocol string, create func(socketBase) component.Value) {
	resource := protocol + "-socket"
	d.in("sockets/" + protocol + "-create-socket")
	d.function("create-"+resource, "(address-family: $family) -> result<"+resource+", $socket-error>", orSocketError(resource, func(c call) error {
		if !c.hasRoomForADescriptor() {
			return errSocketLimit
		}
		family, _ := c.arg(0).Case()
		c.ok().SetResource(create(c.newSocketBase(family)))
		return nil
	}))
}
