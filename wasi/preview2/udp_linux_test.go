package preview2_test

import (
	"encoding/binary"
	"syscall"
	"testing"

	"github.com/pithwasm/pith/wasi/preview2"
)

func TestADatagramHasTheGuestsHopLimit(t *testing.T) {
	p := newPeer(t)
	var optionErr error
	err := must(p.SyscallConn()).Control(func(fd uintptr) {
		optionErr = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_IP, syscall.IP_RECVTTL, 1)
	})
	if err != nil || optionErr != nil {
		t.Fatal(err, optionErr)
	}
	g := newUDPGuest(t, preview2.Network{Connect: []string{p.String()}})
	g.ok("udp-socket.set-unicast-hop-limit", g.socket, 5)
	g.sends("{ok 1}", "a", p.remote())
	control := make([]byte, 100)
	_, size, _, _, err := p.ReadMsgUDP(make([]byte, 1), control)
	if err != nil {
		t.Fatal(err)
	}
	if hops := binary.NativeEndian.Uint32(must(syscall.ParseSocketControlMessage(control[:size]))[0].Data); hops != 5 {
		t.Errorf("its hop limit is %d", hops)
	}
}
