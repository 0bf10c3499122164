package symbolize

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/trace"
)

const (
	// maxCachedBuilds bounds the memory of a server that sees many builds.
	maxCachedBuilds = 32
	// retryAfter is how long a build counts as missing before it is searched for again.
	retryAfter = 10 * time.Second
)

// symbols is the debug information of one build, by Pith or by Dart.
type symbols struct {
	resolver *debuginfo.Resolver
	stubs    []debuginfo.Stub
	// twin is set if the source information is not the build's own, so that it may have
	// another number of source frames at an address.
	twin bool
	// source is set if the symbols come from a module.
	source *source.Info
	// bodies is set if the build records its frames.
	bodies func() *debuginfo.Bodies

	dart *dart.File
}

// frames returns the frames at the place that raw gives, or none if that is not in the code. It
// may put them in room.
func (sym *symbols) frames(raw Frame, room []Frame) []Frame {
	calls := sym.recordedCall(raw.Offset)
	raw = Frame{BuildID: raw.BuildID, Address: raw.Address, Exact: raw.Exact, Values: raw.Values}
	address, kind := raw.Address, frametable.Plain
	if !raw.Exact {
		address, kind = address-1, frametable.Call
	}
	if sym.dart != nil {
		frames := sym.dart.Frames(uint64(address))
		for i := range frames {
			frames[i].BuildID, frames[i].Address, frames[i].Exact = raw.BuildID, raw.Address, raw.Exact
		}
		return frames
	}
	pc := address - image.CodeAddress
	if calls == nil {
		if address < image.CodeAddress {
			return nil
		}
		calls = sym.resolver.Resolve(pc, kind)
	}
	if len(calls) > 0 {
		if raw.Values != "" {
			last := &calls[len(calls)-1]
			last.Locals = sym.resolver.Locals(last.Func)
		}
		return traces.AppendExpanded(room[:0], raw, calls)
	}
	for _, stub := range sym.stubs {
		if pc-stub.Start < stub.Size {
			raw.Name = stub.Name
			return []Frame{raw}
		}
	}
	return nil
}

// names reports whether a frame that sym gave has a name, and not just that of an export.
func (sym *symbols) names(f *Frame) bool {
	return f.Name != "" && (sym.source == nil || !f.HasFunc || f.Module != "" || sym.source.HasName(wasm.FuncIndex(f.Func)))
}

// cachedBuild is a search for one build's symbols. Its result is set once done is closed.
type cachedBuild struct {
	header  string // the version and options that the search knew of
	lastUse uint64
	done    chan struct{}

	symbols *symbols
	err     error
	expires time.Time // for an error
}

// stale reports whether a new search might do better.
func (c *cachedBuild) stale(header string) bool {
	select {
	case <-c.done:
		return c.err != nil && (c.header != header || !time.Now().Before(c.expires))
	default:
		return false
	}
}

// symbols returns a build's symbols. The header has only a BuildID if the trace has lost it.
func (s *Symbolizer) symbols(ctx context.Context, header trace.Image) (*symbols, error) {
	key := header.Version + " " + header.Target + " " + strings.Join(header.Options, " ")
	for {
		c, isNew := s.cached(header.BuildID, key)
		if isNew {
			c.symbols, c.err = s.load(ctx, header)
			if ctx.Err() == nil {
				c.expires = time.Now().Add(retryAfter)
			}
			close(c.done)
			return c.symbols, c.err
		}
		select {
		case <-c.done:
			if !c.stale(key) {
				return c.symbols, c.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// cached returns the search for a build. If it is new, the caller must carry it out.
func (s *Symbolizer) cached(id, header string) (c *cachedBuild, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c = s.builds[id]
	isNew = c == nil || c.stale(header)
	if isNew {
		c = &cachedBuild{header: header, done: make(chan struct{})}
		s.builds[id] = c
	}
	s.clock++
	c.lastUse = s.clock
	if len(s.builds) > maxCachedBuilds {
		oldest := id
		for other, c := range s.builds {
			if c.lastUse < s.builds[oldest].lastUse {
				oldest = other
			}
		}
		delete(s.builds, oldest)
	}
	return c, isNew
}

func (s *Symbolizer) load(ctx context.Context, header trace.Image) (*symbols, error) {
	path, err := s.finder.Find(ctx, header.BuildID)
	if err == nil {
		var sym *symbols
		if sym, err = s.open(ctx, path); err == nil {
			return sym, nil
		}
	}
	id, idErr := image.ParseBuildID(header.BuildID)
	if len(s.modules) == 0 || idErr != nil {
		return nil, err
	}
	sym, rebuildErr := s.rebuild(ctx, id, header)
	if rebuildErr != nil {
		return nil, fmt.Errorf("%w, and %w", err, rebuildErr)
	}
	return sym, nil
}

func (s *Symbolizer) open(ctx context.Context, path string) (*symbols, error) {
	if file, err := dart.Open(path); !errors.Is(err, dart.ErrNotDart) {
		return &symbols{dart: file}, err
	}
	file, err := debuginfo.Open(path)
	if err != nil {
		return nil, err
	}
	if len(s.modules) > 0 && !hasLines(file) {
		// It was built from a stripped module, whose twin may know more.
		header := trace.Image{Version: file.Version, Target: file.Target.String(), Options: strings.Fields(file.Options)}
		if sym, err := s.rebuild(ctx, file.BuildID, header); err == nil && sym.twin && sym.source.Detail() > source.Stripped {
			return sym, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err // or the poorer symbols would be kept for all later callers
		}
	}
	return new(symbolsOf(&file.Layout, &file.Resolver)), nil
}

func hasLines(file *debuginfo.File) bool {
	for _, f := range file.Frames.All() {
		return len(file.Source.AppendPositions(nil, f.Body)) > 0
	}
	return false
}
