package launch

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// parseAddress takes no name but localhost, so that a runner needs no resolver.
func parseAddress(text string) (netip.AddrPort, error) {
	numeric := text
	if port, ok := strings.CutPrefix(text, "localhost:"); ok {
		numeric = "127.0.0.1:" + port
	} else if strings.HasPrefix(text, ":") {
		numeric = "[::]" + text
	}
	address, err := netip.ParseAddrPort(numeric)
	if err != nil {
		return address, fmt.Errorf("--tcplisten: %q is not an IP address and a port, such as 127.0.0.1:8080, [::1]:8080 or :8080", text)
	}
	return address, nil
}

func listen(addresses []string) (listeners []net.Listener, _ error) {
	for _, text := range addresses {
		l, err := listenAt(text)
		if err != nil {
			closeAll(listeners)
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func listenAt(text string) (net.Listener, error) {
	address, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4" // Otherwise Go would take 0.0.0.0 for every IPv6 address too.
	}
	return net.ListenTCP(network, net.TCPAddrFromAddrPort(address))
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}
