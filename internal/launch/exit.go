package launch

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/wasi"
)

// The exit codes, apart from a guest's own.
const (
	exitError  = 1
	exitTrap   = 134 // as for a native program that aborts, and as in Wasmtime
	exitSignal = 128 // plus its number, as a shell reports a signal
)

// ExitCode prints a command's error if there is anything to say, and returns the code to exit with.
func ExitCode(stderr io.Writer, command string, err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*wasi.ExitError](err); ok {
		return int(exit.Code)
	}
	if signalled, ok := errors.AsType[*signalError](err); ok {
		return exitSignal + int(signalled.signal)
	}
	if errors.Is(err, ErrStopped) {
		return exitTrap
	}
	fmt.Fprintf(stderr, "%s: %s\n", printable.String(command), printable.Lines(strings.TrimRight(err.Error(), "\n")))
	return exitError
}

// Warn prints an error that does not end the run.
func (p *Program) Warn(err error) {
	fmt.Fprintf(p.Stderr, "%s: warning: %s\n", printable.String(p.Command), printable.Lines(err.Error()))
}
