package filesystem

import (
	"io"
	"io/fs"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

// file makes a sys.File of an fs.File. What that has no method for gives ENOSYS.
type file struct {
	inner fs.File
	// open opens it again, which is the only way to rewind some directories.
	open func() (fs.File, error)
	// setTimes is nil unless it is from a Dir.
	setTimes func(atim, mtim int64) sys.Errno
	// alwaysAppends says that the file itself does.
	appends, alwaysAppends bool
}

func opened(flag sys.Oflag, open func() (fs.File, error), setTimes func(atim, mtim int64) sys.Errno) (sys.File, sys.Errno) {
	inner, err := open()
	if err != nil {
		return nil, sys.UnwrapOSError(err)
	}
	f := &file{inner: inner, open: open, setTimes: setTimes, appends: flag&sys.O_APPEND != 0}
	f.alwaysAppends = f.appends && setTimes != nil
	if flag&sys.O_DIRECTORY == 0 {
		return f, 0
	}
	if isDir, _ := f.IsDir(); !isDir {
		f.Close()
		return nil, sys.ENOTDIR
	}
	return f, 0
}

func counted[T any](n T, err error) (T, sys.Errno) { return n, sys.UnwrapOSError(err) }

func (f *file) Stat() (wazerosys.Stat_t, sys.Errno) { return statOf(f.inner.Stat()) }

func (f *file) Dev() (uint64, sys.Errno) {
	stat, errno := f.Stat()
	return stat.Dev, errno
}

func (f *file) Ino() (wazerosys.Inode, sys.Errno) {
	stat, errno := f.Stat()
	return stat.Ino, errno
}

func (f *file) IsDir() (bool, sys.Errno) {
	stat, errno := f.Stat()
	return stat.Mode.IsDir(), errno
}

func (f *file) IsAppend() bool { return f.appends }

func (f *file) SetAppend(on bool) sys.Errno {
	if f.alwaysAppends && !on {
		return sys.ENOTSUP
	}
	f.appends = on
	return 0
}

func (f *file) Read(p []byte) (int, sys.Errno) { return counted(f.inner.Read(p)) }

func (f *file) Pread(p []byte, offset int64) (int, sys.Errno) {
	if r, ok := f.inner.(io.ReaderAt); ok {
		return counted(r.ReadAt(p, offset))
	}
	position, errno := f.Seek(0, io.SeekCurrent)
	if errno == 0 {
		_, errno = f.Seek(offset, io.SeekStart)
	}
	if errno != 0 {
		return 0, errno
	}
	n, errno := f.Read(p)
	if _, back := f.Seek(position, io.SeekStart); back != 0 {
		return 0, back
	}
	return n, errno
}

func (f *file) Seek(offset int64, whence int) (int64, sys.Errno) {
	if _, lists := f.inner.(fs.ReadDirFile); lists && offset == 0 && whence == io.SeekStart {
		if isDir, _ := f.IsDir(); isDir {
			return 0, f.reopen()
		}
	}
	if s, ok := f.inner.(io.Seeker); ok {
		return counted(s.Seek(offset, whence))
	}
	return 0, sys.ENOSYS
}

func (f *file) reopen() sys.Errno {
	again, err := f.open()
	if err == nil {
		f.Close()
		f.inner = again
	}
	return sys.UnwrapOSError(err)
}

func (f *file) Readdir(n int) (dirents []sys.Dirent, _ sys.Errno) {
	dir, ok := f.inner.(fs.ReadDirFile)
	if !ok {
		return nil, sys.ENOTDIR
	}
	entries, err := dir.ReadDir(n)
	for _, entry := range entries {
		stat, _ := statOf(entry.Info()) // Zero stands for an inode that is not known.
		dirents = append(dirents, sys.Dirent{Ino: stat.Ino, Name: entry.Name(), Type: entry.Type()})
	}
	return counted(dirents, err)
}

func (f *file) Write(p []byte) (int, sys.Errno) {
	w, ok := f.inner.(io.Writer)
	if !ok {
		return 0, sys.EBADF
	}
	if s, ok := w.(io.Seeker); ok && f.appends && !f.alwaysAppends {
		if _, err := s.Seek(0, io.SeekEnd); err != nil {
			return counted(0, err)
		}
	}
	return counted(w.Write(p))
}

func (f *file) Pwrite(p []byte, offset int64) (int, sys.Errno) {
	if w, ok := f.inner.(io.WriterAt); ok {
		return counted(w.WriteAt(p, offset))
	}
	return 0, sys.ENOSYS
}

func (f *file) Truncate(size int64) sys.Errno {
	if t, ok := f.inner.(interface{ Truncate(int64) error }); ok {
		return sys.UnwrapOSError(t.Truncate(size))
	}
	return sys.ENOSYS
}

func (f *file) Sync() sys.Errno {
	if s, ok := f.inner.(interface{ Sync() error }); ok {
		return sys.UnwrapOSError(s.Sync())
	}
	return 0
}

func (f *file) Datasync() sys.Errno { return f.Sync() }

func (f *file) Utimens(atim, mtim int64) sys.Errno {
	if f.setTimes == nil {
		return sys.ENOSYS
	}
	return f.setTimes(atim, mtim)
}

func (f *file) Close() sys.Errno { return sys.UnwrapOSError(f.inner.Close()) }
