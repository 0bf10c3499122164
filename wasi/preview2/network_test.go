package preview2_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/preview2"
)

// A mockNetwork makes no connection and asks no resolver. It notes what it is asked for.
type mockNetwork struct {
	mu    sync.Mutex
	asked []string
}

var mockNames = map[string]string{
	"public.test": "203.0.113.5", "a.public.test": "203.0.113.6", "inner.public.test": "10.1.2.3", "mapped.public.test": "::ffff:127.0.0.1", "db.test": "10.1.2.3",
}

func (m *mockNetwork) note(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asked = append(m.asked, text)
}

func (m *mockNetwork) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.asked, " ")
}

func (m *mockNetwork) config(rules string) preview2.Config {
	return preview2.Config{Network: preview2.Network{
		Connect: strings.Fields(rules),
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			m.note(address)
			return nil, errors.New("there is no network")
		},
		LookUp: func(_ context.Context, name string) ([]netip.Addr, error) {
			m.note(name)
			return []netip.Addr{netip.MustParseAddr(mockNames[name])}, nil
		},
	}}
}

func endpoint(text string) value {
	at := netip.MustParseAddrPort(text)
	b := at.Addr().As4()
	return variant{Case: "ipv4", Payload: component.Record{"port": at.Port(), "address": list{b[0], b[1], b[2], b[3]}}}
}

func addressOf(endpoint value) string {
	fields := endpoint.(variant).Payload.(component.Record)
	return fmt.Sprintf("%d.%d.%d.%d:%d", append(fields["address"].(list), fields["port"])...)
}

// bind returns a socket of a protocol, and the result of starting to bind it.
func (g guest) bind(protocol, address string) (socket value, outcome string) {
	g.Helper()
	socket = g.ok("create-"+protocol+"-socket", "ipv4")
	g.Cleanup(func() { socket.(io.Closer).Close() })
	result := g.call(protocol+"-socket.start-bind", socket, g.call("instance-network"), endpoint(address)).(variant)
	if result.Case == "err" {
		return socket, result.Payload.(string)
	}
	g.ok(protocol+"-socket.finish-bind", socket)
	return socket, "ok"
}

// connect resolves any name, and then tries to connect. It returns the first failure.
func (g guest) connect(address string) (socket, streams value, failure string) {
	g.Helper()
	name, port, _ := net.SplitHostPort(address)
	network := g.call("instance-network")
	result := g.call("resolve-addresses", network, name).(variant)
	if lookup := result.Payload; result.Case == "ok" {
		g.await("resolve-address-stream", lookup)
		result = g.call("resolve-address-stream.resolve-next-address", lookup).(variant)
	}
	if result.Case == "ok" {
		bytes := result.Payload.(variant).Payload.(variant).Payload.(list)
		created := g.ok("create-tcp-socket", "ipv4").(io.Closer)
		g.Cleanup(func() { created.Close() })
		socket = created
		result = g.call("tcp-socket.start-connect", socket, network, endpoint(fmt.Sprintf("%d.%d.%d.%d:", bytes...)+port)).(variant)
	}
	if result.Case == "ok" {
		g.await("tcp-socket", socket)
		result = g.call("tcp-socket.finish-connect", socket).(variant)
	}
	if result.Case == "ok" {
		return socket, result.Payload, ""
	}
	return nil, nil, result.Payload.(string)
}

func TestAGuestReachesOnlyWhatTheRulesAllow(t *testing.T) {
	for _, c := range []struct{ rules, address, asked string }{
		{"", "203.0.113.5:80", ""},
		{"", "public.test:80", ""},
		{"203.0.113.5:80", "203.0.113.5:80", "203.0.113.5:80"},
		{"203.0.113.5:80", "203.0.113.5:81", ""},
		{"203.0.113.0/24:*", "203.0.113.9:81", "203.0.113.9:81"},
		{"203.0.113.0/24:*", "public.test:80", ""},
		{"public.test:80", "PUBLIC.test.:80", "public.test 203.0.113.5:80"},
		{"public.test:80", "public.test:81", "public.test"},
		{"public.test:80", "a.public.test:80", ""},
		{"public.test:80", "203.0.113.5:80", ""},
		{"db.test:*", "db.test:5432", "db.test 10.1.2.3:5432"},
		{"*.public.test:80", "a.public.test:80", "a.public.test 203.0.113.6:80"},
		{"*.public.test:80", "notpublic.test:80", ""},
		{"*.public.test:80", "inner.public.test:80", "inner.public.test"},
		{"*.public.test:80 10.0.0.0/8:80", "inner.public.test:80", "inner.public.test 10.1.2.3:80"},
		{"*:*", "mapped.public.test:80", "mapped.public.test"},
		{"*:*", "203.0.113.5:80", "203.0.113.5:80"},
		{"*:*", "127.0.0.1:80", ""},
		{"*:*", "[::ffff:10.1.2.3]:80", ""},
		{"*:*", "100.64.0.1:80", ""},
		{"*:*", "2130706433:80", ""},
		{"0.0.0.0/0:*", "0.0.0.0:80", ""},
	} {
		var bySocket, byRequest mockNetwork
		_, _, failure := newGuest(t, bySocket.config(c.rules)).connect(c.address)
		outcome := newGuest(t, byRequest.config(c.rules)).fetch("GET", c.address, "/", "", none)
		if bySocket.String() != c.asked || byRequest.String() != c.asked || strings.Contains(c.asked, ":") == (outcome == "HTTP-request-denied") {
			t.Errorf("with %q, %s has asked for %q (%s) and %q (%s), want %q", c.rules, c.address, &bySocket, failure, &byRequest, outcome, c.asked)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for _, n := range []preview2.Network{
		{Connect: []string{"example.test"}}, {Connect: []string{"example.test:http"}}, {Connect: []string{":80"}}, {Connect: []string{"a*.test:80"}},
		{Connect: []string{"10.0.0.0/40:80"}}, {Listen: []string{"example.test:80"}},
	} {
		if _, err := preview2.New(preview2.Config{Network: n}); err == nil || !strings.Contains(err.Error(), "the rule") {
			t.Errorf("%v %v: %v", n.Connect, n.Listen, err)
		}
	}
}

func TestAGuestListensAndAnotherConnects(t *testing.T) {
	server := newGuest(t, preview2.Config{Network: preview2.Network{Listen: []string{"127.0.0.1:0"}}})
	listener, network := server.ok("create-tcp-socket", "ipv4"), server.call("instance-network")
	defer listener.(io.Closer).Close()
	server.gives("{err access-denied}", "tcp-socket.start-bind", listener, network, endpoint("127.0.0.2:0"))
	server.gives("{err invalid-state}", "tcp-socket.start-listen", listener)
	server.ok("tcp-socket.start-bind", listener, network, endpoint("127.0.0.1:0"))
	server.ok("tcp-socket.finish-bind", listener)
	address := addressOf(server.ok("tcp-socket.local-address", listener))
	if conn, err := net.Dial("tcp", address); err == nil {
		t.Errorf("%v is reached before it listens", conn.RemoteAddr())
	}
	server.ok("tcp-socket.start-listen", listener)
	server.ok("tcp-socket.finish-listen", listener)
	server.gives("{err would-block}", "tcp-socket.accept", listener)

	client := newGuest(t, preview2.Config{Network: preview2.Network{Connect: []string{address}}})
	socket, streams, failure := client.connect(address)
	if failure != "" {
		t.Fatal(failure)
	}
	server.await("tcp-socket", listener)
	accepted := server.ok("tcp-socket.accept", listener).(list)

	// The client writes until the connection is full, and what is then left waiting must arrive too.
	sent, chunk := 0, make([]byte, 64<<10)
	for ; client.ok("output-stream.check-write", streams.(list)[1]) != uint64(0); sent += len(chunk) {
		client.ok("output-stream.write", streams.(list)[1], chunk)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		server.write(accepted[2], fmt.Sprint(len(server.readAll(accepted[1]))))
		for _, handle := range accepted {
			handle.(io.Closer).Close()
		}
	})
	client.ok("tcp-socket.shutdown", socket, "send")
	if got := client.readAll(streams.(list)[0]); got != fmt.Sprint(sent) {
		t.Errorf("%s bytes of %d have arrived", got, sent)
	}
	serving.Wait()
}

func TestTCPBindsOnlyWhereTheRulesAllow(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	checkBinding(t, "tcp", taken.Addr().String())
}

func checkBinding(t *testing.T, protocol, inUse string) {
	for _, c := range []struct{ connect, listen, address, want string }{
		{"", "", "127.0.0.1:0", "access-denied"},
		{"127.0.0.1:9", "", "127.0.0.1:0", "ok"},
		{"127.0.0.1:*", "", inUse, "access-denied"},
		{"", "127.0.0.1:*", "0.0.0.0:0", "access-denied"},
		{"", "127.0.0.1:*", inUse, "address-in-use"},
		{"", "*:*", "224.0.0.1:0", "invalid-argument"},
	} {
		g := newGuest(t, preview2.Config{Network: preview2.Network{Connect: strings.Fields(c.connect), Listen: strings.Fields(c.listen)}})
		if _, got := g.bind(protocol, c.address); got != c.want {
			t.Errorf("%v: %s", c, got)
		}
	}
}

func TestABoundSocketConnectsFromItsAddress(t *testing.T) {
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	address := server.Addr().String()
	g := newGuest(t, preview2.Config{Network: preview2.Network{Connect: []string{address}}})
	socket, _ := g.bind("tcp", "127.0.0.1:0")
	local := addressOf(g.ok("tcp-socket.local-address", socket))
	g.gives("{err access-denied}", "tcp-socket.start-listen", socket)
	g.gives("{err invalid-argument}", "tcp-socket.set-hop-limit", socket, 0)
	g.ok("tcp-socket.set-hop-limit", socket, 7)
	g.ok("tcp-socket.start-connect", socket, g.call("instance-network"), endpoint(address))
	g.gives("{err invalid-state}", "tcp-socket.remote-address", socket)
	g.await("tcp-socket", socket)
	for _, stream := range g.ok("tcp-socket.finish-connect", socket).(list) {
		defer stream.(io.Closer).Close()
	}
	g.gives("{ok 7}", "tcp-socket.hop-limit", socket)
	g.ok("tcp-socket.set-hop-limit", socket, 9)
	conn := must(server.Accept())
	defer conn.Close()
	if from, remote := conn.RemoteAddr().String(), addressOf(g.ok("tcp-socket.remote-address", socket)); from != local || remote != address {
		t.Errorf("a socket at %s has connected from %s to %s", local, from, remote)
	}
}

func TestNothingGetsRoundAHostsDialer(t *testing.T) {
	var network mockNetwork
	g := newGuest(t, network.config("127.0.0.1:9"))
	if _, got := g.bind("udp", "127.0.0.1:0"); got != "not-supported" {
		t.Errorf("binding for UDP gives %s", got)
	}
	socket, _ := g.bind("tcp", "127.0.0.1:0")
	g.gives("{err not-supported}", "tcp-socket.start-connect", socket, g.call("instance-network"), endpoint("127.0.0.1:9"))
}
