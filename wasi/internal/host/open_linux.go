package host

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func (d *hostDirectory) Open(op Op, path string, how OpenMode) (Resource, error) {
	permit, err := op.guest.permit()
	if err != nil {
		return nil, err
	}
	h, err := d.openPatiently(op, path, how)
	if errors.Is(err, unix.EACCES) && !how.Read && !how.Write && !how.Create && !how.Truncate {
		if h, err := d.open(op, path, lookUp|followFlag(how.Follow)); err == nil {
			return &hostDirectory{file: os.NewFile(uintptr(h), ""), unreadable: true, permit: permit}, nil
		}
	}
	if err != nil {
		permit.release()
		return nil, err
	}
	file := &File{host: os.NewFile(uintptr(h), ""), permit: permit}
	file.file = file.host
	opened, err := file.classify(op, how)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return opened, nil
}

// openPatiently never lets the kernel wait, as it would for the reader of a pipe or for a lease on
// a file: nothing could stop that, and it would keep a thread. It tries again instead.
func (d *hostDirectory) openPatiently(op Op, path string, how OpenMode) (h handle, err error) {
	finished := op.retry(func() bool {
		h, err = d.open(op, path, how.hostFlags())
		wouldWait := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENXIO) && d.isPipe(op, path)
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

// hostFlags leaves out O_APPEND. Package os refuses WriteAt on a file that had it when opened, even
// once it is off.
func (how OpenMode) hostFlags() int {
	flags := unix.O_NONBLOCK | unix.O_NOCTTY | followFlag(how.Follow)
	for _, flag := range [...]struct {
		on    bool
		value int
	}{
		{how.Write && how.Read, unix.O_RDWR}, {how.Write && !how.Read, unix.O_WRONLY},
		{how.Create, unix.O_CREAT}, {how.Create && how.Exclusive, unix.O_EXCL},
		{how.Truncate, unix.O_TRUNC}, {how.Directory, unix.O_DIRECTORY}, {how.Sync, unix.O_SYNC},
	} {
		if flag.on {
			flags |= flag.value
		}
	}
	return flags
}

// classify returns the resource for a file that has just been opened.
func (f *File) classify(op Op, how OpenMode) (Resource, error) {
	stat, err := f.Stat()
	f.kind = stat.Type
	switch {
	case err != nil:
		return nil, err
	case f.kind == fs.ModeDir:
		return &hostDirectory{file: f.host, permit: f.permit}, nil
	case f.kind == fs.ModeNamedPipe && !how.Write && !how.Nonblocking:
		return newFileStream(f), awaitWriter(op, f.host)
	case f.kind == fs.ModeNamedPipe, f.kind == characterDevice && canWait(f.host):
		return newFileStream(f), nil
	case how.Append:
		return f, f.SetAppend(true)
	}
	return f, nil
}

// canWait reports whether epoll took the file. It refuses one that is always ready, such as /dev/null.
func canWait(f *os.File) bool { return f.SetDeadline(time.Time{}) == nil }

// awaitWriter waits until a pipe has a writer, or has had one since it was opened. tee tells an
// empty pipe with a writer from one without, as read does, but takes nothing out.
func awaitWriter(op Op, pipe *os.File) error {
	hasWriter := func(h handle) error {
		if h.poll(unix.POLLIN) != 0 {
			return nil
		}
		var spare [2]int
		if err := unix.Pipe2(spare[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		defer handle(spare[0]).close()
		defer handle(spare[1]).close()
		switch n, err := unix.Tee(int(h), spare[1], 1, unix.SPLICE_F_NONBLOCK); {
		case errors.Is(err, unix.EAGAIN):
			return nil
		case err == nil && n == 0:
			return ErrAgain
		default:
			return err
		}
	}
	var err error
	finished := op.retry(func() bool {
		err = withHandle(pipe, hasWriter)
		return !errors.Is(err, ErrAgain)
	})
	if !finished {
		return ErrIntr
	}
	return err
}
