//go:build linux || darwin || freebsd || windows

package host

import (
	"cmp"
	"errors"
	"strings"
)

// This file confines paths to a directory. Linux does that itself, with openat2. Elsewhere, and where
// that call is missing or filtered, a walk gives the same answers: it passes the system one name at
// a time, in calls that follow no link, and reads the links itself. It never compares names, so it
// does not matter which of them a file system takes for the same.

// errMustWalk is the answer of a system that cannot confine a path.
var errMustWalk = errors.New("the path must be walked")

func openByWalking(op Op, root handle, path string, how OpenMode) (handle, error) {
	w := newWalk(root)
	defer w.close()
	w.follow = how.Follow && !how.mustBeNew()
	w.creating = how.Create
	e, err := w.resolve(op, path)
	if err != nil {
		return noHandle, err
	}
	how.Directory = how.Directory || e.slash
	return e.dir.openEntry(e.name, how)
}

// A walk resolves a path below a root.
type walk struct {
	trail
	links int
	// follow is for a link at the end of the path. When creating, that cannot end in a slash.
	follow, creating bool
}

func newWalk(root handle) *walk { return &walk{trail: newTrail(root)} }

// resolve moves to the directory that holds what path names, and returns its entry there. That is
// never "..", but it may have become a link, which the caller must not follow.
func (w *walk) resolve(op Op, path string) (_ entry, err error) {
	for !op.Stopped() {
		name, rest, slash := strings.Cut(path, "/")
		rest = strings.TrimLeft(rest, "/")
		target := ""
		switch {
		case name == "": // an absolute path
			return entry{}, ErrPerm
		case name == "..":
			rest, err = cmp.Or(rest, "."), w.ascend()
		case name == "." && rest == "":
			return entry{w.dir, name, false}, nil
		case name == ".":
		case rest != "":
			target, err = w.descend(name)
		case slash && w.creating:
			return entry{}, ErrIsdir
		case !slash && !w.follow:
			return entry{w.dir, name, false}, nil
		default:
			if target, err = w.dir.readlink(name); err != nil {
				return entry{w.dir, name, slash}, nil // it is no link, and the caller's use of it tells what else is wrong
			}
		}
		switch {
		case err != nil:
			return entry{}, err
		case target == "":
			path = rest
		case w.links == maxLinks:
			return entry{}, ErrLoop
		default:
			w.links++
			path = target + path[len(name):]
		}
	}
	return entry{}, ErrIntr
}

// descend moves into a directory, or returns the target if name is a link.
func (w *walk) descend(name string) (target string, err error) {
	child, err := w.dir.openEntry(name, lookUp(false))
	if err == nil {
		return "", w.enter(child)
	}
	if target, linkErr := w.dir.readlink(name); linkErr == nil {
		return target, nil
	}
	return "", err
}
