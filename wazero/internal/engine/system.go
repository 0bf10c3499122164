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
	// AwaitsInput is set while the guest polls its standard input. That wait is a real one, whatever Nanosleep does.
	AwaitsInput atomic.Bool
	// monotonic is Nanotime, except that it does not advance a fake.
	monotonic sys.Nanotime
	wasi      *wasi.System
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
		Monotonic: func() time.Duration { return time.Duration(s.monotonic()) },
	}
	if s.Nanosleep != nil {
		c.Sleep = s.sleep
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

func (s *System) sleep(ctx context.Context, d time.Duration) error {
	if !s.AwaitsInput.Load() {
		s.Nanosleep(int64(d))
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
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
		elapsed := new(fakeClock)
		s.WalltimeResolution, s.Walltime = 1000, func() (int64, int32) {
			ns := elapsed.read()
			return newYear2022 + ns/1e9, int32(ns % 1e9)
		}
	}
	s.monotonic = s.Nanotime
	if s.Nanotime == nil {
		elapsed := new(fakeClock)
		s.NanotimeResolution, s.Nanotime, s.monotonic = 1, elapsed.read, elapsed.next.Load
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

// A fakeClock starts at zero, and is a millisecond later at each reading.
type fakeClock struct{ next atomic.Int64 }

func (c *fakeClock) read() int64 {
	const tick = int64(time.Millisecond)
	return c.next.Add(tick) - tick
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
