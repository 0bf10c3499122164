package symbolize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
)

// module is a .wasm file that was given in place of debug files.
type module struct {
	path    string
	binary  []byte
	source  source.Options
	info    *source.Info
	decoder *foreign.Decoder

	mu       sync.Mutex
	rebuilds map[build.Options]rebuilt
}

// rebuilt is what compiling a module with some options gave.
type rebuilt struct {
	id      image.BuildID
	symbols symbols
	err     error
}

func openModule(path, debugSource string, warn func(error)) (*module, error) {
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, err := wasm.Decode(binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	opts := source.Options{Dir: filepath.Dir(path), File: debugSource}
	if warn != nil {
		opts.Warn = func(err error) { warn(fmt.Errorf("%s: %w", path, err)) }
	}
	info := source.New(decoded, opts)
	return &module{
		path: path, binary: binary, source: opts, info: info,
		decoder:  foreign.NewDecoder(path, binary, decoded, info),
		rebuilds: map[build.Options]rebuilt{},
	}, nil
}

func (s *Symbolizer) decoders() []*foreign.Decoder {
	decoders := make([]*foreign.Decoder, len(s.modules))
	for i, m := range s.modules {
		decoders[i] = m.decoder
	}
	return decoders
}

// rebuild compiles the modules again, in search of that with the code of a build which tells the
// most. The version is empty if the trace has lost its header.
func (s *Symbolizer) rebuild(ctx context.Context, id image.BuildID, version, flags string) (*symbols, error) {
	options := s.options
	if version != "" {
		if version != build.Version {
			return nil, fmt.Errorf("rebuilding it takes Pith %s, which built the image; this is %s", version, build.Version)
		}
		var err error
		if options, err = build.ParseOptions(flags); err != nil {
			return nil, fmt.Errorf("the options in the trace's header cannot be used: %w", err)
		}
	}
	var best *symbols
	var reasons []string
	for _, m := range s.modules {
		switch r := m.compile(ctx, options, s.compileMemory); {
		case r.err != nil:
			reasons = append(reasons, fmt.Sprintf("%s cannot be compiled: %v", m.path, r.err))
		case !r.id.SameCode(id):
			reasons = append(reasons, m.path+" does not match it")
		case r.id == id && r.symbols.source.HasLines():
			return &r.symbols, nil
		case best == nil || r.symbols.source.Detail() > best.source.Detail(), r.id == id && r.symbols.source.Detail() == best.source.Detail():
			r.symbols.twin, best = r.id != id, &r.symbols
		}
	}
	if best != nil {
		return best, nil
	}
	if version == "" {
		reasons = append(reasons, "without the trace's header, the version of Pith and the build options may be at fault too")
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

func (m *module) compile(ctx context.Context, options build.Options, memory uint64) rebuilt {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.rebuilds[options]
	if ok {
		return r
	}
	out, err := build.Compile(ctx, m.binary, build.Config{Options: options, MemoryLimit: memory, SourceDir: m.source.Dir, SourceFile: m.source.File, Warn: m.source.Warn})
	r.err = err
	if err == nil {
		r.id, r.symbols = out.Image.BuildID, symbolsOf(out.Layout(), out.Resolver())
		r.symbols.source = out.Source()
		r.err = out.Image.Close()
	}
	if ctx.Err() == nil {
		m.rebuilds[options] = r
	}
	return r
}
