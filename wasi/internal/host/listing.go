package host

import "io/fs"

// An Entry is a name in a directory.
type Entry struct {
	Name  string
	Inode uint64
	Type  fs.FileMode
}

// entrySize is what an Entry takes beside its name, with room for a slice of them to grow.
const entrySize = 48

// place is where in a directory a listing goes on. Zero is the start.
type place int64

// A Listing numbers the entries of a directory, other than "." and "..". It holds as many as its
// guest's allowance has room for, which is all of them unless there are very many. So their numbers
// stay the same while a guest removes them.
type Listing struct {
	dir   Directory
	guest *Guest
	// entries are numbered from first, take size bytes, and are followed by the one at next.
	entries []Entry
	first   uint64
	size    int
	next    place
	ended   bool
}

// List starts a listing, which must be closed.
func (g *Guest) List(dir Directory) *Listing { return &Listing{dir: dir, guest: g} }

// Entry returns entry i, or false if there is none.
func (l *Listing) Entry(op Op, i uint64) (Entry, bool, error) {
	if i < l.first {
		l.Close()
		*l = Listing{dir: l.dir, guest: l.guest}
	}
	for i-l.first >= uint64(len(l.entries)) {
		if l.ended {
			return Entry{}, false, nil
		}
		if err := l.advance(op); err != nil {
			return Entry{}, false, err
		}
	}
	return l.entries[i-l.first], true, nil
}

// advance replaces the entries with those that follow.
func (l *Listing) advance(op Op) error {
	l.first += uint64(len(l.entries))
	l.Close()
	room, more := l.guest.room(), false
	err := l.dir.list(l.next, func(entry Entry, next place) bool {
		l.entries, l.next = append(l.entries, entry), next
		l.size += entrySize + len(entry.Name)
		more = l.size >= room || op.Stopped()
		return !more
	})
	l.guest.buffered.Add(int64(l.size))
	l.ended = err == nil && !more
	if op.Stopped() {
		return ErrIntr
	}
	return err
}

// Close frees the entries.
func (l *Listing) Close() {
	l.guest.buffered.Add(-int64(l.size))
	l.entries, l.size = nil, 0
}
