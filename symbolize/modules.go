package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/trace"
)

// module is a .wasm file that was given in place of debug files.
type module struct {
	path   string
	binary []byte
	source source.Options
	info   *source.Info
	// decoder is nil for a component, which serves only for the traces of Pith.
	decoder *foreign.Decoder
	// hasHints is set if a stripped copy has other code.
	hasHints bool

	mu       sync.Mutex
	rebuilds map[recipe]rebuilt
}

// A recipe is one way to compile a module.
type recipe struct {
	target  arch.Target
	options build.Options
	noHints bool
}

// rebuilt is what compiling a module by some recipe gave.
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
	decoded, err := fuse.Decode(binary, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	opts := source.Options{Dir: filepath.Dir(path), File: debugSource}
	if warn != nil {
		opts.Warn = func(err error) { warn(fmt.Errorf("%s: %w", path, err)) }
	}
	info := source.New(decoded, opts)
	m := &module{path: path, binary: binary, source: opts, info: info, hasHints: len(decoded.BranchHints()) > 0, rebuilds: map[recipe]rebuilt{}}
	if decoded.Manifest == nil {
		m.decoder = foreign.NewDecoder(path, binary, decoded, info)
	}
	return m, nil
}

func (s *Symbolizer) decoders() (decoders []*foreign.Decoder) {
	for _, m := range s.modules {
		if m.decoder != nil {
			decoders = append(decoders, m.decoder)
		}
	}
	return decoders
}

// recipes returns the ways in which a build may have been made, the likeliest first. The header has no
// version if the trace has lost it.
func (s *Symbolizer) recipes(header trace.Image) ([]recipe, error) {
	options := s.options
	if header.Version != "" {
		if header.Version != build.Version {
			return nil, fmt.Errorf("rebuilding it takes Pith %s, which built the image; this is %s", header.Version, build.Version)
		}
		var err error
		if options, err = build.ParseOptions(strings.Join(header.Options, " ")); err != nil {
			return nil, fmt.Errorf("the options in the trace's header cannot be used: %w", err)
		}
	}
	if name := cmp.Or(header.Target, s.target); name != "" {
		target, err := arch.ParseTarget(name)
		if err != nil {
			return nil, fmt.Errorf("the target in the trace's header cannot be used: %w", err)
		}
		return []recipe{{target: target, options: options}}, nil
	}
	recipes := []recipe{{target: image.DefaultTarget(), options: options}}
	for _, target := range arch.Targets() {
		if r := (recipe{target: target, options: options}); !slices.Contains(recipes, r) {
			recipes = append(recipes, r)
		}
	}
	return recipes, nil
}

// rebuild compiles the modules again, in search of that with the code of a build which tells the most.
func (s *Symbolizer) rebuild(ctx context.Context, id image.BuildID, header trace.Image) (*symbols, error) {
	recipes, err := s.recipes(header)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, how := range recipes {
		var best *symbols
		if best, reasons = s.rebuildBy(ctx, id, how); best != nil {
			return best, nil
		}
	}
	if header.Version == "" {
		reasons = append(reasons, "without the trace's header, the version of Pith and the build options may be at fault too")
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// rebuildBy returns the best symbols that one recipe gives, or else why each module gave none.
func (s *Symbolizer) rebuildBy(ctx context.Context, id image.BuildID, how recipe) (best *symbols, reasons []string) {
	for _, m := range s.modules {
		r := m.compile(ctx, how, s.builder)
		if m.hasHints && r.err == nil && !r.id.SameCode(id) {
			r = m.compile(ctx, recipe{how.target, how.options, true}, s.builder)
		}
		switch {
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
	return best, reasons
}

func (m *module) compile(ctx context.Context, how recipe, config build.Config) rebuilt {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.rebuilds[how]
	if ok {
		return r
	}
	config.Target, config.Options, config.NoHints = how.target, how.options, how.noHints
	config.SourceDir, config.SourceFile, config.Warn = m.source.Dir, m.source.File, m.source.Warn
	out, err := build.Compile(build.WithDecoder(ctx, fuse.Decode), m.binary, config)
	r.err = err
	if err == nil {
		r.id, r.symbols = out.Image.BuildID, symbolsOf(out.Layout(), out.Resolver())
		r.symbols.source = out.Source()
		r.err = out.Image.Close()
	}
	if ctx.Err() == nil {
		m.rebuilds[how] = r
	}
	return r
}
