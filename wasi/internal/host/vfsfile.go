package host

import (
	"cmp"
	"io"

	"github.com/pithwasm/pith/wasi/vfs"
)

// virtualFile is the changes to a file that is not the system's. It is an interface so that a host
// with no such files links none of their code.
type virtualFile interface {
	vfs.File
	setAppend(on bool)
	setTimes(Times) error
	extend(size int64) error
}

// vfsFile is an open file of a vfs.FS.
type vfsFile struct {
	vfs.File
	// name is what it was opened by, in the file system of dir.
	dir                     *vfsDirectory
	name                    string
	openedToAppend, appends bool
}

func (f *vfsFile) setAppend(on bool) { f.appends = on }

func (f *vfsFile) Write(p []byte) (int, error) {
	if f.appends == f.openedToAppend {
		return f.File.Write(p)
	}
	whence := io.SeekCurrent
	if f.appends {
		whence = io.SeekEnd
	}
	position, err := f.Seek(0, whence)
	if err != nil {
		return 0, err
	}
	n, err := f.WriteAt(p, position)
	_, seekErr := f.Seek(position+int64(n), io.SeekStart)
	return n, cmp.Or(err, seekErr)
}

// setTimes has only the name to go by, so it refuses if that now leads to another file.
func (f *vfsFile) setTimes(times Times) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	e, err := f.dir.lookUp(f.name)
	if err != nil || !e.exists || e.stat.Identity != statOf(info, f.dir.identify(f.name)).Identity {
		return cmp.Or(err, error(ErrNoent))
	}
	return f.dir.tree.Chtimes(f.name, times.Accessed, times.Modified)
}

func (f *vfsFile) extend(size int64) error {
	info, err := f.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	return f.Truncate(size)
}
