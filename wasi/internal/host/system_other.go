//go:build !(linux || darwin || freebsd || windows)

package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"
)

// These let the package build for a system that guests do not run on.

// OpenDirectory opens a directory of the host.
func OpenDirectory(string) (WritableDirectory, error) {
	return nil, fmt.Errorf("%w: guests do not run on %s", errors.ErrUnsupported, runtime.GOOS)
}

// A Binding keeps an address for a TCP socket.
type Binding struct {
	io.Closer
	At netip.AddrPort
}

// Bind takes an address.
func (*Guest) Bind(netip.AddrPort) (*Binding, error) { return nil, ErrNotsup }

// Dial makes a TCP connection.
func Dial(_ context.Context, _, _ netip.AddrPort, _ int) (net.Conn, error) { return nil, ErrNotsup }

// SetHopLimit sets that of a socket.
func SetHopLimit(syscall.Conn, netip.Addr, int) error { return ErrNotsup }

var systemErrnos map[syscall.Errno]Errno

func directSocket(syscall.Conn) (input, output)       { return nil, nil }
func statFile(*os.File) (Stat, error)                 { return Stat{}, ErrNotsup }
func syncFile(*os.File) error                         { return ErrNotsup }
func setFileTimes(*os.File, Times) error              { return ErrNotsup }
func setAppend(f *os.File, _ bool) (io.Writer, error) { return f, ErrNotsup }
func allocate(_ Op, _ *os.File, _, _ int64) error     { return ErrNotsup }
func isTerminal(syscall.Conn) bool                    { return false }
func addHostStat(*Stat, fs.FileInfo)                  {}
func processDescriptors() int64                       { return math.MaxInt64 }
