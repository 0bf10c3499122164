package symbolize

import (
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
)

// threads is what a draft keeps of a program that has several. Each of their stacks follows a line that
// says whose it is, and how many threads come later. That count checks the line as its number does a frame.
type threads struct {
	// earlier has the stacks before the one that is being read, and kept counts their entries and IDs.
	earlier []stack
	kept    int
	// others is how many threads the trace has after its first, and more how many of those are yet to come.
	others, more int
}

// addThread starts the stack that a line announces.
func (d *draft) addThread(l *traces.ThreadLine) {
	if l.Other {
		d.lostLines = d.lostLines || d.isEmpty()
		d.nextStack(l.IDs)
		d.others = max(d.others, l.More+len(l.IDs))
	} else {
		d.trace.Thread, d.others = &l.IDs[0], l.More
	}
	d.more = l.More
}

// nextStack starts another stack. One that has no IDs, having lost its line, counts as omitted.
func (d *draft) nextStack(ids []uint32) {
	if len(d.earlier) == 0 || d.ids != nil {
		d.earlier, d.kept = append(d.earlier, d.stack), d.kept+len(d.entries)+len(d.ids)
	}
	if d.kept >= maxEntries {
		ids = nil
	}
	d.stack = stack{ids: ids}
}

// assembleStacks gives t its frames, and those of its other threads.
func (d *draft) assembleStacks(t *Trace, headers map[string]trace.Image) {
	if len(d.earlier) == 0 {
		d.stack.assemble(t, headers)
	} else {
		d.earlier[0].assemble(t, headers)
	}
	omitted := d.others
	for i := 1; i <= len(d.earlier); i++ {
		s := &d.stack
		if i < len(d.earlier) {
			s = &d.earlier[i]
		}
		if s.ids == nil {
			continue
		}
		alone := Trace{Images: t.Images}
		s.assemble(&alone, headers)
		thread := trace.Thread{ID: s.ids[0], SameStack: append([]uint32(nil), s.ids[1:]...), Frames: alone.Frames, Omitted: alone.Omitted, Gaps: alone.Gaps}
		t.Images, t.OtherThreads, omitted = alone.Images, append(t.OtherThreads, thread), omitted-len(s.ids)
	}
	t.OmittedThreads += max(omitted, 0)
}

// unannounced returns the draft, if there is one, that a first frame belongs to although the line of its thread was lost.
func (s *streams) unannounced(p *part) *draft {
	d, distance := s.nearest(s.open, func(d *draft) bool { return d.engine == pithEngine })
	if p.kind != framePart || d == nil || d.more == 0 || !distance.Sure {
		return nil
	}
	d.nextStack(nil)
	return d
}
