package trace_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
)

// threaded returns an interrupt whose threads have these stacks, with IDs from 0.
func threaded(stacks ...[]trace.Frame) trace.Trace {
	tr := trace.Trace{Kind: trace.KindInterrupt, Message: "SIGQUIT", Thread: new(uint32(0)), Frames: stacks[0]}
	for i, frames := range stacks[1:] {
		tr.OtherThreads = append(tr.OtherThreads, trace.Thread{ID: uint32(i + 1), Frames: frames})
	}
	return tr
}

func TestTheTextOfThreads(t *testing.T) {
	waiting := stack("w")
	tr := threaded(stack("jm"), waiting, waiting, waiting, stack("aaaaaw"), waiting, nil)
	tr.OmittedThreads = 2
	line := func(n int, name string) string { return fmt.Sprintf("  #%d %s\n", n, stack(name)[0].AppendTo(nil)) }
	want := "wasm interrupt: SIGQUIT\n" +
		"  thread 0 [pith-thread:0 more=8]\n" + line(0, "j") + line(1, "m") +
		"  4 threads [pith-thread:1-3,5 other more=4]\n" + line(0, "w") +
		"  thread 4 [pith-thread:4 other more=3]\n" + line(0, "a") + "  ... frame #0 repeats 4 more times\n" + line(5, "w") +
		"  thread 6 [pith-thread:6 other more=2]\n" +
		"  ... 2 more threads omitted\n"
	if got := tr.String(); got != want || tr.Shorten(0).String() != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := traces.WAMR(tr); !strings.HasSuffix(got, " - m\n... 8 more threads omitted\n\nException: SIGQUIT\n") {
		t.Errorf("WAMR's form is\n%s", got)
	}
	trap := trace.Trace{Kind: trace.KindTrap, Message: "unreachable", Thread: new(uint32(7)), Frames: waiting}
	if got, want := trap.String(), "wasm trap: unreachable\n  thread 7 [pith-thread:7]\n"+line(0, "w"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestJSONFoldsNoThreadsThatFit(t *testing.T) {
	tr := threaded(stack("jm"), stack("w"), stack("w"))
	if _, back := marshal(t, tr); !reflect.DeepEqual(back, tr) {
		t.Errorf("got %+v", back)
	}
}

func TestOnlyTheFirstStackIsInTheFingerprint(t *testing.T) {
	alone := trace.Trace{Kind: trace.KindInterrupt, Frames: stack("jm")}
	tr := threaded(stack("jm"), []trace.Frame{{BuildID: id, Address: 1}})
	tr.Thread = new(uint32(5))
	if got := tr.Fingerprint(); got == "" || got != alone.Fingerprint() || got == threaded(stack("w"), stack("jm")).Fingerprint() {
		t.Errorf("got %q, and %q without threads", got, alone.Fingerprint())
	}
}

func TestListsOfIDsAreReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.OneOf(rapid.Uint32Range(0, 5), rapid.Uint32Min(1<<32-3)), 1, 12).Draw(t, "ids")
		text := trace.Trace{OtherThreads: []trace.Thread{{ID: ids[0], SameStack: ids[1:]}}}.String()
		line := strings.TrimSpace(strings.Split(text, "\n")[1])
		logged := "12:00 thread 9 " + line + " [end]"
		got, span, ok := traces.FindThread(logged)
		if !ok || !slices.Equal(got.IDs, ids) || !got.Other || logged[span.Start:span.End] != line {
			t.Fatalf("got %v at %v of %q", got, span, logged)
		}
	})
	for _, list := range []string{"", "1,", "2-1", "0-4294967295", "1-4096,5000", "a"} {
		if got, _, ok := traces.FindThread("[pith-thread:" + list + "]"); ok {
			t.Errorf("%q gives %d IDs", list, len(got.IDs))
		}
	}
}

func TestEveryFormOfManyThreadsIsBounded(t *testing.T) {
	for name, c := range map[string]struct {
		threads, kinds, depth, name int
		allFit                      bool
	}{
		"a pool":          {threads: 900, kinds: 5, depth: 30, name: 20, allFit: true},
		"a giant pool":    {threads: 5000, kinds: 1, depth: 10, allFit: true},
		"deep stacks":     {threads: 10, kinds: 10, depth: 300, allFit: true},
		"long names":      {threads: 12, kinds: 12, depth: 10, name: 100_000, allFit: true},
		"distinct stacks": {threads: 700, kinds: 700, depth: 12, name: 20},
	} {
		t.Run(name, func(t *testing.T) {
			stacks, common := [][]trace.Frame{stack("jm")}, irregular(c.depth, strings.Repeat("n", c.name)).Frames
			for i := range c.threads {
				own := slices.Clone(common)
				own[0].BuildID, own[0].Address = "aabbccdd", uint32(1+i%c.kinds)
				stacks = append(stacks, own)
			}
			tr := threaded(stacks...)
			tr.Images = []trace.Image{{BuildID: id}, {BuildID: "aabbccdd"}}
			encoded, back := marshal(t, tr)
			if len(encoded) >= maxSize || len(tr.String()) > maxSize || len(tr.Shorten(0).String()) > 2048 {
				t.Errorf("the JSON has %d bytes, the text %d, and the shortest text %d", len(encoded), len(tr.String()), len(tr.Shorten(0).String()))
			}
			for _, short := range []trace.Trace{back, tr.Shorten(maxSize)} {
				seen := map[uint32]bool{}
				for _, other := range short.OtherThreads {
					if n := len(other.Frames); n < 6 || n+other.Omitted != c.depth || other.Frames[n-1].Name != "m" {
						t.Fatalf("thread %d keeps %d frames and omits %d", other.ID, n, other.Omitted)
					}
					for _, id := range append(other.SameStack, other.ID) {
						seen[id] = true
						if other.Frames[0] != stacks[id][0] {
							t.Fatalf("thread %d has the stack of another", id)
						}
					}
				}
				if len(seen)+short.OmittedThreads != c.threads || len(seen) < min(c.threads, 50) || c.allFit != (short.OmittedThreads == 0) {
					t.Errorf("%d threads are kept, and %d omitted", len(seen), short.OmittedThreads)
				}
				if !slices.Equal(short.Frames, tr.Frames) || len(short.Images) != 2 {
					t.Errorf("the first stack is %v, and the images are %v", short.Frames, short.Images)
				}
			}
			if !c.allFit && !strings.HasSuffix(tr.String(), " more threads omitted\n") {
				t.Error("the text does not say what it lacks")
			}
		})
	}
}
