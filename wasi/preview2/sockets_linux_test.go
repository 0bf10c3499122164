package preview2_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/wat/relay"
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

// C and Rust close a socket, or exit, right after their last write. A Unix socket is sure to have no room for all of this one.
func TestNoWayOfEndingLosesWhatWasWritten(t *testing.T) {
	const size = 64 << 10
	command := compileRelay(relay.Interface{Name: "test", Funcs: []relay.Func{{Name: "run", As: "wasi:cli/run@0.2.0#run", Type: relay.Parse("func() -> result")}}})
	defer command.Close()
	server := must(net.Listen("unix", filepath.Join(t.TempDir(), "s")))
	defer server.Close()
	for _, ending := range []string{"drop", "shutdown", "exit"} {
		var conn net.Conn
		system := must(preview2.New(preview2.Config{Network: preview2.Network{
			Connect: []string{"127.0.0.1:9"},
			Dial: func(context.Context, string, string) (_ net.Conn, err error) {
				conn, err = net.Dial("unix", server.Addr().String())
				return conn, err
			},
		}}))
		arrived := make(chan int64, 1)
		var imports component.Imports
		imports.Define("test#run", func(c *pith.Caller, _ list) (value, error) {
			g := guestOf(c.Context(), t, system)
			socket, streams, _ := g.connect("127.0.0.1:9")
			g.ok("tcp-socket.set-send-buffer-size", socket, 4096)
			g.ok("output-stream.check-write", streams.(list)[1])
			g.ok("output-stream.write", streams.(list)[1], make([]byte, size))
			if ending != "exit" {
				streams.(list)[1].(io.Closer).Close()
			}
			go func() {
				peer := must(server.Accept())
				defer peer.Close()
				arrived <- must(io.Copy(io.Discard, peer))
			}()
			switch ending {
			case "shutdown":
				g.ok("tcp-socket.shutdown", socket, "send")
			case "drop":
				streams.(list)[0].(io.Closer).Close()
				socket.(io.Closer).Close()
			}
			return variant{Case: "ok"}, nil
		})
		inst := must(system.Instantiate(t.Context(), command, &imports))
		err := preview2.Start(t.Context(), inst)
		conn.Close() // as the end of the process would
		if got := <-arrived; got != size || err != nil {
			t.Errorf("with %s, %d bytes have arrived, %v", ending, got, err)
		}
		inst.Close()
		system.Close()
	}
}
