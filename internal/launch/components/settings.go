package components

import (
	"cmp"
	"errors"
	"net"
	"strconv"

	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/wasi/preview2"
)

// Settings are the flags that only a component has. The zero value of each is its default.
type Settings struct {
	Network preview2.Network
	// Address and MaxRequests are for serving.
	Address     Address
	MaxRequests MaxRequests
}

// AddFlags lets flags set all of s.
func (s *Settings) AddFlags(flags launch.FlagSet) {
	s.AddCommandFlags(flags)
	s.addServingFlags(flags)
}

// AddCommandFlags adds those that apply to a command.
func (s *Settings) AddCommandFlags(flags launch.FlagSet) {
	s.addConnectFlag(flags)
	flags.StringArrayVar(&s.Network.Listen, "allow-listen", nil, "let a component listen at `ADDRESS:PORT`, such as 127.0.0.1:8080; can be repeated")
}

// AddServerFlags adds those that apply to a server.
func (s *Settings) AddServerFlags(flags launch.FlagSet) {
	s.addConnectFlag(flags)
	s.addServingFlags(flags)
}

func (s *Settings) addConnectFlag(flags launch.FlagSet) {
	flags.StringArrayVar(&s.Network.Connect, "allow-connect", nil,
		"let a component connect and make requests to `HOST:PORT`, such as example.com:443 or 10.0.0.0/8:*; can be repeated")
}

func (s *Settings) addServingFlags(flags launch.FlagSet) {
	flags.Var(&s.Address, "addr", "serve HTTP with a component at `ADDRESS`")
	flags.Var(&s.MaxRequests, "max-requests", "run the guests of at most `N` requests at once, while others wait")
}

func (s *Settings) forServing() bool { return s.Address != "" || s.MaxRequests != 0 }

// Address is the value of --addr.
type Address string

// Set implements [launch.Value].
func (a *Address) Set(text string) error {
	if _, port, err := net.SplitHostPort(text); err != nil || port == "" {
		return errors.New("give a host and a port, such as 127.0.0.1:8080, or :8080 for every address")
	}
	*a = Address(text)
	return nil
}

func (a *Address) String() string { return cmp.Or(string(*a), "127.0.0.1:8080") }

// Type implements [launch.Value].
func (*Address) Type() string { return "string" }

// MaxRequests is the value of --max-requests.
type MaxRequests int

// Set implements [launch.Value].
func (m *MaxRequests) Set(text string) error {
	most, err := strconv.ParseInt(text, 10, 32)
	if err != nil || most < 1 {
		return errors.New("give a whole number that is more than 0")
	}
	*m = MaxRequests(most)
	return nil
}

func (m *MaxRequests) count() int     { return cmp.Or(int(*m), 128) }
func (m *MaxRequests) String() string { return strconv.Itoa(m.count()) }

// Type implements [launch.Value].
func (*MaxRequests) Type() string { return "int" }
