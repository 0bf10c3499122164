package symbolize_test

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/trace"
)

// otherRawLog is another crash in the build of rawLog.
var otherRawLog = ids.Replace(`wasm trap: unreachable
  [pith-image:ID1 version=0.1.0]
  #0 [pith:ID1@0x118]
  #1 [pith:ID1+0x118]
  ... frame #1 repeats 4 more times
  #6 env.each [pith:host func=0]
`)

// A layout is how a log writes the nth of its lines, which is a writer's.
type layout func(n, writer int, text string) string

func prefixed(format string) layout {
	return func(n, writer int, text string) string {
		return strings.NewReplacer("NN", fmt.Sprintf("%02d", n%60), "N", fmt.Sprint(1000+n), "SLOW", fmt.Sprint(n/3),
			"W", fmt.Sprint(writer), "RANDOM", fmt.Sprintf("k%x", n*7919), "QUOTED", quote(text), "TEXT", text).Replace(format)
	}
}

var layouts = map[string]layout{
	"ISO time": prefixed("2026-01-02T03:04:NN.NZ dev-W app: TEXT"),
	"syslog":   prefixed("Jan  2 03:04:NN host app[7W]: TEXT"),
	"logcat":   prefixed("01-02 03:04:NN.N  7W  7W E app: TEXT"),
	"Python":   prefixed("2026-01-02 03:04:05,1NN 7W ERROR TEXT"),
	"compose":  prefixed("\x1b[3Wmweb-W  |\x1b[0m TEXT"),
	"uptime":   prefixed("10.0.0.W:5000 [   SLOW.N] TEXT"),
	"counter":  prefixed("N boardW I (SLOW) TEXT"),
	"suffix":   prefixed("TEXT host=hW"),
	"logfmt":   prefixed("ts=N msg=QUOTED pid=W"),
	"JSON":     prefixed(`{"id":"RANDOM","log":QUOTED,"pod":"pW","time":"2026-01-02T03:04:NNZ"}`),
	"journal": func(n, writer int, text string) string {
		members := []string{fmt.Sprintf(`"_PID":"%d"`, writer), `"MESSAGE":` + quote(text), fmt.Sprintf(`"__CURSOR":"s=a1;i=%x"`, 0xa0+n), `"_COMM":"app"`}
		return "{" + strings.Join(slices.Concat(members[n%4:], members[:n%4]), ",") + "}"
	},
	"CSV": prefixed(`N,"TEXT",hW`),
	"XML": prefixed(`<l n="N" host="hW"><![CDATA[TEXT]]></l>`),
}

// interleave merges logs, taking each line from the writer that pick chooses among so many.
func interleave(write layout, pick func(int) int, logs ...string) (merged string) {
	var lines [][]string
	var writers []int
	for i, log := range logs {
		lines, writers = append(lines, strings.Split(strings.TrimSuffix(log, "\n"), "\n")), append(writers, i)
	}
	for n := 0; len(writers) > 0; n++ {
		i := pick(len(writers))
		w := writers[i]
		merged += write(n, w, lines[w][0]) + "\n"
		if lines[w] = lines[w][1:]; len(lines[w]) == 0 {
			writers = slices.Delete(writers, i, i+1)
		}
	}
	return merged
}

func inTurn() func(int) int {
	n := -1
	return func(writers int) int { n++; return n % writers }
}

func sorted(all []symbolize.Trace) []symbolize.Trace {
	return slices.SortedFunc(slices.Values(all), func(a, b symbolize.Trace) int { return strings.Compare(a.String(), b.String()) })
}

func TestInterleavedWritersAreKeptApart(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule}
	s := must(symbolize.New(opts))(t)
	logs := []string{rawLog, otherRawLog + "restarted\n" + rawLog, symbolizedLog, readLog(t, "wamr-ip-only"), readLog(t, "wasmtime"), readLog(t, "v8")}
	var alone [][]symbolize.Trace
	for _, log := range logs {
		alone = append(alone, must(traces(t, opts, log))(t))
	}
	for name, write := range layouts {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			var chosen []string
			var got, want []symbolize.Trace
			last := len(logs) - 1
			if name == "logcat" || name == "Python" {
				last-- // Without numbers, it takes a name to tell whose line ends the frames.
			}
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, last), 1, 4).Draw(t, "logs") {
				chosen, want = append(chosen, logs[i]), append(want, alone[i]...)
			}
			log := interleave(write, func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "writer") }, chosen...)
			err := s.Traces(t.Context(), strings.NewReader(log), func(t symbolize.Trace) error {
				got = append(got, t)
				return nil
			})
			if err != nil || !reflect.DeepEqual(sorted(got), sorted(want)) {
				t.Fatalf("got %v and\n%s\nfrom\n%s", err, got, log)
			}
		}))
	}
}

func TestWhatCannotBeToldApartIsReported(t *testing.T) {
	opts := withBuild1(t)
	want := must(traces(t, opts, rawLog))(t)
	for _, format := range []string{"TEXT", "03:04:NN app: TEXT", "N TEXT", `{"id":"RANDOM","log":QUOTED}`} {
		for _, second := range []string{rawLog, otherRawLog} {
			tangle := interleave(prefixed(format), inTurn(), rawLog, second)
			clean := interleave(prefixed(format), inTurn(), rawLog+rawLog)
			got, err := traces(t, opts, tangle+clean)
			if !reflect.DeepEqual(got, slices.Concat(want, want)) || err == nil || !strings.Contains(err.Error(), "2 traces were left out") || !strings.HasSuffix(err.Error(), "line 1\n  line 2") {
				t.Errorf("%s gives %v and\n%s", format, err, got)
			}
		}
	}
	// The first is interrupted, and goes on after the second has started.
	lines := strings.SplitAfter(rawLog, "\n")
	if got, err := traces(t, opts, strings.Join(lines[:4], "")+rawLog+lines[4]); got != nil || err == nil {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestAnotherWritersFramesAreNotAppended(t *testing.T) {
	opts := withBuild1(t)
	log := eachLine(func(l string) string { return "a: " + l + "\n" })(rawLog) + ids.Replace("b:   #3 [pith:ID1+0x118]\n")
	got, err := traces(t, opts, log)
	if !reflect.DeepEqual(got, must(traces(t, opts, rawLog))(t)) || err == nil || !strings.HasSuffix(err.Error(), "line 6") {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestATitleIsNotGivenToAnotherWriter(t *testing.T) {
	_, untitled, _ := strings.Cut(otherRawLog, "\n")
	got, err := traces(t, withBuild1(t), interleave(layouts["ISO time"], inTurn(), rawLog, untitled))
	if got != nil || err == nil {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestOnlyTheFirstLineHasAPrefix(t *testing.T) {
	opts := withBuild1(t)
	want := must(traces(t, opts, rawLog+otherRawLog+rawLog))(t)
	log := "03:04:05 a ERROR call failed: " + rawLog + "03:04:06 b WARN " + otherRawLog + "03:04:07 a " + strings.TrimSpace(rawLog) + " user=7\n"
	if got := must(traces(t, opts, log))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestLostLinesLeaveGaps(t *testing.T) {
	for lost, want := range map[string]trace.Gap{"#0": {First: 0, Count: 1}, "#1": {First: 1, Count: 1}} {
		lines := slices.DeleteFunc(strings.SplitAfter(rawLog, "\n"), func(l string) bool { return strings.Contains(l, lost) })
		got := must(traces(t, withBuild1(t), rawLog+strings.Join(lines, "")))(t)
		if len(got) != 2 || !slices.Equal(got[1].Gaps, []trace.Gap{want}) || got[1].Omitted != 1 {
			t.Errorf("without %s, got\n%s", lost, got)
		}
	}
}

// Without function indexes, WAMR's innermost function is known only from the line of its caller.
func TestInterleavedTracesOfAnotherEngineAreRewritten(t *testing.T) {
	log := interleave(layouts["syslog"], inTurn(), readLog(t, "wamr-ip-only"), readLog(t, "wamr-ip-only"))
	want := interleave(layouts["syslog"], inTurn(), wamrSymbolized, wamrSymbolized)
	checkLog(t, withCrashModule, log, want, "")
}

func TestTracesOfALiveLog(t *testing.T) {
	s := must(symbolize.New(withBuild1(t)))(t)
	input, feed := io.Pipe()
	messages := make(chan string, 2)
	go func() {
		defer close(messages)
		_ = s.Traces(t.Context(), input, func(t symbolize.Trace) error {
			messages <- t.Message
			return nil
		})
	}()
	must(io.WriteString(feed, otherRawLog+rawLog))(t)
	if first := <-messages; first != "unreachable" {
		t.Errorf("got %q", first)
	}
	if feed.Close(); <-messages == "" {
		t.Error("the last trace is lost")
	}
}

func TestATraceOfAnyLengthIsBounded(t *testing.T) {
	const frames = 70_000
	var log strings.Builder
	for n := range frames {
		fmt.Fprintf(&log, "#%d [pith:%s+0x118]\n", n, id1)
	}
	got := must(traces(t, withBuild1(t), log.String()))(t)
	if len(got) != 1 || got[0].Omitted == 0 || len(got[0].Frames)+got[0].Omitted != frames {
		t.Errorf("got %d traces, the first with %d frames and the gaps %v", len(got), len(got[0].Frames), got[0].Gaps)
	}
}

// Whatever the scraps add up to, a log in which nothing can be resolved comes back as it was.
func TestScrapsOfLogs(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule}
	knowing, ignorant := must(symbolize.New(opts))(t), must(symbolize.New(symbolize.Options{}))(t)
	scraps := slices.Concat(strings.Split(symbolizedLog+otherRawLog+deadlockLog+readLog(t, "v8")+readLog(t, "wamr"), "\n"), []string{
		"\n", "\n", "\n", "\r", " ", `"`, ",", "\t", "#012", `\n`, `\`, "%0A", "<a>", "</a>", "<a b='", "'", "<![CDATA[", "]]>", "&lt;", "&#10;", "\x1b[1m", "\u00a0",
		"{", "}", "[pith", "]", "#1 ", "dev-1 ", "7 ", "cause: a [pith-cause:fault address=1]", "... frames #1 to #3 omitted", "... frames #0 to #1 repeat 2000 more times",
	})
	rapid.Check(t, func(t *rapid.T) {
		log := strings.Join(rapid.SliceOfN(rapid.SampledFrom(scraps), 10, 60).Draw(t, "scraps"), "")
		var out strings.Builder
		if _ = ignorant.Log(t.Context(), &out, strings.NewReader(log)); out.String() != log {
			t.Fatalf("%q became %q", log, &out)
		}
		_ = knowing.Log(t.Context(), io.Discard, strings.NewReader(log))
		_ = knowing.Traces(t.Context(), strings.NewReader(log), func(got symbolize.Trace) error {
			if len(got.Frames) > 0 && got.String() == "" {
				t.Fatalf("%q gives a trace with no text", log)
			}
			return nil
		})
	})
}
