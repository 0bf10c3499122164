package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// File is a regular file or a block device: something that has a position and never waits long.
type File struct {
	file fs.File
	// host is the same file if it is under a host directory, and nil if it is from an fs.FS.
	// Only then can it be changed.
	host *os.File
	id   Identity
}

// Stat implements Resource.
func (f *File) Stat() (Stat, error) {
	info, err := f.file.Stat()
	if err != nil {
		return Stat{}, err
	}
	return statOf(info, f.id), nil
}

// Close implements Resource.
func (f *File) Close() error { return f.file.Close() }

// SetTimes sets the file's times.
func (f *File) SetTimes(times Times) error { return setFileTimes(f.host, times) }

// Sync waits until the changes are on the disk.
func (f *File) Sync(Op) error {
	if f.host == nil {
		return nil
	}
	return f.host.Sync()
}

// SetAppend says whether writes go to the end.
func (f *File) SetAppend(on bool) error {
	if f.host == nil {
		return nil
	}
	return setAppend(f.host, on)
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error { return f.host.Truncate(size) }

// Allocate sets space aside for a range of the file.
func (f *File) Allocate(_ Op, offset, length int64) error { return allocate(f.host, offset, length) }

// Write writes all of list.
func (f *File) Write(op Op, list Buffers) (int, error) { return op.writeTo(f.host, list) }

// Read fills the buffers, unless the file ends first.
func (f *File) Read(_ Op, list Buffers) (int, error) {
	total := 0
	for _, b := range list {
		n, err := f.file.Read(b)
		total += n
		if err != nil || n < len(b) {
			return total, ignoreEOF(err)
		}
	}
	return total, nil
}

// ReadAt is Read from an offset, and leaves the position alone.
func (f *File) ReadAt(_ Op, list Buffers, offset int64) (int, error) {
	r, ok := f.file.(io.ReaderAt)
	if !ok {
		return 0, ErrSpipe
	}
	total := 0
	for _, b := range list {
		n, err := r.ReadAt(b, offset+int64(total))
		total += n
		if err != nil {
			return total, ignoreEOF(err)
		}
	}
	return total, nil
}

// WriteAt is Write at an offset, and leaves the position alone.
func (f *File) WriteAt(_ Op, list Buffers, offset int64) (int, error) {
	total := 0
	for _, b := range list {
		n, err := f.host.WriteAt(b, offset+int64(total))
		total += n
		if err != nil {
			return total, err
		}
	}
	return total, nil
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
