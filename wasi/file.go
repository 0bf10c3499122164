package wasi

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// file is a regular file or a block device: something that has a position and never waits long.
type file struct {
	fs.File
	// host is the same file if it is under a host directory, and nil if it is from an fs.FS.
	// Only then can it be changed.
	host *os.File
	id   identity
}

func (f *file) stat() (filestat, error) {
	info, err := f.Stat()
	if err != nil {
		return filestat{}, err
	}
	return filestatOf(info, f.id), nil
}

func (f *file) close() error { return f.Close() }

// read fills the buffers, unless the file ends first.
func (f *file) read(list buffers) (int, error) {
	total := 0
	for _, b := range list {
		n, err := f.Read(b)
		total += n
		if err != nil || n < len(b) {
			return total, ignoreEOF(err)
		}
	}
	return total, nil
}

func (f *file) readAt(list buffers, offset int64) (int, error) {
	r, ok := f.File.(io.ReaderAt)
	if !ok {
		return 0, errSpipe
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

func (f *file) writeAt(list buffers, offset int64) (int, error) {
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

func (f *file) seek(offset int64, whence int) (int64, error) {
	s, ok := f.File.(io.Seeker)
	if !ok {
		return 0, errSpipe
	}
	return s.Seek(offset, whence)
}

// remaining returns the number of bytes after the position, or zero if that cannot be told.
func (f *file) remaining() uint64 {
	position, err := f.seek(0, io.SeekCurrent)
	if err != nil {
		return 0
	}
	stat, err := f.stat()
	if err != nil {
		return 0
	}
	return stat.size - min(stat.size, uint64(position))
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
