package symbolize_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

func eachLine(wrap func(string) string) func(string) string {
	return func(text string) (wrapped string) {
		for line := range strings.Lines(text) {
			wrapped += wrap(strings.TrimSuffix(line, "\n"))
		}
		return wrapped
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(quoted))
}

// wrappings are what logs do to text. Symbolizing and wrapping may come in either order.
var wrappings = map[string]func(string) string{
	"nothing":          func(s string) string { return s },
	"CRLF":             eachLine(func(l string) string { return l + "\r\n" }),
	"CR":               eachLine(func(l string) string { return l + "\r" }),
	"no last newline":  func(s string) string { return strings.TrimSuffix(s, "\n") },
	"prefix":           eachLine(func(l string) string { return `2026-01-02T03:04:05Z worker #3 [E] at="0x10" 5" | ` + l + "\n" }),
	"suffix":           eachLine(func(l string) string { return l + " (pid 7) [worker]\n" }),
	"colour":           eachLine(func(l string) string { return "\x1b[1;31m" + l + "\x1b[0m\n" }),
	"long lines":       func(s string) string { return strings.Repeat("0x", 1<<19) + "\n" + s },
	"other bytes":      func(s string) string { return "\x80\x00\xfe\n" + s + "\xff" },
	"string":           func(s string) string { return `{"level":"error","msg":` + quote(s) + `,"n":"0x1"}` + "\n" },
	"string in string": func(s string) string { return `{"log":` + quote(`{"msg":`+quote(s)+"}\n") + "}\n" },
	"colour in string": func(s string) string {
		return quote(eachLine(func(l string) string { return "\x1b[31m" + l + "\x1b[m\n" })(s))
	},
}

func TestRealLogs(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule, faultsModule}
	for _, c := range [][2]string{{rawLog, symbolizedLog}, {readLog(t, "v8"), v8Symbolized}, {readLog(t, "wamr-ip-only"), wamrSymbolized}} {
		want := must(traces(t, opts, c[0]))(t)
		for name, wrap := range wrappings {
			t.Run(name, func(t *testing.T) {
				checkLog(t, opts, wrap(c[0]), wrap(c[1]), "")
				got := must(traces(t, opts, wrap(c[0])))(t)
				if len(got) > 0 { // nothing tells a suffix from the end of a message
					got[0].Message = strings.TrimSuffix(got[0].Message, " (pid 7) [worker]")
				}
				if !reflect.DeepEqual(got, want) {
					t.Errorf("got the traces %+v", got)
				}
			})
		}
	}
}

func TestNoBreakSpaces(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule, faultsModule}
	log := rawLog + readLog(t, "wamr") + readLog(t, "v8")
	pasted := strings.ReplaceAll(log, " ", "\u00a0")
	if got := must(traces(t, opts, pasted))(t); !reflect.DeepEqual(got, must(traces(t, opts, log))(t)) {
		t.Errorf("got the traces %+v", got)
	}
	if got := strings.ReplaceAll(must(rewrite(t, opts, pasted))(t), "\u00a0", " "); got != symbolizedLog+wamrSymbolized+v8Symbolized {
		t.Errorf("got\n%s", got)
	}
}

func TestByteOrderMarks(t *testing.T) {
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rawLog))(t)
	for _, log := range []string{"\ufeff" + rawLog, utf16} {
		checkLog(t, withBuild1(t), log, symbolizedLog, "")
	}
}

func TestOneJSONRecordForEachLine(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule, faultsModule}
	docker := eachLine(func(l string) string { return `{"log":` + quote(l+"\n") + `,"stream":"stderr"}` + "\n" })
	var got string
	for line := range strings.Lines(must(rewrite(t, opts, docker(rawLog+readLog(t, "wamr-ip-only"))))(t)) {
		var record struct{ Log string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		got += record.Log
	}
	if got != symbolizedLog+wamrSymbolized {
		t.Errorf("got\n%s", got)
	}
}

func TestFramesOnOneLine(t *testing.T) {
	join := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	checkLog(t, withBuild1(t), join(rawLog), join(symbolizedLog), "")
	checkLog(t, withCrashModule, join(readLog(t, "v8")), join(v8Symbolized), "")
	checkLog(t, withCrashModule, join(readLog(t, "wamr-ip-only")), join(wamrSymbolized), "")
	const twoFrames = "#1 level2 at crash.c:14:10 [func=9 wasm=0x22a] #2 level1 at crash.c:20:16 [func=10 wasm=0x27b]"
	checkLog(t, withCrashModule, "#01: 0x022a - f(int) #02: 0x027b - g(int, int)", twoFrames, "")
	checkLog(t, withCrashModule, "1: 0x22a - m!f<T> 2: 0x27b - m!g<T, U>", twoFrames, "")
}

func TestColourInsideAFrame(t *testing.T) {
	log := ids.Replace("\x1b[32m#2\x1b[m [\x1b[1mpith:ID1\x1b[0m+0x118] end\n")
	want := ids.Replace("\x1b[32m#2 main at a.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]\x1b[m\x1b[1m\x1b[0m end\n")
	checkLog(t, withBuild1(t), log, want, "")
}

func TestEachLineAlone(t *testing.T) {
	opts := withBuild1(t)
	for line := range strings.Lines(symbolizedLog) {
		checkLog(t, opts, line, line, "")
		checkLog(t, symbolize.Options{}, line, line, "")
		checkLog(t, opts, regexp.MustCompile(`\w+ at \S+`).ReplaceAllString(line, "token"), line, "")
	}
}

func TestImagesThatKeepSomeInformation(t *testing.T) {
	want := strings.Join(strings.SplitAfter(symbolizedLog, "\n")[2:5], "")
	for _, log := range []string{
		"  #0 [pith:ID1@0x104 func=2]\n",
		"  #0 (inlined) [pith:ID1@0x104/0 wasm=0x100a]\n  #0 [pith:ID1@0x104/1 wasm=0x1014]\n",
		"  #0 leaf (inlined) [pith:ID1@0x104/0 func=1 wasm=0x100a]\n  #0 middle [pith:ID1@0x104/1 func=2 wasm=0x1014]\n",
	} {
		checkLog(t, withBuild1(t), ids.Replace(log), want, "")
	}
}

func TestReturnAddressBelongsToTheCall(t *testing.T) {
	checkLog(t, withBuild1(t), ids.Replace("#0 [pith:ID1@0x118]\n"), ids.Replace("#0 main at a.c:28:1 [pith:ID1@0x118 func=3 wasm=0x1023]\n"), "")
}

func TestMissingBuild(t *testing.T) {
	other := strings.ReplaceAll(rawLog, id1, id2)
	got, err := rewrite(t, withBuild1(t), other+rawLog+other)
	if got != other+symbolizedLog+other {
		t.Errorf("got\n%s", got)
	}
	missing, ok := errors.AsType[*symbolize.MissingError](err)
	if !ok || !slices.Equal(missing.BuildIDs, []string{id2}) || strings.Count(err.Error(), id2) != 1 {
		t.Errorf("got the error %v", err)
	}
}

func TestAddressOutsideTheCode(t *testing.T) {
	for _, address := range []string{"+0x1", "@0x120", "+0xffffffff", ""} {
		log := "#0 [pith:" + id1 + address + "]\n"
		checkLog(t, withBuild1(t), log, log, "is not in its code")
	}
}

func TestObfuscationMap(t *testing.T) {
	opts := symbolize.Options{ObfuscationMaps: []string{testenv.WriteFile(t, t.TempDir(), "map.json", []byte("\ufeff"+`["peek","a","leaf","b","middle","c","main","d","a.c","e"]`))}}
	obfuscated := strings.NewReplacer("peek", "a", "leaf", "b", "middle", "c", "main", "d", "a.c", "e").Replace(symbolizedLog)
	checkLog(t, opts, obfuscated, symbolizedLog, "")
	checkLog(t, opts, ids.Replace("#1 d [pith:ID1+0x118 func=3]"), ids.Replace("#1 main [pith:ID1+0x118 func=3]"), "")
	checkLog(t, opts, "#01: 0x101e - d\n", "#1 main [wasm=0x101e]\n", "")
	checkLog(t, opts, rawLog, rawLog, id1)
}

func TestAnObfuscationMapServesOnlyItsBuild(t *testing.T) {
	dir := t.TempDir()
	first := testenv.WriteFile(t, dir, "1.json", []byte(ids.Replace(`["peek","a","one.c","b","ID1","pith:build-id"]`)))
	second := testenv.WriteFile(t, dir, "2.json", []byte(ids.Replace(`["poke","a","two.c","b","ID2","pith:build-id"]`)))
	one, both := symbolize.Options{ObfuscationMaps: []string{first}}, symbolize.Options{ObfuscationMaps: []string{first, second}}
	log := ids.Replace("#0 a at b:1 [pith:ID1+0x118]\n#1 a at b:2 [pith:ID2+0x118]\n")
	half := strings.Replace(log, "a at b", "peek at one.c", 1)
	checkLog(t, both, log, strings.Replace(half, "a at b", "poke at two.c", 1), "")
	checkLog(t, one, log, half, "no obfuscation map is of that build")
	// The second build has a function that really is called a.
	plain := ids.Replace("[pith-image:ID2 version=0.1.0 --call-stack-features=all]\n")
	checkLog(t, one, plain+log, plain+half, "")
	// WAMR's form has no build ID to choose by.
	checkLog(t, one, "#01: 0x101e - a\n", "#1 peek [wasm=0x101e]\n", "")
	checkLog(t, both, "#01: 0x101e - a\n", "#01: 0x101e - a\n", "another engine")
}

func TestALogWithNoFramesGetsAWarning(t *testing.T) {
	for log, want := range map[string]int{
		"": 1, "hello\n": 1, `{"msg":"wasm trap: unreachable"}`: 1,
		rawLog: 0, symbolizedLog: 0, strconv.Quote(rawLog): 0, `{"pith_trace":1,"frames":[]}`: 0,
	} {
		opts, warnings := withBuild1(t), 0
		opts.Warn = func(error) { warnings++ }
		if err := must(symbolize.New(opts))(t).Log(t.Context(), io.Discard, strings.NewReader(log)); err != nil || warnings != want {
			t.Errorf("%q gives %d warnings, and %v", log, warnings, err)
		}
	}
}

func TestLogStreams(t *testing.T) {
	s := must(symbolize.New(withBuild1(t)))(t)
	input, feed := io.Pipe()
	output, sink := io.Pipe()
	go func() { sink.CloseWithError(s.Log(t.Context(), sink, input)) }()
	defer feed.Close()
	lines := bufio.NewScanner(output)
	for _, c := range [][2]string{{"started\n", "started"}, {ids.Replace("#2 [pith:ID1+0x118]\npartial"), "#2 main at"}} {
		must(io.WriteString(feed, c[0]))(t)
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), c[1]) {
			t.Fatalf("got %q, %v", lines.Text(), lines.Err())
		}
	}
}

func TestTraceInJSON(t *testing.T) {
	opts := withBuild1(t)
	raw, err := traces(t, symbolize.Options{}, rawLog)
	if err == nil || len(raw) != 1 || raw[0].Fingerprint() != "" {
		t.Fatalf("with no debug file, got %+v, %v", raw, err)
	}
	done := must(must(symbolize.New(opts))(t).Trace(t.Context(), raw[0]))(t)
	if done.String() != symbolizedLog || done.Fingerprint() == "" {
		t.Fatalf("got\n%s", done)
	}
	// The text has all that the JSON has, whoever symbolized it.
	for _, c := range []struct {
		opts symbolize.Options
		log  string
	}{{opts, rawLog}, {opts, symbolizedLog}, {symbolize.Options{}, symbolizedLog}} {
		if got := must(traces(t, c.opts, c.log))(t); !reflect.DeepEqual(got, []symbolize.Trace{done}) {
			t.Errorf("got %+v", got)
		}
	}
	before, after := string(must(json.Marshal(raw[0]))(t)), string(must(json.Marshal(done))(t))
	checkLog(t, opts, `{"crash":`+before+"}\n", `{"crash":`+after+"}\n", "")
	checkLog(t, opts, "msg="+quote(before), "msg="+quote(after), "")
	checkLog(t, opts, after, after, "")
	checkLog(t, opts, before[:90], before[:90], "cannot read a trace in JSON")
}

func TestTracesUnfoldAndSplit(t *testing.T) {
	log := ids.Replace(`wasm trap: call stack exhausted
  #0 [pith:ID1@0x104]
an unrelated line
  #1 [pith:ID1+0x118]
  ... frames #0 to #1 repeat 9 more times
  ... frames #20 to #119 omitted
  #120 [pith:ID1+0x118]
  #0 [pith:ID1+0x118]
  ... frame #0 repeats 2000000000 more times
`)
	got := must(traces(t, withBuild1(t), log))(t)
	if len(got) != 2 || len(got[0].Frames) != 41 || got[0].Omitted != 100 || got[0].Message != "call stack exhausted" {
		t.Fatalf("got %d traces, the first with %d frames", len(got), len(got[0].Frames))
	}
	if frames := len(got[1].Frames); frames > 1<<20 || frames+got[1].Omitted != 2000000001 {
		t.Errorf("the second has %d frames and omits %d", frames, got[1].Omitted)
	}
}

func FuzzLog(f *testing.F) {
	opts := withBuild1(f)
	opts.Modules = []string{crashModule, faultsModule}
	s := must(symbolize.New(opts))(f)
	for _, log := range []string{rawLog, symbolizedLog, quote(rawLog), readLog(f, "wamr"), readLog(f, "wasmtime"), readLog(f, "v8"),
		readLog(f, "wamr-classic"), readLog(f, "wamr-fast"), readLog(f, "deno"), readLog(f, "spidermonkey")} {
		f.Add(log)
	}
	for _, log := range []string{otherRawLog, "a,b\n1,\"" + rawLog + "\",2", "<a b='" + rawLog + "'>" + rawLog + "</a>", strings.ReplaceAll(readLog(f, "wamr"), "\n", `\n`)} {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		testenv.Guard(t, len(log))
		var out strings.Builder
		errs := []error{
			s.Log(t.Context(), &out, strings.NewReader(log)),
			s.Traces(t.Context(), strings.NewReader(log), func(symbolize.Trace) error { return nil }),
		}
		if errs[0] != nil && strings.Contains(errs[0].Error(), "compress") {
			return
		}
		for _, err := range errs {
			if _, missing := errors.AsType[*symbolize.MissingError](err); err != nil && !missing {
				t.Error(err)
			}
		}
		if got, want := strings.Count(out.String(), "\n"), strings.Count(log, "\n"); got < want && log[0] < 0xfe && log[0] != 0x1f {
			t.Errorf("%d lines became %d", want, got)
		}
	})
}
