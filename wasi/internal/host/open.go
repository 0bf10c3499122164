//go:build linux || darwin || freebsd || windows

package host

import (
	"errors"
	"io/fs"
)

func (d *hostDirectory) Open(op Op, path string, how OpenMode) (Resource, error) {
	permit, err := op.guest.permit()
	if err != nil {
		return nil, err
	}
	h, err := d.openPatiently(op, path, how)
	if ErrnoOf(err) == ErrAcces && !how.Read && !how.changes() {
		if h, err := d.open(op, path, lookUp(how.Follow)); err == nil {
			return &hostDirectory{file: h.file(fs.ModeDir), unreadable: true, permit: permit}, nil
		}
	}
	if err != nil {
		permit.release()
		return nil, err
	}
	stat, err := h.stat()
	host := h.file(stat.Type)
	file := &File{file: host, host: host, writer: host, kind: stat.Type, permit: permit}
	var opened Resource
	if err == nil {
		opened, err = file.classify(op, how)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return opened, nil
}

// openPatiently never lets the kernel wait, as it would for the reader of a pipe or for a lease on
// a file: nothing could stop that, and it would keep a thread. It tries again instead.
func (d *hostDirectory) openPatiently(op Op, path string, how OpenMode) (h handle, err error) {
	finished := op.retry(func() bool {
		h, err = d.open(op, path, how)
		errno := ErrnoOf(err)
		wouldWait := errno == ErrAgain || errno == ErrNxio && d.isPipe(op, path)
		return how.Nonblocking || !wouldWait
	})
	if !finished {
		return noHandle, ErrIntr
	}
	return h, err
}

func (d *hostDirectory) isPipe(op Op, path string) bool {
	stat, err := d.StatAt(op, path, true)
	return err == nil && stat.Type == fs.ModeNamedPipe
}

// classify returns the resource for a file that has just been opened.
func (f *File) classify(op Op, how OpenMode) (Resource, error) {
	switch {
	case f.kind == fs.ModeDir && how.changes(): // which not every system refuses
		return nil, ErrIsdir
	case f.kind == fs.ModeDir:
		return &hostDirectory{file: f.host, permit: f.permit}, nil
	case f.canWait():
		return f.stream(op, f.kind == fs.ModeNamedPipe && !how.Write && !how.Nonblocking)
	case how.Append:
		return f, f.SetAppend(true)
	}
	return f, nil
}
