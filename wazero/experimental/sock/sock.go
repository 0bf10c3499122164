// Package sock gives guests sockets that listen.
package sock

import (
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/tetratelabs/wazero/internal/contextkey"
)

// A Config lists the sockets, which get the descriptors after the mounts. It never changes: its method returns a copy.
type Config interface {
	WithTCPListener(host string, port int) Config
}

// NewConfig returns one with no sockets.
func NewConfig() Config { return addresses(nil) }

// WithConfig is for the context in which a module is instantiated.
func WithConfig(ctx context.Context, config Config) context.Context {
	list, _ := config.(addresses)
	return context.WithValue(ctx, contextkey.Listeners, []string(list))
}

type addresses []string

func (list addresses) WithTCPListener(host string, port int) Config {
	return append(slices.Clip(list), net.JoinHostPort(host, strconv.Itoa(port)))
}
