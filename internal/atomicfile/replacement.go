package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pithwasm/pith/internal/sys"
)

// A replacement takes one file through its draft. A path's draft always has the same name, so that
// those of killed writers do not pile up, and its writer holds a lock on it.
type replacement struct {
	File
	stream        bool // a device or a pipe, which has no draft
	target, draft string
	file          *os.File // the draft, from claim to install
	unlock        func()   // for the draft's name, from claim to release
}

const draftPrefix = ".pith-"

// IsDraft reports whether a name in a folder is that of a file that is being written, or whose writer was killed.
func IsDraft(name string) bool { return strings.HasPrefix(name, draftPrefix) }

func newReplacement(f File) (*replacement, error) {
	info, err := os.Stat(f.Path)
	if err == nil && info.IsDir() {
		return nil, fmt.Errorf("write %s: is a directory", f.Path)
	}
	r := &replacement{File: f, stream: err == nil && !info.Mode().IsRegular(), target: resolve(f.Path)}
	dir, name := filepath.Split(r.target)
	h := fnv.New64a() // the name itself may leave no room for more
	h.Write([]byte(sys.FoldName(name)))
	r.draft = filepath.Join(dir, fmt.Sprintf("%s%016x.tmp", draftPrefix, h.Sum64()))
	return r, nil
}

// collides reports whether the two have one draft, for which a writer would wait on itself.
func (r *replacement) collides(other *replacement) bool {
	dir, errDir := os.Stat(filepath.Dir(r.draft))
	otherDir, errOther := os.Stat(filepath.Dir(other.draft))
	return errDir == nil && errOther == nil && os.SameFile(dir, otherDir) && filepath.Base(r.draft) == filepath.Base(other.draft)
}

// claim makes an empty draft, once no other writer has one. Before it removes one that a killed
// writer had filled, it calls undo, if that is set.
func (r *replacement) claim(undo func() error) error {
	if r.stream {
		return nil
	}
	r.unlock = sys.LockName(r.draft)
	for r.file == nil {
		f, err := os.OpenFile(r.draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, r.mode())
		switch {
		case errors.Is(err, fs.ErrExist):
			if err := r.clearDraft(undo); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("write %s: %w", r.Path, err)
			}
		case err != nil:
			return r.blame(err)
		case r.hold(f):
			r.file = f
		default:
			f.Close()
		}
	}
	return nil
}

// clearDraft waits for the writer of the draft that is there, and removes it if that one has died.
func (r *replacement) clearDraft(undo func() error) error {
	if info, err := os.Lstat(r.draft); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is in the way", r.draft)
	}
	f, err := os.OpenFile(r.draft, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if !r.hold(f) {
		return nil
	}
	info, err := f.Stat()
	if err == nil && info.Size() > 0 && undo != nil {
		err = undo()
	}
	if err != nil {
		return err
	}
	sys.BeforeMoving(f)
	return remove(r.draft)
}

// hold locks f, and reports whether it is still the draft.
func (r *replacement) hold(f *os.File) bool {
	sys.LockFile(f)
	held, errHeld := f.Stat()
	named, errNamed := os.Lstat(r.draft)
	return errHeld == nil && errNamed == nil && os.SameFile(held, named)
}

// fill puts the contents on disk.
func (r *replacement) fill() error {
	if r.stream {
		return nil
	}
	if err := r.writeTo(r.file); err != nil {
		return r.blame(err)
	}
	return r.blame(r.file.Sync())
}

// install puts the draft in the file's place.
func (r *replacement) install(keepOld bool) error {
	if r.stream {
		f, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_TRUNC, 0)
		if err != nil {
			return r.blame(err)
		}
		return r.blame(cmp.Or(r.writeTo(f), f.Close()))
	}
	if keepOld {
		if err := rename(r.target, Previous(r.target)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return r.blame(err)
		}
	}
	sys.BeforeMoving(r.file)
	if err := rename(r.draft, r.target); err != nil {
		return r.blame(err)
	}
	r.file.Close()
	r.file = nil
	return nil
}

// release removes a draft that was not installed.
func (r *replacement) release() {
	if r.file != nil {
		sys.BeforeMoving(r.file)
		_ = remove(r.draft) // or else the next writer does
		r.file.Close()
	}
	if r.unlock != nil {
		r.unlock()
	}
}

// blame restates an error about a draft as one about the path that the user knows.
func (r *replacement) blame(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: r.Path, Err: err}
}
