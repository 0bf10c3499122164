package host

import (
	"cmp"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// This file confines paths to a directory. The kernel does that with openat2, since Linux 5.6. Where
// the call is missing or filtered, a walk gives the same answers: it passes the kernel one name at
// a time, in calls that follow no link, and reads the links itself.

const (
	maxLinks = 40 // as in Linux
	// lookUp opens a directory only to look names up in it, which needs no right to read it.
	lookUp = unix.O_PATH | unix.O_DIRECTORY
)

// openBeneath is openat for a path that must stay below root, or give ErrPerm.
func openBeneath(op Op, root handle, path string, flags int) (handle, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = newFileMode
	}
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat2(int(root), path, &how)
		return err
	})
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EXDEV:
		return noHandle, ErrPerm
	case unix.ENOSYS, unix.EPERM: // what filters answer
	case unix.EAGAIN: // something, anywhere, was renamed while the kernel resolved a ".."
	case unix.ELOOP: // the kernel counts links twice if it has to start again
	default:
		return handle(fd), err
	}
	return openByWalking(op, root, path, flags)
}

func openByWalking(op Op, root handle, path string, flags int) (handle, error) {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	w := newWalk(root)
	defer w.close()
	w.follow = flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive
	w.creating = flags&unix.O_CREAT != 0
	name, mustBeDirectory, err := w.resolve(op, path)
	if err != nil {
		return noHandle, err
	}
	if mustBeDirectory {
		flags |= unix.O_DIRECTORY
	}
	return w.dir.openEntry(name, flags)
}

// A walk resolves a path below a root. It holds one descriptor, however deep it goes.
type walk struct {
	root, dir handle
	// above identifies the directories from the root to the parent of dir.
	above []Identity
	links int
	// follow is for a link at the end of the path. When creating, that cannot end in a slash.
	follow, creating bool
}

func newWalk(root handle) *walk { return &walk{root: root, dir: root} }

func (w *walk) close() { w.moveTo(w.root) }

func (w *walk) moveTo(dir handle) {
	if w.dir != w.root {
		w.dir.close()
	}
	w.dir = dir
}

// resolve moves to the directory that holds what path names, and returns its name there. That is
// never "..", but it may have become a link, which the caller must not follow.
func (w *walk) resolve(op Op, path string) (name string, mustBeDirectory bool, err error) {
	for !op.Stopped() {
		name, rest, slash := strings.Cut(path, "/")
		rest = strings.TrimLeft(rest, "/")
		target := ""
		switch {
		case name == "": // an absolute path
			return "", false, ErrPerm
		case name == "..":
			rest, err = cmp.Or(rest, "."), w.ascend()
		case name == "." && rest == "":
			return name, false, nil
		case name == ".":
		case rest != "":
			target, err = w.descend(name)
		case slash && w.creating:
			return "", false, ErrIsdir
		case !slash && !w.follow:
			return name, false, nil
		default:
			if target, err = w.dir.readlink(name); err != nil {
				return name, slash, nil // it is no link, and the caller's use of it tells what else is wrong
			}
		}
		switch {
		case err != nil:
			return "", false, err
		case target == "":
			path = rest
		case w.links == maxLinks:
			return "", false, ErrLoop
		default:
			w.links++
			path = target + path[len(name):]
		}
	}
	return "", false, ErrIntr
}

// descend moves into a directory, or returns the target if name is a link.
func (w *walk) descend(name string) (target string, err error) {
	here, err := w.dir.stat()
	if err != nil {
		return "", err
	}
	child, err := w.dir.openEntry(name, lookUp)
	if err != nil {
		if target, linkErr := w.dir.readlink(name); linkErr == nil {
			return target, nil
		}
		return "", err
	}
	w.above = append(w.above, here.Identity)
	w.moveTo(child)
	return "", nil
}

// ascend moves back to the directory that the walk came from. If dir has been moved meanwhile, its
// parent could be anywhere.
func (w *walk) ascend() error {
	if len(w.above) == 0 {
		return ErrPerm
	}
	parent, err := w.dir.openEntry("..", lookUp)
	if err != nil {
		return err
	}
	w.moveTo(parent)
	last := len(w.above) - 1
	if stat, err := parent.stat(); err != nil || stat.Identity != w.above[last] {
		return cmp.Or(err, error(ErrNoent))
	}
	w.above = w.above[:last]
	return nil
}
