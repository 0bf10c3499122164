// Package atomicfile replaces a group of files so that a failure or a kill never leaves one half
// written, and a process that has an old one open or mapped keeps it whole.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// File is the new contents of a path.
type File struct {
	Path string
	Data []byte
}

// Write puts every file on disk under a temporary name, and only then renames them, in order.
// A symbolic link is followed. A device or a pipe cannot be replaced, so it is written to.
func Write(files ...File) error {
	commits := make([]func() error, len(files))
	for i, f := range files {
		if info, err := os.Stat(f.Path); err == nil && info.IsDir() {
			return fmt.Errorf("write %s: is a directory", f.Path)
		} else if err == nil && !info.Mode().IsRegular() {
			commits[i] = func() error { return os.WriteFile(f.Path, f.Data, 0o666) }
			continue
		}
		target, temp := places(f.Path)
		defer func() { _ = os.Remove(temp) }() // after the rename there is nothing to remove
		if err := writeSynced(temp, f.Data); err != nil {
			return blame(f.Path, err)
		}
		commits[i] = func() error { return os.Rename(temp, target) }
	}
	for i, commit := range commits {
		if err := commit(); err != nil {
			return blame(files[i].Path, err)
		}
	}
	return nil
}

// Check returns the error that Write would give for path at present. It leaves path as it is.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("write %s: is a directory", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil
	}
	_, temp := places(path)
	if err := os.WriteFile(temp, nil, 0o666); err != nil {
		return blame(path, err)
	}
	return os.Remove(temp)
}

// places returns the file that path leads to, and a temporary name beside it.
func places(path string) (target, temp string) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	return target, filepath.Join(filepath.Dir(target), fmt.Sprintf(".pith-%016x.tmp", rand.Uint64()))
}

func writeSynced(path string, data []byte) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}

// blame restates an error about a temporary file as one about the path that the user knows.
func blame(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
