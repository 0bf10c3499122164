package wazero

import (
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/tetratelabs/wazero/internal/engine"
	"github.com/tetratelabs/wazero/sys"
)

// A ModuleConfig says what a module is called, and what it gets from WASI. By default that is nothing of
// the host's: even its clocks and its random bytes are fakes. It never changes: each method returns a copy.
type ModuleConfig interface {
	// WithName replaces the name that the module gives itself. Only the empty one can be used twice in a runtime.
	WithName(string) ModuleConfig
	// WithStartFunctions names the exports to call at first, if the module has them. The default is "_start".
	WithStartFunctions(...string) ModuleConfig

	WithArgs(...string) ModuleConfig
	// WithEnv sets one variable.
	WithEnv(key, value string) ModuleConfig
	WithStdin(io.Reader) ModuleConfig
	WithStdout(io.Writer) ModuleConfig
	WithStderr(io.Writer) ModuleConfig
	WithFSConfig(FSConfig) ModuleConfig
	// WithFS makes a file system the only mount, at "/".
	WithFS(fs.FS) ModuleConfig
	// WithRandSource replaces the default, which gives the same bytes in every run.
	WithRandSource(io.Reader) ModuleConfig

	// WithWalltime and WithNanotime replace clocks that are a millisecond later at each reading.
	WithWalltime(sys.Walltime, sys.ClockResolution) ModuleConfig
	WithNanotime(sys.Nanotime, sys.ClockResolution) ModuleConfig
	// WithNanosleep and WithOsyield replace functions that return at once.
	WithNanosleep(sys.Nanosleep) ModuleConfig
	WithOsyield(sys.Osyield) ModuleConfig
	// WithSysWalltime, WithSysNanotime and WithSysNanosleep use the real ones.
	WithSysWalltime() ModuleConfig
	WithSysNanotime() ModuleConfig
	WithSysNanosleep() ModuleConfig
}

// NewModuleConfig returns the defaults.
func NewModuleConfig() ModuleConfig { return &moduleConfig{StartFunctions: []string{"_start"}} }

type moduleConfig engine.ModuleConfig

func (c moduleConfig) WithName(name string) ModuleConfig {
	c.Name, c.HasName = name, true
	return &c
}

func (c moduleConfig) WithStartFunctions(names ...string) ModuleConfig {
	c.StartFunctions = slices.Clone(names)
	return &c
}

func (c moduleConfig) WithArgs(args ...string) ModuleConfig {
	c.Args = slices.Clone(args)
	return &c
}

func (c moduleConfig) WithEnv(key, value string) ModuleConfig {
	c.Env = withEntry(c.Env, engine.Variable{Key: key, Value: value}, func(v engine.Variable) string { return v.Key })
	return &c
}

// withEntry returns a copy of list that has entry, in place of the one with its key or else at the end.
func withEntry[T any](list []T, entry T, key func(T) string) []T {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, func(old T) bool { return key(old) == key(entry) }); i >= 0 {
		list[i] = entry
		return list
	}
	return append(list, entry)
}

func (c moduleConfig) WithStdin(r io.Reader) ModuleConfig {
	c.Stdin = r
	return &c
}

func (c moduleConfig) WithStdout(w io.Writer) ModuleConfig {
	c.Stdout = w
	return &c
}

func (c moduleConfig) WithStderr(w io.Writer) ModuleConfig {
	c.Stderr = w
	return &c
}

func (c moduleConfig) WithFSConfig(config FSConfig) ModuleConfig {
	c.Mounts = nil
	if given, ok := config.(*fsConfig); ok {
		c.Mounts = given.mounts
	}
	return &c
}

func (c moduleConfig) WithFS(fsys fs.FS) ModuleConfig {
	return c.WithFSConfig(NewFSConfig().WithFSMount(fsys, ""))
}

func (c moduleConfig) WithRandSource(r io.Reader) ModuleConfig {
	c.Random = r
	return &c
}

func (c moduleConfig) WithWalltime(now sys.Walltime, resolution sys.ClockResolution) ModuleConfig {
	c.Walltime, c.WalltimeResolution = now, resolution
	return &c
}

func (c moduleConfig) WithNanotime(now sys.Nanotime, resolution sys.ClockResolution) ModuleConfig {
	c.Nanotime, c.NanotimeResolution = now, resolution
	return &c
}

func (c moduleConfig) WithNanosleep(sleep sys.Nanosleep) ModuleConfig {
	c.Nanosleep, c.RealSleep = sleep, false
	return &c
}

func (c moduleConfig) WithOsyield(yield sys.Osyield) ModuleConfig {
	c.Osyield = yield
	return &c
}

func (c moduleConfig) WithSysWalltime() ModuleConfig {
	return c.WithWalltime(func() (int64, int32) {
		now := time.Now()
		return now.Unix(), int32(now.Nanosecond())
	}, sys.ClockResolution(time.Microsecond))
}

var processStart = time.Now()

func (c moduleConfig) WithSysNanotime() ModuleConfig {
	return c.WithNanotime(func() int64 { return int64(time.Since(processStart)) + 1 }, 1) // Go's guests refuse a time of zero.
}

func (c moduleConfig) WithSysNanosleep() ModuleConfig {
	c.Nanosleep, c.RealSleep = nil, true
	return &c
}
