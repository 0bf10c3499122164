package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// A File never waits long: it is a regular file, or a device such as a disk or /dev/null.
type File struct {
	file fs.File
	// host is the same file if it is under a host directory, and virtual if it is from a vfs.FS.
	// Only then can it be changed.
	host    *os.File
	virtual virtualFile
	// writer is one of those, or what appends to it.
	writer io.Writer
	kind   fs.FileMode
	id     Identity
	permit permit
}

// Type returns the Type of Stat.
func (f *File) Type() fs.FileMode { return f.kind }

// Stat implements Resource.
func (f *File) Stat() (Stat, error) {
	if f.host != nil {
		return statFile(f.host)
	}
	info, err := f.file.Stat()
	if err != nil {
		return Stat{}, err
	}
	return statOf(info, f.id), nil
}

// Close implements Resource.
func (f *File) Close() error {
	defer f.permit.release()
	return f.file.Close()
}

// SetTimes sets the file's times.
func (f *File) SetTimes(times Times) error {
	if f.virtual != nil {
		return f.virtual.setTimes(times)
	}
	return setFileTimes(f.host, times)
}

// Sync waits until the changes are on the disk.
func (f *File) Sync(op Op) error {
	switch {
	case f.virtual != nil:
		return f.virtual.Sync()
	case f.host != nil:
		return op.sync(f.host)
	}
	return nil
}

// sync leaves the waiting to a task, of which a guest has one at a time. The kernel tells of a
// failed write only once, so the error of a task that was given up goes to the next call.
func (op Op) sync(f *os.File) error {
	g := op.guest
	if err := g.syncs.take(op, true); err != nil {
		return err
	}
	defer g.syncs.release(op)
	if g.syncing != nil && !op.await(g.syncing) {
		return ErrIntr
	}
	work := func() { g.syncErr = errors.Join(g.syncErr, syncFile(f)) }
	if op.canEnd() {
		g.syncing = newTask(work)
		g.syncing.start(g)
		if !op.await(g.syncing) {
			return ErrIntr
		}
	} else {
		work()
	}
	err := g.syncErr
	g.syncErr = nil
	return err
}

// SetAppend says whether writes go to the end.
func (f *File) SetAppend(on bool) (err error) {
	switch {
	case f.virtual != nil:
		f.virtual.setAppend(on)
	case f.host != nil:
		f.writer, err = setAppend(f.host, on)
	}
	return err
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error {
	if f.virtual != nil {
		return f.virtual.Truncate(size)
	}
	return f.host.Truncate(size)
}

// Allocate sets space aside for a range of the file.
func (f *File) Allocate(op Op, offset, length int64) error {
	switch {
	case length == 0:
		return ErrInval
	case f.virtual != nil:
		return f.virtual.extend(offset + length)
	}
	return allocate(op, f.host, offset, length)
}

// Write writes all of list.
func (f *File) Write(op Op, list Buffers) (int, error) { return op.writeTo(f.writer, list) }

// Read fills the buffers, unless the file ends first.
func (f *File) Read(op Op, list Buffers) (int, error) {
	f.readFor(op)
	n, err := op.inPieces(list, func(b []byte, _ int) (int, error) { return f.file.Read(b) })
	return n, ignoreEOF(err)
}

// ReadAt is Read from an offset, and leaves the position alone.
func (f *File) ReadAt(op Op, list Buffers, offset int64) (int, error) {
	r, ok := f.file.(io.ReaderAt)
	if !ok {
		return 0, ErrSpipe
	}
	f.readFor(op)
	n, err := op.inPieces(list, func(b []byte, done int) (int, error) { return r.ReadAt(b, offset+int64(done)) })
	return n, ignoreEOF(err)
}

// WriteAt is Write at an offset, and leaves the position alone.
func (f *File) WriteAt(op Op, list Buffers, offset int64) (int, error) {
	w := f.file.(io.WriterAt)
	return op.inPieces(list, func(b []byte, done int) (int, error) { return w.WriteAt(b, offset+int64(done)) })
}

// Seek moves the position.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	s, ok := f.file.(io.Seeker)
	if !ok {
		return 0, ErrSpipe
	}
	return s.Seek(offset, whence)
}

// Remaining returns the number of bytes after the position, or zero if that cannot be told.
func (f *File) Remaining() uint64 {
	position, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0
	}
	stat, err := f.Stat()
	if err != nil {
		return 0
	}
	return stat.Size - min(stat.Size, uint64(position))
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
