package host

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
)

// A Mount is as in package wasi.
type Mount struct {
	Path, Dir string
	FS        fs.FS
	ReadOnly  bool
}

// A WritableFS is a file system that a guest can change. Only package wasi makes one.
type WritableFS interface {
	Root(device uint64) Directory
}

// Open opens the mount that has the given place among a guest's.
func (m Mount) Open(place int) (dir Directory, readOnly bool, err error) {
	// The host's device numbers are small, so these are apart from them.
	device := math.MaxInt64 - uint64(place)
	switch w, isWritable := m.FS.(WritableFS); {
	case m.Path == "" || strings.Contains(m.Path, "\x00"):
		return nil, false, errors.New("the guest's path is empty or contains a NUL")
	case (m.Dir == "") == (m.FS == nil):
		return nil, false, errors.New("a mount needs either a directory or a file system")
	case isWritable:
		return w.Root(device), m.ReadOnly, nil
	case m.FS != nil:
		return NewFSDirectory(m.FS, device), true, nil
	}
	if dir, err = OpenDirectory(m.Dir); err != nil {
		return nil, false, fmt.Errorf("%s: %w", m.Dir, err)
	}
	return dir, m.ReadOnly, nil
}

// MaxPathLen is PATH_MAX of wasi-libc and of Linux.
const MaxPathLen = 4096

// CheckPath says why a guest's path cannot be given to a Directory, if it cannot.
func CheckPath(path string) Errno {
	switch {
	case path == "":
		return ErrNoent
	case len(path) >= MaxPathLen:
		return ErrNametoolong
	case strings.Contains(path, "\x00"):
		return ErrInval
	case path[0] == '/':
		return ErrPerm
	}
	return Success
}
