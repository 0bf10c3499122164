// Package host has the files, streams, clocks and sockets that every version of WASI gives a guest.
// It knows no guest memory, descriptor numbers or rights, and holds all of WASI that is particular
// to an operating system.
//
// One goroutine at a time uses a [Guest] and its resources. Its threads take turns, through [Waiter]s.
// No [Buffers] are kept, or passed to
// another goroutine, so they may be views of a guest's memory.
//
// Files that end in _unix are for Linux, macOS and FreeBSD. Those that end in _posix stand in for the
// calls that only Linux has, and the build tag pith_posix chooses them there too, so that tests can
// run them. What is left for macOS and FreeBSD alone is in system_darwin.go and system_freebsd.go.
package host

// A Resource is a *File, a Directory, a *Stream or a *Listener.
type Resource interface {
	Stat() (Stat, error)
	Close() error
}

// A Node is a resource in a file system.
type Node interface {
	Resource
	SetTimes(Times) error
	// Sync waits until the changes are on the disk.
	Sync(Op) error
}
