//go:build !linux

package host

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// Guests run only on Linux. These are what a port must write, and let the package build meanwhile.

// OpenDirectory opens a directory of the host.
func OpenDirectory(string) (WritableDirectory, error) {
	return nil, fmt.Errorf("%w: guests run only on Linux", errors.ErrUnsupported)
}

func directly(syscall.Conn) (input, output, bool) { return nil, nil, false }
func setFileTimes(*os.File, Times) error          { return ErrNotsup }
func setAppend(*os.File, bool) error              { return ErrNotsup }
func allocate(_ Op, _ *os.File, _, _ int64) error { return ErrNotsup }
func isTerminal(syscall.Conn) bool                { return false }
func addHostStat(*Stat, fs.FileInfo)              {}
func processDescriptors() int64                   { return math.MaxInt64 }
