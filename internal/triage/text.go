package triage

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// How many of a group's builds, and of the last lines of its standard error, the text has.
const (
	maxBuilds = 10
	maxStderr = 5
)

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s in %s", english.Plural(r.Crashes, "crash", "crashes"), english.Plural(len(r.Groups), "group", "groups"))
	if len(r.Groups) > 0 && r.Groups[0].New != nil {
		fmt.Fprintf(out, ", %d new", r.NewGroups())
	}
	fmt.Fprintln(out)
	for i := range r.Groups {
		r.Groups[i].writeText(out)
	}
	return out.Flush()
}

func (g *Group) writeText(out io.Writer) {
	var marks string
	if g.isNew() {
		marks = "NEW: "
	}
	fmt.Fprintf(out, "\n%s%s: %s\n", marks, english.Plural(g.Count, "crash", "crashes"), printable.String(cmp.Or(g.Cause, "unknown cause")))
	fmt.Fprintf(out, "  fingerprint %s, first at %s\n", g.Fingerprint, printable.String(g.Place))
	for _, id := range g.Builds[:min(len(g.Builds), maxBuilds)] {
		fmt.Fprintf(out, "  build %s: %s\n", printable.String(id), humanize.Comma(int64(g.CountsByBuild[id])))
	}
	if more := len(g.Builds) - maxBuilds; more > 0 {
		fmt.Fprintf(out, "  and %s\n", english.Plural(more, "more build", "more builds"))
	}
	for _, line := range g.Stderr[max(len(g.Stderr)-maxStderr, 0):] {
		fmt.Fprintf(out, "  stderr: %s\n", printable.String(line))
	}
	for _, line := range g.stack() {
		fmt.Fprintln(out, line)
	}
}

// stack returns the lines of the first crash's causes and frames, without the brackets that are
// for the symbolizer, unless a frame has nothing else.
func (g *Group) stack() (lines []string) {
	t := trace.Trace{
		Fault: g.Fault, Limit: g.Limit, LinearStack: g.LinearStack, Thread: g.Thread, Frames: g.Frames, Omitted: g.Omitted, Gaps: g.Gaps,
		OtherThreads: g.OtherThreads, OmittedThreads: g.OmittedThreads,
	}
	traces.ChangeStacks(&t, named)
	for line := range strings.Lines(t.String()) {
		line = strings.TrimSuffix(line, "\n")
		words, _, _ := strings.Cut(line, " [pith")
		if len(strings.Fields(words)) > 1 {
			lines = append(lines, words)
		} else if !strings.Contains(line, syntax.CauseTag) {
			lines = append(lines, line)
		}
	}
	return lines
}

// named returns the frames with all that the brackets would say in their names.
func named(frames []trace.Frame) []trace.Frame {
	frames = slices.Clone(frames)
	for i := range frames {
		switch f := &frames[i]; {
		case f.Name == "" && f.HasFunc:
			f.Name = fmt.Sprintf("%s$f%d", f.Module, f.Func)
		case f.Name == "" && f.IsGuest() && f.BuildID == "":
			f.Name = "??"
		}
		if f := &frames[i]; f.Access != "" {
			f.Values += " in " + f.Access
		}
	}
	return frames
}
