package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// readOrMap maps a regular file, and reads anything else. The mapping keeps the file's contents
// when another is renamed over it. If all of it will be read, populating it saves the faults.
func readOrMap(path string, populate bool) (data []byte, mapped bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = f.Close() }() // it was only read
	info, err := f.Stat()
	if err != nil {
		return nil, false, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		data, err = io.ReadAll(f)
		return data, false, err
	}
	flags := unix.MAP_PRIVATE
	if populate {
		flags |= unix.MAP_POPULATE
	}
	if data, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, flags); err != nil {
		return nil, false, &fs.PathError{Op: "map", Path: path, Err: err}
	}
	return data, true, nil
}

// mapCode makes the file's own pages executable, so that perf sees where they came from. Without
// a file, or on a file system that is mounted noexec, it runs a copy. The copy has the file's
// preamble too, from which a debugger learns the build ID.
func (img *Image) mapCode() error {
	if err := checkProcessor(img.Requires); err != nil {
		return err
	}
	const executable = unix.PROT_READ | unix.PROT_EXEC
	loaded := img.data[:CodeAddress+len(img.Program.Code)]
	if img.fromFile && unix.Mprotect(loaded, executable) == nil {
		img.code = img.Program.Code
		return nil
	}
	copied, err := unix.Mmap(-1, 0, len(loaded), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err != nil {
		return fmt.Errorf("allocate %d bytes for the image's code: %w", len(loaded), err)
	}
	copy(copied, loaded)
	if err := unix.Mprotect(copied, executable); err != nil {
		return errors.Join(fmt.Errorf("make the image's code executable: %w", err), unix.Munmap(copied))
	}
	img.copied, img.code = copied, copied[CodeAddress:]
	return nil
}

func (img *Image) unmap() error {
	var err error
	if img.copied != nil {
		err = unix.Munmap(img.copied)
	}
	if img.fromFile {
		err = errors.Join(err, unix.Munmap(img.data))
	}
	return err
}
