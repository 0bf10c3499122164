// Package atomicfile replaces a group of files so that a failure or a kill never leaves one half
// written, and a process that has an old one open or mapped keeps it whole. Windows replaces
// a file only if it is closed, or is not the main one and was opened with sys.OpenReplaceable.
//
// The last file of a group is its main one, and the others belong to it. No system call renames
// several files at once, so a group is replaced in steps:
//
//  1. Each file is written to a draft beside it, the main one first.
//  2. Each of the others takes its place, and what was there is kept under its Previous name.
//  3. The main one takes its place, which commits the group.
//  4. What was kept is removed.
//
// So the old main file keeps its others for as long as it is there. A main draft that is written
// but has no writer shows that one was killed before step 3, and the next writer undoes its step 2.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pithwasm/pith/internal/sys"
)

// File is the new contents of a path.
type File struct {
	Path string
	Data []byte
	// Stream, if set, writes the contents in place of Data.
	Stream func(io.Writer) error
	// Private keeps other users from reading it.
	Private bool
	// Executable lets all run it who can read it.
	Executable bool
}

func (f *File) mode() fs.FileMode {
	switch {
	case f.Private:
		return 0o600
	case f.Executable:
		return 0o777
	}
	return 0o666
}

func (f *File) writeTo(w io.Writer) error {
	if f.Stream != nil {
		return f.Stream(w)
	}
	_, err := w.Write(f.Data)
	return err
}

// rename and remove are variables so that tests can stop between any two steps.
var rename, remove = sys.Rename, os.Remove

// Previous returns the name that the old file at path has while its group is being replaced.
func Previous(path string) string {
	return resolve(path) + ".pith-old"
}

// Write replaces all of the files or none. A symbolic link is followed. A device or a pipe cannot be
// replaced, so it is written to. Writers of the same path take turns.
func Write(files ...File) error {
	group := make([]*replacement, len(files))
	for i, f := range files {
		r, err := newReplacement(f)
		if err != nil {
			return err
		}
		if !r.stream && slices.ContainsFunc(group[:i], r.collides) {
			return fmt.Errorf("write %s: two outputs have this path", f.Path)
		}
		group[i] = r
		defer r.release()
	}
	main, others := group[len(group)-1], group[:len(group)-1]

	if err := main.claim(func() error { return restore(others) }); err != nil {
		return err
	}
	discard(others) // of a writer that was killed after step 3
	if err := main.fill(); err != nil {
		return err
	}
	for _, r := range others {
		if err := r.claim(nil); err != nil {
			return err
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
	for _, r := range group {
		if err := r.install(r != main); err != nil {
			return errors.Join(err, restore(others))
		}
	}
	discard(others)
	return nil
}

// Check returns the error that Write would give for path at present. It leaves path as it is.
func Check(path string) error {
	r, err := newReplacement(File{Path: path})
	if err != nil {
		return err
	}
	defer r.release()
	return r.claim(nil)
}

// restore puts back the files that were kept.
func restore(others []*replacement) error {
	for _, r := range others {
		if err := rename(Previous(r.target), r.target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return r.blame(err)
		}
	}
	return nil
}

// discard removes the files that were kept.
func discard(others []*replacement) {
	for _, r := range others {
		_ = remove(Previous(r.target)) // mostly there is none, and one that stays does no harm
	}
}

// resolve returns the file that path leads to.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
