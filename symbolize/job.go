package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/trace"
)

// job is the work on one trace or one log. It remembers headers, and what could not be resolved.
type job struct {
	*Symbolizer
	ctx     context.Context
	headers map[string]trace.Image // by build ID
	// The next frame is nearly always of the same build as the last.
	lastID string
	last   *symbols
	// Memory that is reused: for the result of resolve, and for those of line that are yet to be written.
	frameRoom []Frame
	lineRoom  []traces.Line
	// callers, if it is set, keeps what frames other than the innermost have resolved to.
	callers map[Frame][]Frame

	missing MissingError
	failed  map[string]bool // by cause
}

func (s *Symbolizer) newJob(ctx context.Context) *job {
	return &job{Symbolizer: s, ctx: ctx, headers: map[string]trace.Image{}, failed: map[string]bool{}}
}

func (j *job) err() error {
	if err := j.ctx.Err(); err != nil || len(j.failed) == 0 {
		return err
	}
	return &j.missing
}

// fail reports the first failure with a cause.
func (j *job) fail(cause, format string, args ...any) {
	if !j.failed[cause] {
		j.failed[cause] = true
		j.missing.reasons = append(j.missing.reasons, fmt.Sprintf(format, args...))
	}
}

func (j *job) failBuild(id string, err error) {
	if !j.failed[id] {
		j.missing.BuildIDs = append(j.missing.BuildIDs, id)
		j.fail(id, "cannot resolve the frames of build %s: %v", id, err)
	}
}

func (j *job) build(id string) (*symbols, error) {
	if id == j.lastID {
		return j.last, nil
	}
	header := j.headers[id]
	header.BuildID = id
	sym, err := j.symbols(j.ctx, header)
	if err == nil {
		j.lastID, j.last = id, sym
	}
	return sym, err
}

func (j *job) trace(t Trace) Trace {
	for _, header := range t.Images {
		j.headers[header.BuildID] = header
	}
	traces.ChangeStacks(&t, j.stack)
	j.explainStack(&t)
	return t
}

// stack symbolizes the frames of one thread.
func (j *job) stack(logged []Frame) []Frame {
	if len(logged) == 0 {
		return logged
	}
	frames := make([]Frame, 0, 2*len(logged))
	for _, native := range traces.Native(logged) {
		// Frames may have been cut out of a longer list, so a run need not end where it should.
		for len(native) > 0 {
			n := 1
			for n < len(native) && samePlace(native[0], native[n]) {
				n++
			}
			frames, native = append(frames, j.native(native[:n], len(frames) == 0)...), native[n:]
		}
	}
	return frames
}

func samePlace(a, b Frame) bool {
	return a.BuildID == b.BuildID && a.Address == b.Address && (a.BuildID != "" || a.Offset == b.Offset)
}

// native symbolizes the frames of one native frame.
func (j *job) native(frames []Frame, innermost bool) []Frame {
	first := frames[0]
	for _, f := range frames {
		first.File, first.Values = cmp.Or(first.File, f.File), f.Values
	}
	if !first.IsGuest() || first.BuildID == "" && first.Offset == 0 {
		return frames
	}
	keep := j.callers != nil && len(frames) == 1 && !innermost
	if known := j.callers[first]; keep && known != nil {
		return known
	}
	resolved, sym, err := j.resolve(first, innermost)
	if err == nil {
		j.keepNames(resolved, sym, frames...)
		if keep {
			j.callers[first] = slices.Clone(resolved)
		}
		return resolved
	}
	frames = slices.Clone(frames)
	for i := range frames {
		if frames[i].File != "" || !errors.Is(err, errNoLines) {
			j.makeDo(&frames[i], err)
		}
	}
	return frames
}

// line symbolizes a line of Pith's text. It returns nothing to leave the line as it is.
func (j *job) line(l traces.Line) []traces.Line {
	if !l.IsGuest() {
		return nil
	}
	resolved, sym, err := j.resolve(l.Frame, l.Number == 0)
	if err != nil {
		before := l.Frame
		j.makeDo(&l.Frame, err)
		if l.Frame == before {
			return nil
		}
		return []traces.Line{l}
	}
	if sym.twin && l.Part.Source != syntax.Whole {
		return nil
	}
	j.keepNames(resolved, sym, l.Frame)
	j.lineRoom = traces.AppendLines(j.lineRoom, l.Number, resolved)
	lines := j.lineRoom[len(j.lineRoom)-len(resolved):]
	if l.Part.Call == syntax.Whole {
		return lines
	}
	within := func(want, have int) bool { return want == syntax.Whole || want == max(have, 0) }
	return slices.DeleteFunc(lines, func(r traces.Line) bool {
		return !within(l.Part.Call, r.Part.Call) || !within(l.Part.Source, r.Part.Source)
	})
}

// resolve returns all the frames of the native frame that f is part of. Its next call
// overwrites them.
func (j *job) resolve(f Frame, innermost bool) ([]Frame, *symbols, error) {
	frames, sym, err := j.lookUp(f, innermost)
	if err == nil && f.File != "" && !slices.ContainsFunc(frames, func(r Frame) bool { return r.File != "" }) {
		return nil, nil, errNoLines
	}
	return frames, sym, err
}

// errNoLines keeps a frame that has its position from being replaced by one that has none.
var errNoLines = errors.New("its debug information has no lines")

// keepNames gives each function that sym cannot name the name that the log has for it.
func (j *job) keepNames(resolved []Frame, sym *symbols, logged ...Frame) {
	for _, l := range logged {
		if l.Name == "" || !l.HasFunc {
			continue
		}
		for i := range resolved {
			if r := &resolved[i]; r.Inlined != trace.InlinedInModule && r.Func == l.Func && !sym.names(r) {
				r.Name = cmp.Or(j.maps.of(l.BuildID)[l.Name], l.Name)
			}
		}
	}
}

func (j *job) lookUp(f Frame, innermost bool) (frames []Frame, sym *symbols, err error) {
	if f.BuildID == "" {
		err = errNoModule
		for _, m := range j.modules {
			if m.decoder == nil {
				continue
			}
			if frames, err = m.decoder.At(f.Offset); err == nil {
				return frames, &symbols{source: m.info}, nil
			}
			err = fmt.Errorf("%s does not match: %w", m.path, err)
		}
		return nil, nil, err
	}
	if sym, err = j.build(f.BuildID); err != nil {
		return nil, nil, err
	}
	frames = sym.frames(f, j.frameRoom)
	if frames == nil {
		return nil, nil, fmt.Errorf("address %#x is not in its code", f.Address)
	}
	if innermost && sym.resolver != nil {
		frames[0].Access = sym.resolver.Access(frames[0].Offset)
	}
	j.frameRoom = frames
	return frames, sym, nil
}

// makeDo does what it can for a frame that could not be resolved. That is no failure if the frame
// has its position already, or if it has names and an obfuscation map was given for them.
func (j *job) makeDo(f *Frame, err error) {
	originals := j.maps.of(f.BuildID)
	f.Name, f.File = cmp.Or(originals[f.Name], f.Name), cmp.Or(originals[f.File], f.File)
	switch {
	case f.BuildID != "" && j.lacksMap(f.BuildID):
		j.failBuild(f.BuildID, fmt.Errorf("%w, and no obfuscation map is of that build", err))
	case f.File != "" || f.Name != "" && originals != nil:
	case f.BuildID == "":
		j.fail("modules", "cannot resolve frames that have no build ID: %v", err)
	default:
		j.failBuild(f.BuildID, err)
	}
}

var errNoModule = errors.New("it takes the .wasm file")

// foreign decodes the frames that another engine gave for one module in one trace.
func (j *job) foreign(frames []foreign.Frame) [][]Frame {
	err := errNoModule
	if len(j.decoders()) > 0 {
		var decoded [][]Frame
		if decoded, err = foreign.Decode(j.decoders(), frames); err == nil {
			return decoded
		}
	}
	decoded, originals := make([][]Frame, len(frames)), j.maps.of("")
	for i, f := range frames {
		if original := originals[f.Name]; original != "" {
			decoded[i] = []Frame{{Name: original, Offset: f.Offset}}
		} else if originals == nil || f.Name == "" {
			j.fail("modules", "cannot resolve the frames of another engine: %v", err)
		}
	}
	return decoded
}

// dart decodes a frame of Dart's, or returns nothing.
func (j *job) dart(f dart.Frame) []Frame {
	if f.BuildID == "" {
		j.fail("dart", "cannot resolve the frames of a Dart trace that has lost its header, which has its build ID")
		return nil
	}
	sym, err := j.build(f.BuildID)
	if err == nil && sym.dart == nil {
		err = dart.ErrNotDart
	}
	if err != nil {
		j.failBuild(f.BuildID, err)
		return nil
	}
	address, ok := sym.dart.Address(f)
	if !ok {
		j.failBuild(f.BuildID, fmt.Errorf("its debug file has no symbol %s", f.Symbol))
		return nil
	}
	return sym.dart.Frames(address) // none in a stub of Dart's own, which it hides from traces too
}
