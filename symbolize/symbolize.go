// Package symbolize turns stack traces from the field into function names and source lines.
//
// A Symbolizer finds each frame's debug file by its build ID, or rebuilds it from the module. It
// takes a [Trace] or [Frame] values, as a crash server gets them in JSON, or a log of any text, in
// which it also decodes the traces of WAMR, Wasmtime, Wasmer, V8, SpiderMonkey and Dart. It works
// on every system that Go supports, whether or not Pith can run code there.
package symbolize

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/trace"
)

// A Trace is a [trace.Trace]. The JSON of a pith.Trap unmarshals into one.
type Trace = trace.Trace

// A Frame is a [trace.Frame].
type Frame = trace.Frame

// Options says where debug information comes from.
type Options struct {
	// DebugFiles are debug files, and folders that have debug files anywhere below them.
	DebugFiles []string
	// Servers are the URLs of debuginfod servers, which are asked for what DebugFiles lacks.
	// They are asked all at once, with the headers and limits that $DEBUGINFOD_HEADERS_FILE,
	// $DEBUGINFOD_TIMEOUT, $DEBUGINFOD_MAXTIME and $DEBUGINFOD_MAXSIZE set.
	Servers []string
	// CacheDir keeps what the servers send. The default is the folder that other clients use:
	// $DEBUGINFOD_CACHE_PATH, or else debuginfod_client in the user's cache.
	CacheDir string

	// Modules are .wasm files. One that has an image's code, such as the unstripped twin of the
	// module that it was built from, replaces a lost debug file. They also decode the traces of
	// other engines.
	Modules []string
	// DebugSource is a file of DWARF or a source map, to use in place of one that a module names.
	DebugSource string
	// BuildOptions are the flags that an image was built with, as a [trace.Image] lists them. They
	// are needed only to rebuild a debug file for a trace that has lost its header.
	BuildOptions []string
	// Target is that image's target, as a [trace.Image] gives it. Without one, each target is tried.
	Target string
	// PGO lists the profiles that guided the image's build, as pith.CompileOptions does. They are needed to rebuild its debug file.
	PGO []string
	// CompileMemoryLimit is the MemoryLimit of pith.CompileOptions, for rebuilding a debug file.
	CompileMemoryLimit uint64

	// ObfuscationMaps are files that "pith build --save-obfuscation-map" wrote. Each restores the
	// names in the frames of its own build, where there is no debug file.
	ObfuscationMaps []string

	// Warn, if set, is told of debug information in Modules that cannot be used, and of a log
	// that has no trace.
	Warn func(error)
}

// A Symbolizer symbolizes traces. It is safe for concurrent use. It keeps the debug information
// that it has used most recently in memory, and holds no file open.
type Symbolizer struct {
	finder  *locate.Finder
	modules []*module
	target  string
	options build.Options
	// builder has what all rebuilds share.
	builder build.Config
	maps    obfuscationMaps
	warn    func(error)

	mu     sync.Mutex
	builds map[string]*cachedBuild // by build ID
	clock  uint64                  // counts uses of builds
}

// New returns a Symbolizer. It is an error if a file in opts is not what it is given as.
func New(opts Options) (*Symbolizer, error) {
	finder, err := locate.New(locate.Options{Paths: opts.DebugFiles, Servers: opts.Servers, CacheDir: opts.CacheDir})
	if err != nil {
		return nil, err
	}
	options, err := build.ParseOptions(strings.Join(opts.BuildOptions, " "))
	if err != nil {
		return nil, err
	}
	if _, err := arch.ParseTarget(opts.Target); err != nil && opts.Target != "" {
		return nil, err
	}
	profiles, err := build.ReadProfiles(opts.PGO)
	if err != nil {
		return nil, err
	}
	options.PGO = cmp.Or(options.PGO, profiles.ID())
	s := &Symbolizer{finder: finder, target: opts.Target, options: options, warn: opts.Warn, builds: map[string]*cachedBuild{}}
	s.builder = build.Config{MemoryLimit: opts.CompileMemoryLimit, Profiles: profiles}
	for _, path := range opts.Modules {
		m, err := openModule(path, opts.DebugSource, opts.Warn)
		if err != nil {
			return nil, err
		}
		s.modules = append(s.modules, m)
	}
	if s.maps, err = readObfuscationMaps(opts.ObfuscationMaps); err != nil {
		return nil, err
	}
	return s, nil
}

// Trace returns t with its frames symbolized and inlined calls expanded. Frames that cannot be
// resolved stay as they were, and the error is then a [*MissingError].
func (s *Symbolizer) Trace(ctx context.Context, t Trace) (Trace, error) {
	j := s.newJob(ctx)
	t = j.trace(t)
	return t, j.err()
}

// Frames is like [Symbolizer.Trace], for frames alone. A frame that has an Offset but no BuildID
// is looked up in the first of the Modules that has code there.
func (s *Symbolizer) Frames(ctx context.Context, frames []Frame) ([]Frame, error) {
	t, err := s.Trace(ctx, Trace{Frames: frames})
	return t.Frames, err
}

// A MissingError tells of the frames that could not be resolved. All else was done.
type MissingError struct {
	// BuildIDs lists the builds that such frames belong to, in the order in which they came.
	// The frames of other WebAssembly engines have none.
	BuildIDs []string

	reasons []string
}

// Error gives a line for each build or other cause.
func (e *MissingError) Error() string {
	return strings.Join(e.reasons, "\n")
}
