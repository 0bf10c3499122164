package symbolize

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
	"github.com/pithwasm/pith/trace"
)

// maxUnfolded bounds the frames that a line of a log can ask for. Any more count as omitted.
const maxUnfolded = 1 << 20

// collector puts the lines of a log together into traces. A trace ends where another's first line
// comes, or where the frames' numbers start again, so other lines may lie between its own.
type collector struct {
	*job
	visit func(Trace) error

	current Trace
	numbers []int       // of current.Frames, less those that were unfolded
	starts  []int       // where each of those is in current.Frames
	last    traces.Line // as it was added
	// interrupted is set after a line that is no frame, which is all that ends a trace without numbers.
	interrupted bool
}

func (c *collector) add(l *logLine) error {
	if l.finds == nil {
		return c.addText(l.text)
	}
	for _, f := range l.finds {
		if err := c.addFind(f); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addFind(f *find) error {
	switch {
	case f.trace != nil:
		if err := c.finish(); err != nil {
			return err
		}
		return c.visit(*f.trace)
	case f.frame != nil:
		return c.addFrame(f)
	}
	for _, l := range f.quoted {
		if err := c.add(l); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addText(text string) error {
	text = logline.NewPlain(text).Text
	// V8 puts frames of JavaScript between those of wasm.
	c.interrupted = c.interrupted || strings.TrimSpace(text) != "" && !strings.Contains(text, "  at ")
	if fold, ok := traces.FindFold(text); ok {
		c.unfold(fold)
	} else if kind, message, ok := traces.FindTitle(text); ok {
		if err := c.finish(); err != nil {
			return err
		}
		c.current.Kind, c.current.Message = kind, message
	}
	return nil
}

func (c *collector) addFrame(f *find) error {
	number := f.frame.Number
	follows := number > c.last.Number || number == c.last.Number && c.last.Inlined != trace.NotInlined
	if number == foreign.Unnumbered || c.last.Number == foreign.Unnumbered {
		follows = c.last.Number == number && !c.interrupted
	}
	if len(c.current.Frames) > 0 && !follows {
		if err := c.finish(); err != nil {
			return err
		}
	}
	if f.foreign && len(c.current.Frames) == 0 {
		c.current = Trace{} // Wasmtime ends a trace with a line like the first of Pith's
	}
	lines := f.resolved
	if len(lines) == 0 {
		lines = []traces.Line{*f.frame}
	}
	for _, line := range lines {
		if n := len(c.current.Frames); n > 0 && !f.foreign && c.last.Number == number && c.last.Part.Call == line.Part.Call {
			c.current.Frames[n-1].Inlined = trace.InlinedInModule
		}
		c.numbers, c.starts = append(c.numbers, number), append(c.starts, len(c.current.Frames))
		c.current.Frames, c.last = append(c.current.Frames, line.Frame), line
		header, ok := c.headers[line.BuildID]
		if ok && !slices.ContainsFunc(c.current.Images, func(i trace.Image) bool { return i.BuildID == line.BuildID }) {
			c.current.Images = append(c.current.Images, header)
		}
	}
	c.interrupted = false
	return nil
}

func (c *collector) unfold(fold traces.Fold) {
	length := fold.Last - fold.First + 1
	if fold.Repeats == 0 {
		c.current.Omitted += length
		return
	}
	i, found := slices.BinarySearch(c.numbers, fold.First)
	repeats := 0
	if found && c.last.Number == fold.Last {
		cycle := c.current.Frames[c.starts[i]:]
		repeats = min(fold.Repeats, max(maxUnfolded-len(c.current.Frames), 0)/len(cycle))
		c.current.Frames = slices.Grow(c.current.Frames, repeats*len(cycle))
		for range repeats {
			c.current.Frames = append(c.current.Frames, cycle...)
		}
	}
	c.current.Omitted += length * (fold.Repeats - repeats)
}

// finish ends the current trace.
func (c *collector) finish() error {
	t := c.current
	c.current, c.numbers, c.starts = Trace{}, c.numbers[:0], c.starts[:0]
	if len(t.Frames) == 0 {
		return nil
	}
	return c.visit(t)
}
