package preview2

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Network says what a guest may do on the network. The zero value allows nothing.
//
// A rule is HOST:PORT, where PORT is a number or *, and HOST is one of these:
//
//	192.0.2.7, [2001:db8::7]       that address
//	10.0.0.0/8, [2001:db8::/32]    those addresses
//	example.com                    that name, and whatever addresses it has
//	*.example.com                  the names below that one, and their public addresses
//	*                              every name, and every public address
//
// An address is public unless it is loopback, private, link-local or otherwise special. So a name that the guest
// chooses cannot lead it into the host's own network, unless a rule has the address too.
type Network struct {
	_ [0]func() // so that fields of any type can be added

	// Connect has the rules for TCP connections, UDP datagrams and HTTP requests. Only a name that one of them has is looked up.
	Connect []string
	// Listen has those for where the guest may listen, each with addresses or * for any. A UDP socket
	// there receives from anyone, and can answer.
	Listen []string

	// Dial, if set, makes each connection that the rules allow. It gets an IP address and a port.
	// So that nothing gets round it, the guest then has no UDP, and cannot connect a socket that it has bound.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// LookUp, if set, takes the place of the system's resolver.
	LookUp func(ctx context.Context, name string) ([]netip.Addr, error)
	// Transport, if set, gets every HTTP request in place of Connect, Dial and LookUp, and decides for itself.
	// Pith follows no redirect: the guest gets it, and its next request is checked as any other.
	Transport http.RoundTripper
}

// A rule has addresses or a name, and any port if port is negative.
type rule struct {
	addresses netip.Prefix
	name      string
	port      int
}

func parseRule(text string) (r rule, err error) {
	host, port, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil && port != "*" {
		return r, fmt.Errorf("the rule %q is not of the form HOST:PORT, where PORT is a number or *", text)
	}
	r.port = int(number)
	if port == "*" {
		r.port = -1
	}
	if a, err := netip.ParseAddr(host); err == nil && a.Zone() == "" {
		r.addresses = netip.PrefixFrom(a.Unmap(), a.Unmap().BitLen())
	} else if r.addresses, err = netip.ParsePrefix(host); err != nil {
		r.name = normalName(host)
		if host != "*" && !isName(strings.TrimPrefix(r.name, "*.")) {
			return r, fmt.Errorf("the rule %q has neither an address, a range of them, nor a name", text)
		}
	}
	return r, nil
}

func normalName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// isName reports whether a normal name is one that can be looked up. The last label is no number, since some
// resolvers take 2130706433 or 0x7f.1 for an address.
func isName(name string) bool {
	const maxName, maxLabel = 253, 63
	labels := strings.Split(name, ".")
	isBad := func(label string) bool {
		return label == "" || len(label) > maxLabel || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	}
	last := labels[len(labels)-1]
	return len(name) <= maxName && !slices.ContainsFunc(labels, isBad) && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

func (r rule) hasPort(port uint16) bool { return r.port < 0 || r.port == int(port) }

func (r rule) hasName(name string) bool {
	suffix, isWild := strings.CutPrefix(r.name, "*")
	return r.name == name || isWild && strings.HasSuffix(name, suffix)
}

// allows reports whether the rule lets a guest reach an address, which is that of a name unless the name is empty.
func (r rule) allows(name string, to netip.AddrPort) bool {
	switch {
	case !r.hasPort(to.Port()):
		return false
	case r.name == "":
		return r.addresses.Contains(to.Addr())
	}
	return r.name == name || r.hasName(name) && isPublic(to.Addr())
}

// special has the ranges of IANA's special-purpose registries that package netip does not know, and those that
// stand for IPv4 addresses.
var special = sync.OnceValue(func() (list []netip.Prefix) {
	for text := range strings.FieldsSeq(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
		::/96 64:ff9b::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10`) {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
})

func isPublic(a netip.Addr) bool {
	return a.IsGlobalUnicast() && !a.IsPrivate() && !slices.ContainsFunc(special(), func(p netip.Prefix) bool { return p.Contains(a) })
}

// A policy is a Network that has been parsed. The instances of a Handler share one, and so its connections.
type policy struct {
	Network
	connect, listen []rule
	// direct says that the host has no dialer of its own.
	direct, shared bool

	once sync.Once
	own  *http.Transport
}

func (n Network) policy() (*policy, error) {
	p := &policy{Network: n, direct: n.Dial == nil}
	for i, text := range slices.Concat(n.Connect, n.Listen) {
		switch r, err := parseRule(text); {
		case err != nil:
			return nil, err
		case i < len(n.Connect):
			p.connect = append(p.connect, r)
		case r.name != "" && r.name != "*":
			return nil, fmt.Errorf("the rule %q is for listening, and so needs an address", text)
		default:
			p.listen = append(p.listen, r)
		}
	}
	if p.direct {
		p.Dial = new(net.Dialer).DialContext
	}
	if p.LookUp == nil {
		p.LookUp = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	return p, nil
}

var errDenied = errors.New("the host does not allow that address")

func (p *policy) mayReach(name string, to netip.AddrPort) bool {
	return !to.Addr().IsUnspecified() && slices.ContainsFunc(p.connect, func(r rule) bool { return r.allows(name, to) })
}

func (p *policy) mayLookUp(name string) bool {
	return slices.ContainsFunc(p.connect, func(r rule) bool { return r.hasName(name) })
}

func (p *policy) mayListen(at netip.AddrPort) bool {
	return slices.ContainsFunc(p.listen, func(r rule) bool { return r.hasPort(at.Port()) && (r.name == "*" || r.addresses.Contains(at.Addr())) })
}

// mayBind lets a guest that may connect somewhere take a port of the system's choice, to do that from.
func (p *policy) mayBind(at netip.AddrPort) bool {
	return p.mayListen(at) || at.Port() == 0 && len(p.connect) > 0
}

func (p *policy) lookUp(ctx context.Context, name string) (addresses []netip.Addr, err error) {
	found, err := p.LookUp(ctx, name)
	for _, a := range found {
		addresses = append(addresses, a.Unmap().WithZone(""))
	}
	return addresses, err
}

// dial connects to HOST:PORT for a request. It dials the very addresses that it has checked.
func (p *policy) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, errDenied
	}
	var name string
	literal, notLiteral := netip.ParseAddr(host)
	addresses := []netip.Addr{literal.Unmap().WithZone("")}
	if notLiteral != nil {
		if name = normalName(host); !isName(name) || !p.mayLookUp(name) {
			return nil, errDenied
		}
		if addresses, err = p.lookUp(ctx, name); err != nil {
			return nil, err
		}
	}
	err = errDenied
	for _, a := range addresses {
		if to := netip.AddrPortFrom(a, uint16(port)); p.mayReach(name, to) {
			if conn, err = p.Dial(ctx, "tcp", to.String()); err == nil {
				break
			}
		}
	}
	return conn, err
}

// transport has no proxy, which would get round the rules.
func (p *policy) transport() http.RoundTripper {
	if p.Transport != nil {
		return p.Transport
	}
	p.once.Do(func() {
		p.own = &http.Transport{
			DialContext: p.dial, ForceAttemptHTTP2: true, DisableCompression: true, MaxResponseHeaderBytes: maxFieldBytes,
			MaxIdleConns: 100, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 30 * time.Second,
		}
	})
	return p.own
}

func (p *policy) closeIdle() {
	p.transport()
	if p.own != nil {
		p.own.CloseIdleConnections()
	}
}

// network is one guest's use of a policy.
type network struct {
	*policy
	// resolved has the names by which the guest has learnt of each address.
	resolved map[netip.Addr][]string
	learnt   int
	// pending counts its requests, lookups and connections that are under way.
	pending atomic.Int64
}

const (
	maxPending = 100
	maxLearnt  = 4096
)

// begin counts something as under way, unless too much is. The guest's other goroutines only ever end things.
func (n *network) begin() bool {
	if n.pending.Load() >= maxPending {
		return false
	}
	n.pending.Add(1)
	return true
}

func (n *network) end() { n.pending.Add(-1) }

func (n *network) learn(name string, a netip.Addr) {
	if n.resolved == nil || n.learnt == maxLearnt {
		n.resolved, n.learnt = map[netip.Addr][]string{}, 0
	}
	if !slices.Contains(n.resolved[a], name) {
		n.resolved[a], n.learnt = append(n.resolved[a], name), n.learnt+1
	}
}

func (n *network) mayConnect(to netip.AddrPort) bool {
	return n.mayReach("", to) || slices.ContainsFunc(n.resolved[to.Addr()], func(name string) bool { return n.mayReach(name, to) })
}

func (n *network) close() {
	if !n.shared {
		n.closeIdle()
	}
}
