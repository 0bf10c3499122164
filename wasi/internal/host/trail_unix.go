//go:build linux || darwin || freebsd

package host

import "cmp"

// A trail is the way from a root down to dir. It holds one descriptor, however deep it goes.
type trail struct {
	root, dir handle
	// above identifies the directories from the root to the parent of dir.
	above []Identity
}

func newTrail(root handle) trail { return trail{root: root, dir: root} }

func (t *trail) close() { t.moveTo(t.root) }

func (t *trail) moveTo(dir handle) {
	if t.dir != t.root {
		t.dir.close()
	}
	t.dir = dir
}

// enter moves to a child of dir, and takes its handle over.
func (t *trail) enter(child handle) error {
	here, err := t.dir.stat()
	t.above = append(t.above, here.Identity)
	t.moveTo(child)
	return err
}

// ascend moves back to the directory that the trail came from. If dir has been moved meanwhile, its
// parent could be anywhere.
func (t *trail) ascend() error {
	if len(t.above) == 0 {
		return ErrPerm
	}
	parent, err := t.dir.open("..", lookUp(false).flags())
	if err != nil {
		return err
	}
	t.moveTo(parent)
	last := len(t.above) - 1
	if stat, err := parent.stat(); err != nil || stat.Identity != t.above[last] {
		return cmp.Or(err, error(ErrNoent))
	}
	t.above = t.above[:last]
	return nil
}
