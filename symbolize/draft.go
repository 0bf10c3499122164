package symbolize

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
	"github.com/pithwasm/pith/trace"
)

const (
	// maxEntries bounds the lines that are kept of one trace. Any more count as omitted.
	maxEntries = 1 << 16
	// maxUnfolded is up to how many frames a trace's repeats are written out.
	maxUnfolded = 1024
	// maxBuilds bounds the headers that are kept of one trace.
	maxBuilds = 1024
)

// draft is a trace whose lines are still coming.
type draft struct {
	engine engine
	trace  Trace // all but what the entries give, unless it came whole
	whole  bool
	builds []string // that its headers name
	stack           // the last so far
	threads
	// epilogue is the line after the frames of another engine that has their message.
	epilogue         *draft
	epilogueDistance logline.Distance

	source logline.Source
	suffix string // of its last line
	start  place
	// lastLine is the number of its last line, and waited how long the log had been waited for at timedLine.
	lastLine, timedLine int
	waited              time.Duration

	hasCause    bool
	doubtful    bool // its title had other names around it than its next line
	lostLines   bool // of its first stack
	tangled     bool // its lines cannot be told from another's
	interrupted bool // its writer has written something else

	// The frames of another engine that wait to be decoded together, and the line of the first.
	pending     []foreign.Frame
	places      []*find
	pendingLine int
}

// stack is the lines of one thread.
type stack struct {
	ids     []uint32 // unless it is the trace's first
	entries []entry
	next    int // the number of the next native frame
	last    *traces.Line
}

// entry is a frame, or else a fold.
type entry struct {
	frame *find
	fold  traces.Fold
}

// number returns that of the first native frame that a frame or a fold stands for.
func (p *part) number() int {
	switch {
	case p.kind == framePart:
		return p.frame.Number
	case p.fold.Repeats > 0:
		return p.fold.Last + 1
	}
	return p.fold.First
}

// expects reports whether a frame, a fold or another thread is just what could come next.
func (d *draft) expects(p *part) bool {
	switch {
	case d.tangled:
		return true
	case p.kind == threadPart:
		return d.more == p.thread.More+len(p.thread.IDs)
	case p.kind == framePart && d.last != nil && d.last.Inlined != trace.NotInlined:
		return p.frame.Number == d.last.Number && samePlace(p.frame.Frame, d.last.Frame) && p.frame.Part != d.last.Part
	case p.kind == framePart && p.frame.BuildID != "" && len(d.builds) > 0 && !slices.Contains(d.builds, p.frame.BuildID):
		return false
	}
	return p.number() == d.next
}

// follows reports whether such a part could come next, if some lines were lost.
func (d *draft) follows(p *part) bool {
	if p.kind == threadPart {
		return p.thread.More+len(p.thread.IDs) <= d.more || d.trace.Thread == nil && len(d.earlier) == 0
	}
	return p.number() >= d.next
}

// awaits reports whether a part that comes before a stack's second frame could be the draft's.
func (d *draft) awaits(p *part) bool {
	return d.engine == pithEngine && len(d.entries) == 0 && (len(d.earlier) == 0 || p.kind == framePart)
}

// isEmpty reports whether the draft has no line of any stack.
func (d *draft) isEmpty() bool {
	return len(d.entries) == 0 && len(d.earlier) == 0 && d.trace.Thread == nil
}

func (d *draft) isLoneTitle() bool {
	return d != nil && d.isEmpty() && len(d.builds) == 0 && !d.hasCause
}

// givesWayTo reports whether a later draft has the same writer.
func (d *draft) givesWayTo(later *draft) bool {
	distance, ok := d.source.DistanceTo(&later.source)
	return later.whole || ok && distance.Sure
}

// add adds any part but a title, given what follows it in its line, and its find if it is a frame.
func (d *draft) add(p *part, f *find, suffix string) {
	d.suffix = strings.TrimRight(suffix, " ")
	if d.isLoneTitle() {
		d.trace.Message = strings.TrimSuffix(d.trace.Message, d.suffix)
	}
	switch p.kind {
	case causePart:
		t, cause := &d.trace, p.cause
		t.Fault, t.Limit, t.LinearStack = cmp.Or(cause.Fault, t.Fault), cmp.Or(cause.Limit, t.Limit), cmp.Or(cause.LinearStack, t.LinearStack)
		d.hasCause = true
		return
	case headerPart:
		if len(d.builds) < maxBuilds {
			d.builds = append(d.builds, p.header.BuildID)
		}
		return
	case threadPart:
		d.addThread(p.thread)
		return
	}
	if d.entries == nil {
		d.entries = make([]entry, 0, 16)
	}
	if n := p.number(); n > d.next {
		d.lostLines = d.lostLines || len(d.earlier) == 0
		d.addFold(traces.Fold{First: d.next, Last: n - 1})
	}
	if p.kind == foldPart {
		d.addFold(p.fold)
		return
	}
	number := p.frame.Number
	if p.engine == listingEngine {
		number = d.next
	}
	if len(d.entries) < maxEntries {
		d.entries = append(d.entries, entry{frame: f})
	} else if number >= d.next {
		d.addFold(traces.Fold{First: number, Last: number})
	}
	d.last, d.next = p.frame, number+1
	if p.foreign != nil {
		d.pending, d.places = append(d.pending, *p.foreign), append(d.places, f)
	}
}

func (s *stack) addFold(fold traces.Fold) {
	end := fold.Last + 1 + fold.Repeats*(fold.Last-fold.First+1)
	switch {
	case len(s.entries) < maxEntries:
		s.entries = append(s.entries, entry{fold: fold})
	case len(s.entries) == maxEntries:
		s.entries = append(s.entries, entry{fold: traces.Fold{First: s.next, Last: end - 1}})
	default:
		s.entries[maxEntries].fold.Last = end - 1
	}
	s.last, s.next = nil, end
}

// decode decodes the frames that wait in a draft, those of each module together.
func (s *streams) decode(d *draft) {
	var batches [][]int // of indexes in d.pending
	byModule := map[string]int{}
	for i, f := range d.pending {
		n, ok := byModule[f.Module]
		if !ok || d.tangled { // in which a frame's neighbours say nothing about it
			n, batches = len(batches), append(batches, nil)
		}
		byModule[f.Module], batches[n] = n, append(batches[n], i)
	}
	for _, batch := range batches {
		frames := make([]foreign.Frame, len(batch))
		for n, i := range batch {
			frames[n] = d.pending[i]
		}
		if d.epilogue.isLoneTitle() {
			frames[0].Message = d.epilogue.trace.Message
		}
		for n, decoded := range s.foreign(frames) {
			f := d.places[batch[n]]
			f.resolved = numbered(f.frame.Number, decoded)
		}
	}
	d.pending, d.places = nil, nil
}

// assemble returns the trace, with Pith's frames as the log has them.
func (d *draft) assemble(headers map[string]trace.Image) Trace {
	t := d.trace
	if e := d.epilogue; e.isLoneTitle() {
		t.Kind, t.Message = e.trace.Kind, strings.TrimSuffix(e.trace.Message, d.suffix)
	}
	d.assembleStacks(&t, headers)
	return t
}

// assemble gives t the stack's frames, and their images.
func (s *stack) assemble(t *Trace, headers map[string]trace.Image) {
	t.Frames = slices.Grow(t.Frames, len(s.entries))
	starts := make([]int, len(s.entries)) // in t.Frames
	for i, e := range s.entries {
		starts[i] = len(t.Frames)
		switch f := e.frame; {
		case f == nil:
			s.unfold(t, i, starts)
		case len(f.resolved) > 0:
			for _, line := range f.resolved {
				t.Frames = append(t.Frames, line.Frame)
			}
		default:
			if i > 0 && s.entries[i-1].frame != nil && f.engine == pithEngine {
				t.Frames[len(t.Frames)-1].Inlined = inlining(s.entries[i-1].frame.frame, f.frame)
			}
			t.Frames = append(t.Frames, f.frame.Frame)
			header, ok := headers[f.frame.BuildID]
			if ok && !slices.ContainsFunc(t.Images, func(i trace.Image) bool { return i.BuildID == header.BuildID }) {
				t.Images = append(t.Images, header)
			}
		}
	}
}

// inlining returns who inlined a line's call, which shows only in the next line.
func inlining(l, next *traces.Line) trace.Inlining {
	if l.Number == next.Number && l.Part.Call == next.Part.Call {
		return trace.InlinedInModule
	}
	return l.Inlined
}

// unfold adds the fold that is entry i. It writes a cycle out at least once, so that the frames show the recursion.
func (s *stack) unfold(t *Trace, i int, starts []int) {
	fold := s.entries[i].fold
	length := fold.Last - fold.First + 1
	gap := trace.Gap{First: fold.First, Count: length}
	if fold.Repeats > 0 {
		gap = trace.Gap{First: fold.Last + 1, Count: length * fold.Repeats}
		first := i
		for first > 0 && s.entries[first-1].frame != nil && s.entries[first-1].frame.frame.Number >= fold.First {
			first--
		}
		if first < i && s.entries[first].frame.frame.Number == fold.First {
			cycle, repeats := t.Frames[starts[first]:], fold.Repeats
			if repeats > (maxUnfolded-len(t.Frames))/len(cycle) {
				repeats = 1
			}
			t.Frames = append(t.Frames, slices.Repeat(cycle, repeats)...)
			gap = trace.Gap{First: gap.First + repeats*length, Count: gap.Count - repeats*length, Cycle: length}
		}
	}
	if gap.Count > 0 {
		t.Gaps, t.Omitted = append(t.Gaps, gap), t.Omitted+gap.Count
	}
}
