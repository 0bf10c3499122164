package symbolize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pithwasm/pith/trace"
)

// A Group is the crashes that have one fingerprint.
type Group struct {
	// Fingerprint is [trace.Trace.Fingerprint], unless the group is Unresolved.
	Fingerprint string
	// Unresolved is set if some frames have no function, for want of a debug file. Their build and
	// address stand for it, so the same crash in another build is in another group.
	Unresolved bool
	// Count is the number of crashes.
	Count int
	// Builds has the number of crashes in which each build had a frame, by build ID.
	Builds map[string]int
	// First is the first of the crashes that was read, symbolized, and Place the "LOG:LINE" where it starts.
	First Trace
	Place string
}

// Triage reads logs, each with its name, as [Symbolizer.Traces] does, and returns their distinct
// crashes, most frequent first. A trace of [trace.KindStack] is no crash, and one with threads
// is one crash, which is grouped by its first stack. Its memory grows with the
// number of groups and builds, and not with that of crashes.
//
// The groups are valid beside a [*MissingError], which also tells of traces that have lost lines, and
// of logs that could not be read to their end.
func (s *Symbolizer) Triage(ctx context.Context, logs iter.Seq2[string, io.Reader]) ([]Group, error) {
	t := &triage{job: s.newJob(ctx), batch: map[stackID]*sighting{}, counted: map[stackID]*group{}, groups: map[string]*group{}}
	scan := newScanner(t.job, t.add)
	for name, r := range logs {
		scan.streams.name = name
		err := scan.collect(r)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			t.fail("log "+name, "%s: %v", name, err)
		}
	}
	t.flush()
	t.incomplete.report(t.job, "trace", "left out, having lost lines")
	var groups []Group
	for _, g := range slices.SortedFunc(maps.Values(t.groups), func(a, b *group) int { return cmp.Or(b.Count-a.Count, a.order-b.order) }) {
		groups = append(groups, g.Group)
	}
	return groups, scan.finish()
}

const (
	// maxBatchFrames bounds the memory of the crashes that wait to be symbolized.
	maxBatchFrames = 1 << 18
	maxCounted     = 1 << 16
)

// stackID is the hash of what appendKey gives.
type stackID [sha256.Size]byte

// triage symbolizes in batches, since a fleet repeats its crashes and mixes its builds. Each distinct
// stack in a batch is symbolized once, and each build's debug file is in memory only for its turn.
type triage struct {
	*job
	batch       map[stackID]*sighting
	batchFrames int
	key         []byte
	// counted has the groups of the stacks in recent batches, which need not be symbolized again.
	counted map[stackID]*group

	groups     map[string]*group // by fingerprint
	crashes    int
	incomplete tally
}

// sighting is a crash, and how often it came.
type sighting struct {
	id           stackID
	trace        Trace
	symbolized   bool
	place        place
	order, count int
}

type group struct {
	Group
	order int // of First
}

func (t *triage) add(d *draft) error {
	if d.lostLines {
		t.incomplete.add(1, d.start, "")
		return nil
	}
	crash := d.assemble(t.headers)
	if crash.Kind == trace.KindStack {
		return nil
	}
	t.crashes++
	t.key = appendKey(t.key[:0], &crash)
	id := stackID(sha256.Sum256(t.key))
	if g := t.counted[id]; g != nil {
		g.add(&crash, 1)
		return nil
	}
	if seen := t.batch[id]; seen != nil {
		seen.count++
		return nil
	}
	detach(&crash)
	t.batch[id] = &sighting{id: id, trace: crash, symbolized: d.engine != pithEngine, place: d.start, order: t.crashes, count: 1}
	t.batchFrames += len(t.key)/64 + len(crash.Frames) + len(crash.Stderr) + 4
	for _, other := range crash.OtherThreads {
		t.batchFrames += 1 + len(other.Frames) + len(other.SameStack)/32
	}
	if t.batchFrames > maxBatchFrames {
		t.flush()
	}
	return t.ctx.Err()
}

// appendKey appends all that a trace's fingerprint will depend on, once it is symbolized.
func appendKey(b []byte, t *Trace) []byte {
	text := func(s string) { b = append(binary.AppendUvarint(b, uint64(len(s))), s...) }
	text(string(t.Kind))
	text(t.Message)
	if t.LinearStack != nil {
		b = fmt.Append(b, *t.LinearStack)
	}
	for i := range t.Frames {
		f := &t.Frames[i]
		if i >= 2 && *f == t.Frames[i-1] && *f == t.Frames[i-2] {
			continue // A recursion is the same at any depth.
		}
		if i == 0 || f.BuildID != t.Frames[i-1].BuildID {
			b = append(append(b, '['), f.BuildID...)
		}
		text(f.Name)
		for _, n := range [...]uint32{f.Address, f.Func, f.Offset} {
			b = binary.LittleEndian.AppendUint32(b, n)
		}
		if f.Exact {
			b = append(b, '@')
		}
	}
	return b
}

// detach copies the strings of a trace, each of which would keep a block of the log in memory.
func detach(t *Trace) {
	t.Message = strings.Clone(t.Message)
	detachFrames(t.Frames)
	for _, other := range t.OtherThreads {
		detachFrames(other.Frames)
	}
}

func detachFrames(frames []Frame) {
	id := ""
	for i := range frames {
		f := &frames[i]
		if f.BuildID != id {
			id = strings.Clone(f.BuildID)
		}
		f.BuildID, f.Name, f.File, f.Values, f.Access = id, strings.Clone(f.Name), strings.Clone(f.File), strings.Clone(f.Values), strings.Clone(f.Access)
		f.Module = strings.Clone(f.Module)
	}
}

// buildsOf returns the builds that have frames in a trace's first stack, from the innermost.
func buildsOf(t *Trace) (ids []string) {
	for _, f := range t.Frames {
		if f.BuildID != "" && !slices.Contains(ids, f.BuildID) {
			ids = append(ids, f.BuildID)
		}
	}
	return ids
}

func (t *triage) flush() {
	byBuild := map[string][]*sighting{}
	for _, s := range t.batch {
		id := cmp.Or(buildsOf(&s.trace)...)
		byBuild[id] = append(byBuild[id], s)
	}
	for _, id := range slices.Sorted(maps.Keys(byBuild)) {
		slices.SortFunc(byBuild[id], func(a, b *sighting) int { return a.order - b.order })
		t.callers = map[Frame][]Frame{}
		for _, s := range byBuild[id] {
			t.count(s)
		}
		if !t.failed[id] { // A search that failed is small, and slow to repeat.
			t.forget(id)
		}
	}
	clear(t.batch)
	t.batchFrames = 0
}

// forget lets go of a build's symbols.
func (s *Symbolizer) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.builds, id)
}

func (t *triage) count(s *sighting) {
	crash := s.trace
	if !s.symbolized {
		crash = t.trace(crash)
	}
	fingerprint, unresolved := t.fingerprint(crash)
	g := t.groups[fingerprint]
	if g == nil {
		g = &group{Group{Fingerprint: fingerprint, Unresolved: unresolved, Builds: map[string]int{}}, math.MaxInt}
		t.groups[fingerprint] = g
	}
	if s.order < g.order {
		detach(&crash) // from the debug file
		g.First, g.Place, g.order = crash, s.place.String(), s.order
	}
	g.add(&crash, s.count)
	if len(t.counted) < maxCounted {
		t.counted[s.id] = g
	}
}

func (g *group) add(crash *Trace, count int) {
	g.Count += count
	for _, id := range buildsOf(crash) {
		g.Builds[strings.Clone(id)] += count
	}
}

// fingerprint gives every crash one, by naming the frames that lack a name for want of a debug file.
func (t *triage) fingerprint(crash Trace) (fingerprint string, unresolved bool) {
	for i := range crash.Frames {
		if f := &crash.Frames[i]; f.Name == "" && f.IsGuest() && (!f.HasFunc || t.failed[f.BuildID]) {
			if !unresolved {
				crash.Frames, unresolved = slices.Clone(crash.Frames), true
			}
			crash.Frames[i].Name = fmt.Sprintf("%s+%d+%d", f.BuildID, f.Address, f.Offset)
		}
	}
	if !slices.ContainsFunc(crash.Frames, Frame.IsGuest) {
		crash.Frames = append(slices.Clip(crash.Frames), Frame{Name: "?"})
	}
	return crash.Fingerprint(), unresolved
}
