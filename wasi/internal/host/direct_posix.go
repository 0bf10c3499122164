//go:build darwin || freebsd || (linux && pith_posix)

package host

import (
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// read and write join small buffers, since package unix has no readv and writev for FreeBSD.
func (h handle) read(op Op, list Buffers) (int, error) {
	if len(list) == 1 || len(list[0]) >= chunkSize {
		return unix.Read(int(h), list[0])
	}
	size := min(list.Size(), chunkSize)
	op.guest.joined = slices.Grow(op.guest.joined[:0], size)
	n, err := unix.Read(int(h), op.guest.joined[:size])
	return list.scatter(op.guest.joined[:max(n, 0)]), err
}

func (h handle) write(op Op, list Buffers) (int, error) {
	if len(list) == 1 || len(list[0]) >= chunkSize {
		return unix.Write(int(h), list[0])
	}
	op.guest.joined = list.gather(op.guest.joined[:0], chunkSize)
	return unix.Write(int(h), op.guest.joined)
}

func (f *File) canWait() bool {
	return f.kind == fs.ModeNamedPipe || f.kind == characterDevice && isTerminal(f.host)
}

// stream makes a stream of an open pipe or terminal.
func (f *File) stream(op Op, needsWriter bool) (*Stream, error) {
	in := &probe{direct: retryByTimer(f.host, reading)}
	s := &Stream{kind: f.kind, in: in, out: retryByTimer(f.host, writing), file: f}
	if needsWriter {
		return s, awaitWriter(op, f.host, func(handle) error { return in.hasWriter(op) })
	}
	return s, nil
}

// A probe finds out whether a read would wait by reading one byte. On macOS, neither poll nor kqueue
// tells of the end of a named pipe, and both refuse some terminals.
type probe struct {
	*direct
	// held says that a read has been made, with these results, which the guest has yet to get.
	held  bool
	first [1]byte
	count int
	fault error
}

func (p *probe) try(op Op) {
	if !p.held {
		p.count, p.fault = p.direct.read(op, Buffers{p.first[:]}, ReadMode{})
		p.held = ErrnoOf(p.fault) != ErrAgain
	}
}

func (p *probe) ended() bool { return p.held && p.count == 0 && p.fault == nil }

func (p *probe) hasWriter(op Op) error {
	p.try(op)
	if p.ended() {
		p.held = false
		return ErrAgain
	}
	return nil
}

func (p *probe) poll(op Op) Readiness {
	p.try(op)
	if !p.held {
		p.wait(op)
		return Readiness{}
	}
	state := Readiness{Ready: true, Ended: p.ended()}
	if p.count > 0 {
		_ = withHandle(p.conn, func(h handle) error { // or else the one byte is all that is known of
			state.Available = h.available()
			return nil
		})
		state.Available++
	}
	return state
}

func (p *probe) read(op Op, list Buffers, how ReadMode) (int, error) {
	if !p.held {
		return p.direct.read(op, list, how)
	}
	p.held = false
	if p.count == 0 {
		return 0, p.fault
	}
	list[0][0] = p.first[0]
	rest := slices.Clone(list).Skip(1)
	if len(rest) == 0 {
		return 1, nil
	}
	n, _ := p.direct.read(op, rest, ReadMode{}) // The next read meets the error again.
	return 1 + n, nil
}
