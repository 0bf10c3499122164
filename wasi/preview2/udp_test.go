package preview2_test

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/preview2"
)

// A udpGuest has a socket on loopback, and its streams.
type udpGuest struct {
	guest
	socket, in, out value
	address         net.Addr
}

func newUDPGuest(t *testing.T, network preview2.Network) *udpGuest {
	g := &udpGuest{guest: newGuest(t, preview2.Config{Network: network})}
	g.socket, _ = g.bind("udp", "127.0.0.1:0")
	g.address = must(net.ResolveUDPAddr("udp", addressOf(g.ok("udp-socket.local-address", g.socket))))
	g.stream(none)
	return g
}

func (g *udpGuest) stream(remote variant) {
	g.Helper()
	streams := g.ok("udp-socket.stream", g.socket, remote).(list)
	g.in, g.out = streams[0], streams[1]
	g.Cleanup(func() {
		streams[0].(io.Closer).Close()
		streams[1].(io.Closer).Close()
	})
}

// sends checks the result of sending one datagram to each address.
func (g *udpGuest) sends(want, text string, to ...variant) {
	g.Helper()
	datagrams := list{}
	for _, remote := range to {
		datagrams = append(datagrams, component.Record{"data": []byte(text), "remote-address": remote})
	}
	g.ok("outgoing-datagram-stream.check-send", g.out)
	g.gives(want, "outgoing-datagram-stream.send", g.out, datagrams)
}

func (g *udpGuest) receives(text string, from peer) {
	g.Helper()
	g.await("incoming-datagram-stream", g.in)
	datagram := g.ok("incoming-datagram-stream.receive", g.in, 10).(list)[0].(component.Record)
	if got := fmt.Sprintf("%s from %s", datagram["data"], addressOf(datagram["remote-address"])); got != text+" from "+from.String() {
		g.Errorf("received %s, want %s from %v", got, text, from)
	}
}

// A peer is a test's own socket.
type peer struct{ *net.UDPConn }

func newPeer(t *testing.T) peer {
	conn := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { conn.Close() })
	return peer{conn}
}

func (p peer) String() string                { return p.LocalAddr().String() }
func (p peer) remote() variant               { return some(endpoint(p.String())) }
func (p peer) send(text string, g *udpGuest) { must(p.WriteTo([]byte(text), g.address)) }

func (p peer) receives(t *testing.T, want string) {
	t.Helper()
	b := make([]byte, 100)
	if got := string(b[:must(p.Read(b))]); got != want {
		t.Errorf("%v has received %q, want %q", p, got, want)
	}
}

func TestUDPBindsOnlyWhereTheRulesAllow(t *testing.T) { checkBinding(t, "udp", newPeer(t).String()) }

func TestAUDPClientHearsOnlyFromWhereItMaySend(t *testing.T) {
	allowed, other := newPeer(t), newPeer(t)
	g := newUDPGuest(t, preview2.Network{Connect: []string{allowed.String()}})
	g.gives("{ok []}", "incoming-datagram-stream.receive", g.in, 1)
	g.sends("{err access-denied}", "a", other.remote())
	g.sends("{err invalid-argument}", "a", none)
	g.sends("{err datagram-too-large}", string(make([]byte, 70_000)), allowed.remote())
	g.sends("{ok 1}", "question", allowed.remote(), other.remote(), allowed.remote())
	allowed.receives(t, "question")
	other.send("noise", g)
	allowed.send("", g)
	allowed.send("answer", g)
	g.receives("", allowed)
	g.receives("answer", allowed)
	g.sends("{err access-denied}", "a", other.remote())
	g.gives("{err access-denied}", "udp-socket.stream", g.socket, other.remote())
	g.traps(nil, "check-send", "outgoing-datagram-stream.send", g.out, list{component.Record{"data": []byte{}, "remote-address": none}})
}

func TestAUDPServerAnswersOnlyThoseWhoHaveAsked(t *testing.T) {
	caller, other := newPeer(t), newPeer(t)
	g := newUDPGuest(t, preview2.Network{Listen: []string{"127.0.0.1:0"}})
	g.sends("{err access-denied}", "early", caller.remote())
	caller.send("question", g)
	g.receives("question", caller)
	g.sends("{err access-denied}", "a", other.remote())
	g.sends("{ok 1}", "answer", caller.remote())
	caller.receives(t, "answer")
}

func TestAUDPStreamCanHaveOneRemoteAddress(t *testing.T) {
	first, second := newPeer(t), newPeer(t)
	g := newUDPGuest(t, preview2.Network{Connect: []string{first.String(), second.String()}})
	earlier := g.in
	g.gives("{err invalid-state}", "udp-socket.remote-address", g.socket)
	g.stream(first.remote())
	g.gives("{err invalid-state}", "incoming-datagram-stream.receive", earlier, 1)
	g.sends("{err invalid-argument}", "a", second.remote())
	g.sends("{ok 2}", "both", none, first.remote())
	first.receives(t, "both")
	second.send("noise", g)
	first.send("answer", g)
	g.receives("answer", first)
	g.stream(none)
	g.sends("{ok 1}", "again", second.remote())
	second.receives(t, "again")
}
