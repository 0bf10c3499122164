package vfs

import (
	"io"
	"io/fs"
	"math"
	"path"
	"syscall"
)

// A memoryFile is an open file or directory of a Memory.
type memoryFile struct {
	fsys *Memory
	// node is nil once the file is closed.
	node                        *node
	name                        string
	readable, writable, appends bool
	position                    int64
	// unlisted is what ReadDir has yet to return, or nil before its first call.
	unlisted []fs.DirEntry
}

// do calls use under the lock, if the file is open. op names the operation in errors.
func (f *memoryFile) do(op string, use func() error) error {
	f.fsys.mu.Lock()
	defer f.fsys.mu.Unlock()
	if f.node == nil {
		return pathError(op, f.name, fs.ErrClosed)
	}
	return pathError(op, f.name, use())
}

func (f *memoryFile) Close() error {
	return f.do("close", func() error {
		f.node.opened--
		f.fsys.release(f.node)
		f.node = nil
		return nil
	})
}

func (f *memoryFile) Stat() (info fs.FileInfo, err error) {
	err = f.do("stat", func() error {
		info = f.node.info(path.Base(f.name))
		return nil
	})
	return info, err
}

func (f *memoryFile) Sync() error { return f.do("sync", func() error { return nil }) }

func (f *memoryFile) Truncate(size int64) error {
	return f.do("truncate", func() error {
		if size < 0 || !f.writable {
			return fs.ErrInvalid
		}
		return f.fsys.resize(f.node, size)
	})
}

func (f *memoryFile) Seek(offset int64, whence int) (int64, error) {
	err := f.do("seek", func() error {
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			offset += f.position
		case io.SeekEnd:
			offset += f.node.size
		default:
			return fs.ErrInvalid
		}
		if offset < 0 {
			return fs.ErrInvalid
		}
		f.position = offset
		return nil
	})
	if err != nil {
		return 0, err
	}
	return offset, nil
}

func (f *memoryFile) Read(p []byte) (int, error) {
	n, err := f.read(p, &f.position)
	if err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.read(p, &offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// read reads from an offset, and advances it.
func (f *memoryFile) read(p []byte, offset *int64) (n int, err error) {
	err = f.do("read", func() error {
		switch {
		case f.node.kind == fs.ModeDir:
			return syscall.EISDIR
		case !f.readable:
			return syscall.EBADF
		case *offset < 0:
			return fs.ErrInvalid
		}
		n = int(max(0, min(int64(len(p)), f.node.size-*offset)))
		f.node.readAt(p[:n], *offset)
		*offset += int64(n)
		return nil
	})
	return n, err
}

func (f *memoryFile) Write(p []byte) (int, error) { return f.write(p, &f.position, f.appends) }

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) { return f.write(p, &offset, false) }

// write writes all of p or none, at an offset or at the end, and advances the offset.
func (f *memoryFile) write(p []byte, offset *int64, atEnd bool) (n int, err error) {
	err = f.do("write", func() error {
		start := *offset
		if atEnd {
			start = f.node.size
		}
		switch {
		case !f.writable:
			return syscall.EBADF
		case start < 0 || start > math.MaxInt64-int64(len(p)):
			return fs.ErrInvalid
		case len(p) == 0:
			return nil
		}
		end := start + int64(len(p))
		if err := f.fsys.resize(f.node, max(end, f.node.size)); err != nil {
			return err
		}
		f.node.writeAt(p, start)
		n, *offset = len(p), end
		return nil
	})
	return n, err
}

// ReadDir implements [fs.ReadDirFile].
func (f *memoryFile) ReadDir(limit int) (entries []fs.DirEntry, err error) {
	err = f.do("readdir", func() error {
		if f.node.kind != fs.ModeDir {
			return syscall.ENOTDIR
		}
		if f.unlisted == nil {
			f.unlisted = f.node.entries()
		}
		n := len(f.unlisted)
		if limit > 0 {
			n = min(n, limit)
		}
		entries, f.unlisted = f.unlisted[:n:n], f.unlisted[n:]
		return nil
	})
	if err == nil && limit > 0 && len(entries) == 0 {
		err = io.EOF
	}
	return entries, err
}
