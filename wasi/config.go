package wasi

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// A Config says what a guest can reach. The zero value grants nothing of the host's: no arguments,
// variables, files or sockets, an empty input, and outputs that are thrown away. The guest can
// still tell the time and get random bytes.
type Config struct {
	// Args are the command line, starting with the program's name.
	Args []string
	// Env is the environment, each entry in the form "NAME=value".
	Env []string

	// Stdin is read only when the guest reads or polls it. A Read that is still waiting when the
	// guest stops is left to finish on its own goroutine, and what it gets is lost.
	Stdin io.Reader
	// Stdout and Stderr get each write at once, and never both at the same time.
	Stdout, Stderr io.Writer

	// Mounts are the preopened directories. They get the descriptors from 3 on.
	Mounts []Mount
	// Listeners get the descriptors after the mounts. Once New has succeeded, they are the System's
	// to close.
	Listeners []net.Listener
	// MaxDescriptors limits how many descriptors the guest can have open. The default is 4096.
	// Unless it is more than that, the guest is also held to its share of the process's descriptors:
	// guests together get half of those, and none takes more than it leaves for the others.
	MaxDescriptors int
	// MaxThreads is how many threads the guest can have besides its first, through wasi-threads. By default it can
	// spawn none. Host functions, and Sleep, are called by all threads at once.
	MaxThreads int

	// Now tells the time of day. The default is [time.Now].
	Now func() time.Time
	// Monotonic tells the time since any start, and must not go back. The default is the real time since New.
	Monotonic func() time.Duration
	// Sleep passes the time when the guest waits with a timeout, which has expired once it returns nil. If ctx
	// ends first, as it does when a descriptor may be ready, Sleep should return ctx's error. The default is a timer.
	Sleep func(ctx context.Context, d time.Duration) error
	// Random is the source of random bytes. The default is crypto/rand.
	Random io.Reader
}

// A Mount gives the guest a tree of files: either Dir or FS.
type Mount struct {
	_ [0]func() // so that fields of any type can be added

	// Path is the guest's name for it, such as "/", "/data" or ".".
	Path string
	// Dir is a directory of the host. No path leads out of it, by ".." or by a link.
	Dir string
	// FS is a file system, which the guest can only read unless it is from [Writable]. It must confine its own paths.
	FS fs.FS
	// ReadOnly keeps the guest from changing either.
	ReadOnly bool
}

const defaultMaxDescriptors = 4096

// New opens what config names. The System must be closed.
func New(config Config) (*System, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	limit := cmp.Or(config.MaxDescriptors, defaultMaxDescriptors)
	s := &System{
		args:    newStringList(config.Args),
		env:     newStringList(config.Env),
		table:   table{limit: limit},
		threads: threads{most: config.MaxThreads},
		clock:   host.NewClock(time.Now),
		random:  rand.Reader,
		guest:   host.NewGuest(host.DescriptorLimit{Max: limit, Greedy: limit > defaultMaxDescriptors}),
	}
	if config.Now != nil {
		s.clock.Now = config.Now
	}
	s.clock.Elapsed, s.clock.Sleep = config.Monotonic, config.Sleep
	if config.Random != nil {
		s.random = config.Random
	}
	s.table.add(standardStream(s.guest.NewInput(config.Stdin), streamRights&^rightWrite))
	s.table.add(standardStream(s.guest.NewOutput(config.Stdout), streamRights&^rightRead))
	s.table.add(standardStream(s.guest.NewOutput(config.Stderr), streamRights&^rightRead))
	for i, mount := range config.Mounts {
		d, err := mount.open(i)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("mounting %q: %w", mount.Path, err), s.Close())
		}
		s.table.add(d)
	}
	for _, l := range config.Listeners {
		s.table.add(&descriptor{
			Resource: host.NewListener(l), kind: typeSocketStream, rights: listenerRights, inheriting: socketRights,
		})
	}
	s.table.numberGiven()
	return s, nil
}

func (config *Config) check() error {
	for _, arg := range config.Args {
		if strings.Contains(arg, "\x00") {
			return fmt.Errorf("argument %q contains a NUL", arg)
		}
	}
	for _, entry := range config.Env {
		if strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00") {
			return fmt.Errorf("environment entry %q is not of the form NAME=value", entry)
		}
	}
	switch {
	case slices.Contains(config.Listeners, nil):
		return errors.New("a listener is nil")
	case config.MaxDescriptors < 0:
		return errors.New("MaxDescriptors is negative")
	case config.MaxThreads < 0:
		return errors.New("MaxThreads is negative")
	}
	return nil
}

// open opens the mount at the given place in Config.Mounts.
func (m Mount) open(place int) (*descriptor, error) {
	dir, readOnly, err := host.Mount{Path: m.Path, Dir: m.Dir, FS: m.FS, ReadOnly: m.ReadOnly}.Open(place)
	return preopen(dir, m.Path, readOnly), err
}

func preopen(dir host.Directory, path string, readOnly bool) *descriptor {
	return &descriptor{
		Resource: dir, kind: typeDirectory, rights: directoryRights, inheriting: directoryRights | fileRights,
		readOnly: readOnly, mountPath: path,
	}
}

// standardStream makes s a character device, which is what isatty looks for, only if it is over a
// terminal. Over any other file it is still only a stream: the guest cannot seek or truncate it.
func standardStream(s *host.Stream, allowed rights) *descriptor {
	return &descriptor{Resource: s, kind: filetypeOf(s.Type()), rights: allowed}
}
