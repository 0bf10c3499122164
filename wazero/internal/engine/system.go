package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/wasi"

	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/internal/filesystem"
	"github.com/tetratelabs/wazero/sys"
)

// A ModuleConfig is what a module is instantiated with. What is nil gets wazero's default, which is often a fake.
type ModuleConfig struct {
	Name           string
	HasName        bool
	StartFunctions []string

	Args           []string
	Env            []Variable
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Random         io.Reader
	Mounts         []filesystem.Mount

	Walltime                               sys.Walltime
	Nanotime                               sys.Nanotime
	WalltimeResolution, NanotimeResolution sys.ClockResolution
	// RealSleep is for when there is no Nanosleep.
	Nanosleep sys.Nanosleep
	RealSleep bool
	Osyield   sys.Osyield
}

// A Variable is one of the environment's.
type Variable struct{ Key, Value string }

// A System is what a module's host functions can use: its config, with the defaults filled in.
type System struct {
	ModuleConfig
	wasi *wasi.System
}

// maxDescriptors is more than a process has, since wazero sets no limit.
const maxDescriptors = 1 << 24

func newSystem(ctx context.Context, config *ModuleConfig) (*System, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &System{ModuleConfig: *config}
	s.fillDefaults()
	c := wasi.Config{
		Args: s.Args, Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr, Random: s.Random, MaxDescriptors: maxDescriptors,
		Now: func() time.Time {
			sec, nsec := s.Walltime()
			return time.Unix(sec, int64(nsec))
		},
	}
	if sleep := s.Nanosleep; sleep != nil {
		c.Sleep = func(_ context.Context, d time.Duration) error {
			sleep(int64(d))
			return nil
		}
	}
	for _, v := range s.Env {
		c.Env = append(c.Env, v.Key+"="+v.Value)
	}
	for _, m := range s.Mounts {
		c.Mounts = append(c.Mounts, m.Open())
	}
	var err error
	if c.Listeners, err = listenAt(contextkey.Value[[]string](ctx, contextkey.Listeners)); err == nil {
		s.wasi, err = wasi.New(c)
	}
	if err != nil {
		for _, l := range c.Listeners {
			l.Close()
		}
		return nil, err
	}
	return s, nil
}

// listenAt returns the listeners that it has opened even with an error.
func listenAt(addresses []string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func (c *ModuleConfig) check() error {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	for _, v := range c.Env {
		switch {
		case v.Key == "":
			return errors.New("environ invalid: empty key")
		case strings.Contains(v.Key, "="):
			return errors.New("environ invalid: key contains '=' character")
		case hasNUL(v.Key) || hasNUL(v.Value):
			return errors.New("environ invalid: contains NUL character")
		}
	}
	switch {
	case slices.ContainsFunc(c.Args, hasNUL):
		return errors.New("args invalid: contains NUL character")
	case c.Walltime != nil && c.WalltimeResolution == 0:
		return fmt.Errorf("invalid Walltime resolution: %d", c.WalltimeResolution)
	case c.Nanotime != nil && c.NanotimeResolution == 0:
		return fmt.Errorf("invalid Nanotime resolution: %d", c.NanotimeResolution)
	}
	return nil
}

func (s *System) fillDefaults() {
	if s.Walltime == nil {
		const newYear2022 = 1640995200
		elapsed := fakeClock()
		s.WalltimeResolution, s.Walltime = 1000, func() (int64, int32) {
			ns := elapsed()
			return newYear2022 + ns/1e9, int32(ns % 1e9)
		}
	}
	if s.Nanotime == nil {
		s.NanotimeResolution, s.Nanotime = 1, fakeClock()
	}
	if s.Nanosleep == nil && !s.RealSleep {
		s.Nanosleep = func(int64) {}
	}
	if s.Osyield == nil {
		s.Osyield = func() {}
	}
	if s.Random == nil {
		s.Random = new(fakeRandom)
	}
	if s.Stdout == nil {
		s.Stdout = io.Discard
	}
	if s.Stderr == nil {
		s.Stderr = io.Discard
	}
}

// fakeClock starts at zero, and is a millisecond later at each reading.
func fakeClock() sys.Nanotime {
	var readings atomic.Int64
	return func() int64 { return (readings.Add(1) - 1) * int64(time.Millisecond) }
}

// fakeRandom gives the bytes that wazero's guests get by default. Seeding takes longer than instantiating, so it waits.
type fakeRandom struct {
	mu     sync.Mutex
	source *rand.Rand
}

func (f *fakeRandom) Read(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.source == nil {
		f.source = rand.New(rand.NewSource(42))
	}
	return f.source.Read(p)
}
