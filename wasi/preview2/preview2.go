// Package preview2 gives components WASI 0.2, in any of its versions: arguments, streams, clocks, randomness,
// files, sockets and HTTP. It has the same host layer as package wasi, and confines a guest in the same way.
//
// [Run] runs a command from start to end, and [NewHandler] serves HTTP with a component. For one with other
// imports too, make a [System] with [New] and instantiate through it.
//
// A guest reaches only what its [Config] names. When a call's context ends, so does a guest that is waiting.
package preview2

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// A Config says what a guest can reach. The zero value grants nothing of the host's.
type Config struct {
	// Config is as for preview 1, without Listeners and MaxThreads. Its strings must be valid UTF-8.
	wasi.Config
	Network Network
	// MaxBufferBytes bounds the headers, and the bytes on their way out, that the host holds for the guest.
	// The default is 64 MiB. Past it, the guest's call fails with an error that matches [pith.ErrLimit].
	MaxBufferBytes int64
}

const (
	defaultMaxDescriptors = 4096
	defaultMaxBufferBytes = 64 << 20
)

// A System is one instance's view of the host.
type System struct {
	// inUse is held during a WASI function, and guards all that changes but for the atomic fields.
	inUse sync.Mutex

	args, env []string
	clock     host.Clock
	random    io.Reader
	guest     *host.Guest
	standard  [3]*host.Stream
	preopens  []preopen
	network   *network

	// descriptors counts the files and sockets that are open, and buffered the bytes that are held.
	descriptors, buffered       atomic.Int64
	maxDescriptors, maxBuffered int64
	// backlog has the streams with bytes that the guest has written, and that have had to wait.
	backlog []*outputStream
	// lingering counts those that are gone, and whose connections are still sending that.
	lingering atomic.Int64
	scratch   []byte

	// alive ends with the System, and so do the requests and lookups that are under way.
	alive context.Context
	end   context.CancelFunc
}

// New opens what config names. The System must be closed.
func New(config Config) (*System, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	policy, err := config.Network.policy()
	if err != nil {
		return nil, err
	}
	return open(&config, policy)
}

func open(config *Config, policy *policy) (*System, error) {
	limit := cmp.Or(config.MaxDescriptors, defaultMaxDescriptors)
	s := &System{
		args: slices.Clone(config.Args), env: slices.Clone(config.Env), clock: host.NewClock(time.Now), random: cmp.Or(config.Random, rand.Reader),
		guest:          host.NewGuest(host.DescriptorLimit{Max: limit, Greedy: limit > defaultMaxDescriptors}),
		network:        &network{policy: policy},
		maxDescriptors: int64(limit), maxBuffered: cmp.Or(config.MaxBufferBytes, defaultMaxBufferBytes),
	}
	s.alive, s.end = context.WithCancel(context.Background())
	if config.Now != nil {
		s.clock.Now = config.Now
	}
	s.clock.Elapsed, s.clock.Sleep = config.Monotonic, config.Sleep
	s.standard = [...]*host.Stream{s.guest.NewInput(config.Stdin), s.guest.NewOutput(config.Stdout), s.guest.NewOutput(config.Stderr)}
	for i, m := range config.Mounts {
		dir, readOnly, err := host.Mount{Path: m.Path, Dir: m.Dir, FS: m.FS, ReadOnly: m.ReadOnly}.Open(i)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("mounting %q: %w", m.Path, err), s.Close())
		}
		s.preopens = append(s.preopens, preopen{m.Path, s.newDescriptor(dir, flagRead, readOnly)})
	}
	return s, nil
}

func (config *Config) check() error {
	texts := slices.Concat(config.Args, config.Env)
	for _, m := range config.Mounts {
		texts = append(texts, m.Path)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%q is not valid UTF-8, as every string of a component must be", text)
		}
	}
	for _, entry := range config.Env {
		if strings.Index(entry, "=") < 1 {
			return fmt.Errorf("environment entry %q is not of the form NAME=value", entry)
		}
	}
	switch {
	case len(config.Listeners) > 0:
		return errors.New("WASI 0.2 cannot pass a listener to a guest: allow it to listen by itself")
	case config.MaxThreads != 0:
		return errors.New("WASI 0.2 has no threads")
	case config.MaxDescriptors < 0 || config.MaxBufferBytes < 0:
		return errors.New("a limit is negative")
	}
	return nil
}

// WithSystem attaches s to an instance. [Define] must have added WASI to the instance's imports.
func WithSystem(s *System) pith.InstanceOption { return pith.WithState(s) }

// Instantiate instantiates c with this System. If imports is nil, the component can import only WASI.
// Otherwise [Define] must have added WASI to it.
func (s *System) Instantiate(ctx context.Context, c *component.Component, imports *component.Imports, options ...pith.InstanceOption) (*component.Instance, error) {
	if imports == nil {
		imports = onlyWASI()
	}
	return c.Instantiate(ctx, imports, append(slices.Clip(options), WithSystem(s))...)
}

// Close ends what the guest has under way, and lets go of the mounts. What the guest has opened is closed
// with its instance. Close may be called from any goroutine, and more than once. A guest that goes on using the
// System is stopped with [pith.ErrClosed].
func (s *System) Close() error {
	s.guest.Cancel()
	s.end()
	return s.release()
}

// release closes what the System holds, or leaves that to a WASI function that is in progress.
func (s *System) release() (err error) {
	if !s.inUse.TryLock() {
		return nil
	}
	defer s.inUse.Unlock()
	for i, stream := range s.standard {
		if stream != nil {
			err, s.standard[i] = errors.Join(err, stream.Close()), nil
		}
	}
	for _, p := range s.preopens {
		err = errors.Join(err, p.Close())
	}
	s.preopens = nil
	s.network.close()
	return err
}

// hold accounts for bytes that the host keeps for the guest. A negative count gives them back, which never fails.
func (s *System) hold(bytes int) error {
	if s.buffered.Add(int64(bytes)) > s.maxBuffered && bytes > 0 {
		s.buffered.Add(-int64(bytes))
		return fmt.Errorf("%w: the guest has more than %d bytes of headers and unsent data in the host", pith.ErrLimit, s.maxBuffered)
	}
	return nil
}

func (s *System) letGo(bytes int) { s.buffered.Add(-int64(bytes)) }

// Run instantiates a command, which may import nothing but WASI, and runs it as [Start] does.
func Run(ctx context.Context, c *component.Component, config Config, options ...pith.InstanceOption) (err error) {
	system, err := New(config)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, system.Close()) }()
	inst, err := system.Instantiate(ctx, c, nil, options...)
	if err != nil {
		return ignoreSuccess(err)
	}
	defer func() { err = cmp.Or(err, inst.Close()) }()
	return Start(ctx, inst)
}

// Start runs a command, by calling the function run of wasi:cli/run. The result is nil if that succeeds, or
// exits with the code 0. Otherwise it is or wraps a [*wasi.ExitError], unless the guest has trapped.
// If the guest has left bytes for a connection that is full, Start waits up to 30 seconds for them to go.
func Start(ctx context.Context, inst *component.Instance) error {
	run := inst.Func("wasi:cli/run@0.2.0#run")
	if run.Type().Signature() != "func() -> result" {
		return errors.New("the component is not a WASI command: it does not export wasi:cli/run")
	}
	var code int
	err := run.CallTyped(ctx, nil, func(result component.In) { code, _ = result.Case() })
	if s, ok := pith.State[*System](inst.Core()); ok && (err == nil || errors.As(err, new(*wasi.ExitError))) {
		s.linger(ctx)
	}
	if err != nil || code == 0 {
		return ignoreSuccess(err)
	}
	return &wasi.ExitError{Code: 1}
}

func ignoreSuccess(err error) error {
	if exit, ok := errors.AsType[*wasi.ExitError](err); ok && exit.Code == 0 {
		return nil
	}
	return err
}
