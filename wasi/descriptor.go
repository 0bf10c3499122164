package wasi

import (
	"errors"
	"slices"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// fd is a descriptor's number.
type fd uint32

// fdflags change how a descriptor reads and writes.
type fdflags uint32

const (
	flagAppend fdflags = 1 << iota
	flagDsync
	flagNonblock
	flagRsync
	flagSync

	syncFlags = flagDsync | flagRsync | flagSync
	allFlags  = flagAppend | flagNonblock | syncFlags
)

// descriptor is an open resource with what the guest may do to it.
type descriptor struct {
	host.Resource
	kind  filetype
	flags fdflags
	// inheriting bounds the rights of what is opened through this descriptor.
	rights, inheriting rights
	// readOnly is kept apart from the rights, because wasi-libc silently asks for no more than
	// a directory hands down: opening to write would succeed, and only the write would fail.
	readOnly bool
	// mountPath is the guest's name for a preopened directory.
	mountPath string
	// given is set if the host gave it, under the number givenAs. Otherwise openedAs is the end of its path, if it has one.
	given    bool
	givenAs  fd
	openedAs string
	// listing is what fd_readdir's cookies index.
	listing *host.Listing
	// users counts the turns that have got it. If it is closed meanwhile, it is closing until the last has ended.
	users   int
	closing bool
}

func (d *descriptor) close() error {
	if d.closing = true; d.users > 0 {
		return nil
	}
	if d.listing != nil {
		d.listing.Close()
	}
	return d.Close()
}

// file returns the file of anything but a directory that was opened by its path, or nil.
func (d *descriptor) file() *host.File {
	if s, ok := d.Resource.(*host.Stream); ok {
		return s.File()
	}
	f, _ := d.Resource.(*host.File)
	return f
}

// allows says why d cannot be used in a way that needs the given rights, if it cannot.
func (d *descriptor) allows(need rights) errno {
	missing := need &^ d.rights
	switch {
	case missing&(rightRead|rightWrite) != 0:
		return host.ErrBadf
	case missing != 0:
		return host.ErrNotcapable
	case d.readOnly && need&changeRights != 0:
		return host.ErrRofs
	}
	return success
}

func (d *descriptor) blocking() bool { return d.flags&flagNonblock == 0 }

// table maps numbers to descriptors. As in POSIX, a new one gets the lowest free number.
type table struct {
	slots []*descriptor
	limit int
	// No slot below firstFree is free.
	firstFree int
	// turn is that of the call which has the System, if that has one.
	turn *turn
}

// get returns descriptor n if it has the given rights.
func (t *table) get(n fd, need rights) (*descriptor, errno) {
	if uint64(n) >= uint64(len(t.slots)) || t.slots[n] == nil {
		return nil, host.ErrBadf
	}
	if t.turn != nil {
		t.turn.use(t.slots[n])
	}
	return t.slots[n], t.slots[n].allows(need)
}

// full reports whether add would pass the limit.
func (t *table) full() bool {
	return t.nextFree() >= t.limit
}

func (t *table) nextFree() int {
	if i := slices.Index(t.slots[t.firstFree:], nil); i >= 0 {
		t.firstFree += i
	} else {
		t.firstFree = len(t.slots)
	}
	return t.firstFree
}

func (t *table) add(d *descriptor) fd {
	n := t.nextFree()
	if n == len(t.slots) {
		t.slots = append(t.slots, nil)
	}
	t.slots[n] = d
	return fd(n)
}

// remove frees the number n, without closing its descriptor.
func (t *table) remove(n fd) {
	t.slots[n] = nil
	t.firstFree = min(t.firstFree, int(n))
}

func (t *table) closeAll() error {
	var errs []error
	for _, d := range t.slots {
		if d != nil {
			errs = append(errs, d.close())
		}
	}
	t.slots, t.firstFree = nil, 0
	return errors.Join(errs...)
}

// lookup returns descriptor n and its resource, which must be an R and have the given rights.
// wrongKind is the errno for a resource of another kind.
func lookup[R host.Resource](t *table, n fd, need rights, wrongKind errno) (*descriptor, R, errno) {
	var r R
	d, e := t.get(n, 0)
	if e != success {
		return nil, r, e
	}
	r, ok := d.Resource.(R)
	if !ok {
		return nil, r, wrongKind
	}
	return d, r, d.allows(need)
}
