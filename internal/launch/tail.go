package launch

import (
	"errors"
	"io"
	"strings"
	"sync"
	"syscall"
)

// A crash file has at most so much of the guest's standard error.
const (
	tailLines = 50
	tailBytes = 8 << 10
)

// A tail passes on what is written to it, and keeps the end of that.
type tail struct {
	to io.Writer

	mu   sync.Mutex // A signal's goroutine reads while the guest writes.
	kept []byte
}

func (t *tail) Write(b []byte) (int, error) {
	t.keep(b[max(len(b)-tailBytes-1, 0):])
	return t.to.Write(b)
}

// keep holds on to a byte more than lines needs, which tells that there was more.
func (t *tail) keep(b []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, b...)
	if len(t.kept) > 2*tailBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailBytes-1:]...)
	}
}

// lines returns the last lines. The first starts with "…" if it has lost its start.
func (t *tail) lines() (lines []string) {
	t.mu.Lock()
	text := string(t.kept)
	t.mu.Unlock()
	if cut := len(text) - tailBytes; cut > 0 && text[cut-1] == '\n' {
		text = text[cut:]
	} else if cut > 0 {
		text = "…" + text[cut:]
	}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines[max(len(lines)-tailLines, 0):]
}

// SyscallConn lets the guest still see whether it writes to a terminal.
func (t *tail) SyscallConn() (syscall.RawConn, error) {
	if file, ok := t.to.(syscall.Conn); ok {
		return file.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}
