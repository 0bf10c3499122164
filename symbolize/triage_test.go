package symbolize_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

func triage(t *testing.T, opts symbolize.Options, logs ...string) ([]symbolize.Group, error) {
	return must(symbolize.New(opts))(t).Triage(t.Context(), func(yield func(string, io.Reader) bool) {
		for i, log := range logs {
			if !yield(fmt.Sprint("log", i), strings.NewReader(log)) {
				return
			}
		}
	})
}

func TestTriageGroupsAcrossBuildsAndForms(t *testing.T) {
	opts := withBuild1(t)
	opts.DebugFiles = append(opts.DebugFiles, testenv.WriteFile(t, t.TempDir(), "2.debug", debugFile(t, id2, "moved.c")))
	raw, _ := traces(t, symbolize.Options{}, rawLog)
	raw[0].Stderr = strings.Split(otherRawLog, "\n")
	crashFile := string(must(json.Marshal(raw[0]))(t))
	groups := must(triage(t, opts, otherRawLog+strings.ReplaceAll(rawLog, id1, id2), gzipped(t, rawLog+symbolizedLog), crashFile,
		strings.Replace(rawLog, "trap:", "stack:", 1)))(t)
	if len(groups) != 2 || groups[1].Count != 1 || groups[1].First.Message != "unreachable" {
		t.Fatalf("got %+v", groups)
	}
	g, want := groups[0], must(traces(t, opts, rawLog))(t)[0].Fingerprint()
	if g.Count != 4 || g.Fingerprint != want || g.Unresolved || g.Place != "log0:7" || g.First.Frames[0].File != "moved.c" || !maps.Equal(g.Builds, map[string]int{id1: 3, id2: 1}) {
		t.Errorf("got %+v", g)
	}
}

func TestTriageCountsWhatItCannotResolve(t *testing.T) {
	missing := strings.ReplaceAll(rawLog, id1, id2)
	indexed := strings.ReplaceAll(missing, "0x104]", "0x104 func=1]")
	groups, err := triage(t, withBuild1(t), missing+rawLog+indexed+strings.ReplaceAll(otherRawLog, id1, id2))
	if len(groups) != 3 || groups[0].Count != 2 || !groups[0].Unresolved || groups[1].Unresolved || err == nil || !strings.Contains(err.Error(), id2) {
		t.Errorf("got %v and %+v", err, groups)
	}
}

func TestTriageInventsNoGroups(t *testing.T) {
	lost := strings.Replace(rawLog, "  #1 env.each [pith:host func=0]\n", "", 1)
	groups, err := triage(t, withBuild1(t), lost+rawLog, "\xfd7zXZ", rawLog)
	if len(groups) != 1 || groups[0].Count != 2 || err == nil {
		t.Fatalf("got %v and %+v", err, groups)
	}
	for _, want := range []string{"1 trace was left out, having lost lines\n  log0:1", "log1: the log is compressed with xz"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTriageOfMoreStacksThanABatchHolds(t *testing.T) {
	const crashes = 400
	var log strings.Builder
	for i := range crashes {
		// The last ones repeat the first, after their batch has gone.
		log.WriteString(strings.NewReplacer("repeats 4", "repeats 1000", "#6", "#1002", "unreachable", fmt.Sprint("unreachable ", i%300)).Replace(otherRawLog))
	}
	groups := must(triage(t, withBuild1(t), log.String()))(t)
	if len(groups) != 1 || groups[0].Count != crashes || groups[0].Builds[id1] != crashes || groups[0].Place != "log0:1" {
		t.Errorf("got %d groups, the first of %d at %s", len(groups), groups[0].Count, groups[0].Place)
	}
}

func TestTriageOfOtherEngines(t *testing.T) {
	division := strings.Replace(readLog(t, "v8"), "memory access out of bounds", "divide by zero", 1)
	groups := must(triage(t, withCrashModule, readLog(t, "v8")+division+readLog(t, "wasmtime")+readLog(t, "wasmer")))(t)
	if len(groups) != 2 || groups[0].Count != 3 || groups[1].First.Message != "divide by zero" {
		t.Errorf("got %+v", groups)
	}
}
