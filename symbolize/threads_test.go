package symbolize_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/symbolize"
)

var (
	deadlockLog = ids.Replace(`wasm interrupt: SIGQUIT
  [pith-image:ID1 version=0.1.0]
  thread 0 [pith-thread:0 more=7]
  #0 env.each [pith:host func=0]
  #1 [pith:ID1+0x118]
  4 threads [pith-thread:1-3,6 other more=3]
  #0 [pith:ID1@0x104]
  #1 [pith:ID1+0x118]
  ... frame #1 repeats 4 more times
  thread 4 [pith-thread:4 other more=2]
  thread 5 [pith-thread:5 other more=1]
  #0 [pith:ID1@0x118]
  ... 1 more thread omitted
`)
	symbolizedDeadlock = ids.Replace(`wasm interrupt: SIGQUIT
  [pith-image:ID1 version=0.1.0]
  thread 0 [pith-thread:0 more=7]
  #0 env.each [pith:host func=0]
  #1 main at a.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]
  4 threads [pith-thread:1-3,6 other more=3]
  #0 peek at a.c:6:10 (inlined) [pith:ID1@0x104/0.0 func=1 wasm=0x100a]
  #0 leaf at a.c:10:21 (inlined) [pith:ID1@0x104/0.1 func=1 wasm=0x100a]
  #0 middle at a.c:14:10 [pith:ID1@0x104/1 func=2 wasm=0x1014]
  #1 main at a.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]
  ... frame #1 repeats 4 more times
  thread 4 [pith-thread:4 other more=2]
  thread 5 [pith-thread:5 other more=1]
  #0 main at a.c:28:1 [pith:ID1@0x118 func=3 wasm=0x1023]
  ... 1 more thread omitted
`)
)

// inThread returns rawLog as the crash of a thread.
func inThread(id int) string {
	return strings.Replace(rawLog, "  #0", fmt.Sprintf("  thread %d [pith-thread:%[1]d]\n  #0", id), 1)
}

func TestThreadsAreSymbolizedInEveryForm(t *testing.T) {
	opts := withBuild1(t)
	checkLog(t, opts, deadlockLog, symbolizedDeadlock, "")
	raw, _ := traces(t, symbolize.Options{}, deadlockLog)
	for _, log := range []string{
		deadlockLog, symbolizedDeadlock, string(must(json.Marshal(raw[0]))(t)), quote(deadlockLog),
		strings.ReplaceAll(deadlockLog, "\n", "#012"), strings.ReplaceAll(deadlockLog, "\n", ""),
	} {
		if got := must(traces(t, opts, log))(t); len(got) != 1 || got[0].String() != symbolizedDeadlock {
			t.Errorf("got\n%s\nfrom\n%s", got, log)
		}
	}
	must(must(symbolize.New(opts))(t).Trace(t.Context(), raw[0]))(t)
	if raw[0].String() != deadlockLog {
		t.Errorf("the caller's trace has become\n%s", raw[0])
	}
}

func TestInterleavedThreadsAreKeptApart(t *testing.T) {
	opts := withBuild1(t)
	s := must(symbolize.New(opts))(t)
	logs := []string{deadlockLog, symbolizedDeadlock + deadlockLog, inThread(3), rawLog, strings.ReplaceAll(deadlockLog, "@0x104", "@0x108")}
	var alone [][]symbolize.Trace
	for _, log := range logs {
		alone = append(alone, must(traces(t, opts, log))(t))
	}
	// read returns the traces in a mixture of those logs, and what they should be.
	read := func(t *rapid.T, write layout) (got, want []symbolize.Trace, err error) {
		var chosen []string
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(logs)-1), 1, 3).Draw(t, "logs") {
			chosen, want = append(chosen, logs[i]), append(want, alone[i]...)
		}
		log := interleave(write, func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "writer") }, chosen...)
		t.Log(log)
		err = s.Traces(t.Context(), strings.NewReader(log), func(t symbolize.Trace) error {
			got = append(got, t)
			return nil
		})
		return got, want, err
	}
	for name, write := range layouts {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			if got, want, err := read(t, write); err != nil || !reflect.DeepEqual(sorted(got), sorted(want)) {
				t.Fatalf("got %v and\n%s", err, got)
			}
		}))
	}
	t.Run("no writer is named", rapid.MakeCheck(func(t *rapid.T) {
		if got, want, err := read(t, prefixed("TEXT")); err == nil && !reflect.DeepEqual(sorted(got), sorted(want)) {
			t.Fatalf("got no error, and\n%s", got)
		}
	}))
}

func TestLostThreadsCountAsOmitted(t *testing.T) {
	opts := withBuild1(t)
	for name, c := range map[string]struct {
		from, to int // the lines that are lost
		ids      []uint32
		omitted  int
	}{
		"a thread's line": {5, 6, []uint32{4, 5}, 5},
		"the last such":   {9, 11, []uint32{1}, 3},
		"a whole stack":   {5, 9, []uint32{4, 5}, 5},
		"the end":         {5, 13, nil, 7},
		"a frame":         {6, 7, []uint32{1, 4, 5}, 1},
	} {
		log := strings.Join(slices.Delete(strings.SplitAfter(deadlockLog, "\n"), c.from, c.to), "")
		groups, err := triage(t, opts, log+deadlockLog)
		if err != nil || len(groups) != 1 || groups[0].Count != 2 {
			t.Fatalf("without %s, got %v and %+v", name, err, groups)
		}
		var ids []uint32
		for _, other := range groups[0].First.OtherThreads {
			ids = append(ids, other.ID)
		}
		if !slices.Equal(ids, c.ids) || groups[0].First.OmittedThreads != c.omitted {
			t.Errorf("without %s, got\n%s", name, groups[0].First)
		}
	}
}

func TestTriageGroupsByTheFirstStack(t *testing.T) {
	elsewhere := strings.ReplaceAll(deadlockLog, "@0x104", "@0x108")
	groups := must(triage(t, withBuild1(t), inThread(3)+deadlockLog+inThread(9)+rawLog+elsewhere))(t)
	if len(groups) != 2 || groups[0].Count != 3 || *groups[0].First.Thread != 3 || groups[1].Count != 2 || groups[1].First.String() != symbolizedDeadlock {
		t.Errorf("got %+v", groups)
	}
}

func TestATraceOfAnyNumberOfThreadsIsBounded(t *testing.T) {
	const lines, each = 100, 4000
	log := fmt.Sprintf("[pith-thread:0 more=%d]\n", lines*each)
	for i := range lines {
		log += fmt.Sprintf("[pith-thread:%d-%d other more=%d]\n#0 [pith:%s+0x118]\n", i*each+1, (i+1)*each, (lines-i-1)*each, id1)
	}
	got := must(traces(t, withBuild1(t), log))(t)
	if kept := len(got[0].OtherThreads); len(got) != 1 || kept > 20 || kept*each+got[0].OmittedThreads != lines*each {
		t.Errorf("got %d traces, the first with %d stacks and %d threads omitted", len(got), kept, got[0].OmittedThreads)
	}
}
