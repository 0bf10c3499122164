package symbolize

import (
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// A log may hold the lines of many writers, in any order that keeps each one's own, and no line says
// which trace it is part of, nor that it is the last. So recent traces stay open, as drafts, and a
// line goes to the newest of those whose lines had the most similar prefix and suffix.
//
// Its number then checks that choice. If it does not follow there, but would in an older draft that
// is just as similar, or if it goes backwards, then two writers look alike. Both drafts are tangled,
// and are reported instead of being given out.

const (
	// openLines is after how many lines of others a trace is over, and maxOpen how many may be open.
	openLines = 10_000
	maxOpen   = 4096
	// openTime is how long a trace in a live log may pause while other lines come.
	openTime = 2 * time.Second
	// listenLines is for how many lines of others another engine's trace waits for the text that ends
	// it, or a title for its frames, and maxTitles how many such titles may wait.
	listenLines = 1000
	maxTitles   = 64
)

// streams puts the lines of a log together into traces.
type streams struct {
	*job
	// complete is called with each draft that is over, in the order in which they started.
	complete func(*draft) error

	name   string // of the log
	line   int    // the number of the line that is being read
	source logline.Source
	suffix string

	open []*draft // oldest first
	// listening has those whose writer has written nothing since their last frame, if that would end
	// them, or lines are waiting for them to be decoded.
	listening []*draft
	// titles has lines such as "RuntimeError: …", most of which start no trace.
	titles  []*draft
	latest  *draft // which took the last part
	tangled tally
}

func (s *streams) place() place { return place{s.name, s.line} }

// nextLine ends the drafts that are too old.
func (s *streams) nextLine() error {
	s.line++
	for len(s.listening) > 0 && s.line-s.listening[0].lastLine > listenLines {
		s.stopListening()
	}
	if len(s.open) == 0 {
		return nil
	}
	return s.closeWhile(func(d *draft) bool { return d.whole || s.line-d.lastLine > openLines || len(s.open) > maxOpen })
}

// stopListening gives up on the draft that has listened for longest.
func (s *streams) stopListening() {
	s.listening[0].interrupted = true
	s.decode(s.listening[0])
	s.listening = s.listening[1:]
}

// idle ends the drafts that nobody should have to wait for until a live log goes on.
func (s *streams) idle(drained bool, waited time.Duration) error {
	for _, d := range s.open {
		if d.lastLine > d.timedLine {
			d.timedLine, d.waited = d.lastLine, waited
		}
	}
	return s.closeWhile(func(d *draft) bool {
		return d.whole || drained && (waited-d.waited >= openTime && s.line > d.lastLine || slices.ContainsFunc(s.open[1:], d.givesWayTo))
	})
}

func (s *streams) closeAll() error {
	err := s.closeWhile(func(*draft) bool { return true })
	s.listening, s.titles = nil, nil
	return err
}

func (s *streams) closeWhile(over func(*draft) bool) error {
	for len(s.open) > 0 && over(s.open[0]) {
		d := s.open[0]
		s.open[0], s.open = nil, s.open[1:]
		s.decode(d)
		switch {
		case s.complete == nil || d.isEmpty() && !d.whole && !d.hasCause:
		case d.tangled:
			s.tangled.add(1, d.start, "")
		default:
			if err := s.complete(d); err != nil {
				s.open = nil
				return err
			}
		}
	}
	return nil
}

// setSource says what surrounds the parts that come next.
func (s *streams) setSource(around logline.Surroundings, prefix, suffix string) {
	s.source.Set(around.With(prefix, suffix))
	s.suffix = suffix
}

// addTrace adds a trace that came in one piece.
func (s *streams) addTrace(t Trace) {
	s.open = append(s.open, &draft{trace: t, whole: true, start: s.place()})
}

// add adds any part but a title, given its find if it is a frame.
func (s *streams) add(p *part, f *find) {
	var d *draft
	switch {
	case p.engine == listingEngine:
		d = s.listed()
	case p.kind == foldPart || p.kind == framePart && !isFirst(p.frame) || p.kind == threadPart && p.thread.Other:
		d = s.continued(p)
	default:
		d = s.started(p)
	}
	d.source.Add(&s.source)
	d.add(p, f, s.suffix)
	if p.foreign != nil && len(d.pending) == 1 {
		d.pendingLine = s.line
	}
	d.lastLine, s.latest = s.line, d
	if p.engine == listingEngine || s.complete == nil {
		s.listening = append(slices.DeleteFunc(s.listening, func(other *draft) bool { return other == d }), d)
		if len(s.listening) > listenLines {
			s.stopListening()
		}
	}
}

func isFirst(l *traces.Line) bool { return l.Number == 0 && l.Part.Call <= 0 && l.Part.Source <= 0 }

func (s *streams) begin(engine engine) *draft {
	d := &draft{engine: engine, start: s.place(), lastLine: s.line}
	s.open = append(s.open, d)
	return d
}

func (s *streams) addTitle(p *part, around logline.Surroundings, line string) {
	var title *draft
	if p.engine == listingEngine && len(s.titles) == maxTitles {
		title, s.titles = s.titles[0], s.titles[1:] // for its memory
		title.source.Reset()
	} else {
		title = new(draft)
	}
	*title = draft{engine: p.engine, trace: Trace{Kind: p.event, Message: p.text}, source: title.source, start: s.place(), lastLine: s.line}
	title.source.Add(&s.source)
	if p.engine == listingEngine {
		s.titles = append(s.titles, title)
		return
	}
	// Wasmtime ends a trace with a line like the first of Pith's, and WAMR with one of its own.
	var ended *draft
	var least logline.Distance
	for _, d := range slices.Backward(newest(s.open)) {
		if s.line-d.start.line > listenLines {
			break
		} else if d.engine != numberingEngine {
			continue
		}
		if distance, ok := d.source.DistanceToText(around, line); ok && (ended == nil || distance.Compare(least) < 0) {
			ended, least = d, distance
		}
	}
	if ended != nil && (!ended.epilogue.isLoneTitle() || least.Compare(ended.epilogueDistance) < 0) {
		ended.epilogue, ended.epilogueDistance = title, least
	}
	if p.engine == pithEngine {
		s.open, s.latest = append(s.open, title), title
	}
}

// newest bounds a search, since no draft is closed in the middle of a line, which may be a whole log.
func newest(drafts []*draft) []*draft { return drafts[max(len(drafts)-maxOpen, 0):] }

// nearest returns the newest of the wanted drafts whose lines were most like this one.
func (s *streams) nearest(drafts []*draft, wanted func(*draft) bool) (best *draft, least logline.Distance) {
	for _, d := range slices.Backward(newest(drafts)) {
		if d.whole || !wanted(d) {
			continue
		}
		if distance, ok := d.source.DistanceTo(&s.source); ok && (best == nil || distance.Compare(least) < 0) {
			best, least = d, distance
			if distance.Sure {
				break
			}
		}
	}
	return best, least
}

// started returns the draft for a part that comes before a trace's second frame, or is the first frame of another thread.
func (s *streams) started(p *part) *draft {
	if p.engine != pithEngine {
		return s.begin(p.engine)
	}
	d, distance := s.nearest(s.open, func(d *draft) bool { return d.awaits(p) })
	if d == nil {
		return s.untitled(p)
	}
	begun := func(d *draft) bool { return d.engine == pithEngine && !d.awaits(p) }
	if !distance.Sure && d != s.latest {
		if other, least := s.nearest(s.open, begun); other != nil && least.Sure && least.Compare(distance) < 0 {
			return s.untitled(p) // Its writer is known, and is not that of the title.
		}
	}
	after := len(s.open)
	for s.open[after-1] != d {
		after--
	}
	if newer, least := s.nearest(s.open[after:], begun); newer != nil && least.Compare(distance) <= 0 {
		d.tangled, newer.tangled = true, true
	}
	d.doubtful = d.doubtful || d.isLoneTitle() && distance.OtherNames()
	return d
}

// untitled begins a draft of Pith's that has no title. That may have gone to another writer's lines.
func (s *streams) untitled(p *part) *draft {
	if d := s.unannounced(p); d != nil {
		return d
	}
	other, distance := s.nearest(s.open, func(d *draft) bool { return d.doubtful })
	d := s.begin(pithEngine)
	if other != nil && distance.Sure {
		d.tangled, other.tangled = true, true
	}
	return d
}

// continued returns the draft for a fold, or a numbered frame or a thread other than the first.
func (s *streams) continued(p *part) *draft {
	d, distance := s.nearest(s.open, func(d *draft) bool { return d.engine == p.engine })
	if d != nil && d.expects(p) {
		return d
	}
	rival, least := s.nearest(s.open, func(d *draft) bool { return d.engine == p.engine && d.expects(p) })
	switch {
	case d != nil && rival != nil && least.Compare(distance) <= 0:
		d.tangled, rival.tangled = true, true
	case d != nil && distance.Sure:
		d.tangled = !d.follows(p)
	default:
		alone := len(s.open) == 0
		d = s.begin(p.engine)
		d.tangled = !alone
	}
	return d
}

// listed returns the draft for a frame that has no number.
func (s *streams) listed() *draft {
	d, distance := s.nearest(s.open, func(d *draft) bool { return d.engine == listingEngine })
	title, least := s.nearest(s.titles, func(d *draft) bool { return s.line-d.lastLine <= listenLines })
	goesOn := d != nil && !d.interrupted && (distance.Sure || !distance.OtherNames())
	if goesOn && (title == nil || distance.Compare(least) <= 0) {
		return d
	}
	if title == nil || d != nil && distance.Sure && title.lastLine < d.lastLine {
		return s.begin(listingEngine)
	}
	s.open, s.titles = append(s.open, title), slices.DeleteFunc(s.titles, func(d *draft) bool { return d == title })
	return title
}

// addText takes note of text that is no frame of another engine.
func (s *streams) addText(around logline.Surroundings, text string) {
	if len(s.listening) == 0 || strings.TrimSpace(text) == "" {
		return
	}
	s.listening = slices.DeleteFunc(s.listening, func(d *draft) bool {
		if _, ok := d.source.DistanceToText(around, text); !ok {
			return false
		}
		s.decode(d)
		d.interrupted = !isScriptFrame(text)
		return d.interrupted
	})
}

// isScriptFrame reports whether text looks like a frame of JavaScript, which may lie among those of wasm.
func isScriptFrame(text string) bool {
	_, url, _ := strings.Cut(text, "@")
	return strings.Contains(text, "  at ") || strings.Count(url, ":") >= 2 && !strings.Contains(url, " ")
}

// linesWaiting returns how many of the last lines must wait, because the first has a frame that does.
func (s *streams) linesWaiting() (n int) {
	for _, d := range s.listening {
		if len(d.pending) > 0 {
			n = max(n, s.line-d.pendingLine+1)
		}
	}
	return n
}

// decodeBefore decodes the frames that wait, in the drafts that have had no part since before a line.
func (s *streams) decodeBefore(line int) {
	for _, d := range s.listening {
		if d.lastLine < line {
			s.decode(d)
		}
	}
}
