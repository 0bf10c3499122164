package host

// A trail is the way from a root down to dir. A directory has no entry ".." that the kernel could open, so
// those on the way stay open.
type trail struct {
	dir   handle
	above []handle
}

func newTrail(root handle) trail { return trail{dir: root} }

func (t *trail) close() {
	for t.ascend() == nil {
	}
}

// enter moves to a child of dir, and takes its handle over.
func (t *trail) enter(child handle) error {
	t.above, t.dir = append(t.above, t.dir), child
	return nil
}

// ascend moves back to the directory that the trail came from.
func (t *trail) ascend() error {
	if len(t.above) == 0 {
		return ErrPerm
	}
	t.dir.close()
	last := len(t.above) - 1
	t.above, t.dir = t.above[:last], t.above[last]
	return nil
}
