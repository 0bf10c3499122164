package traces

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

const id = "00112233"

var sample = trace.Trace{
	Kind: trace.KindTrap, Message: "out of bounds memory access",
	Images: []trace.Image{{BuildID: id, Version: "0.1.0", Target: "linux/arm64", Options: []string{"--call-stack-features=all", "--obfuscate"}}},
	Frames: []trace.Frame{
		{BuildID: id, Address: 0x1a3, Exact: true, Func: 8, HasFunc: true, Offset: 0x21c, Name: "peek", File: "crash.c", Line: 6, Column: 10, Inlined: trace.InlinedInModule},
		{BuildID: id, Address: 0x1a3, Exact: true, Func: 8, HasFunc: true, Offset: 0x21c, Name: "level3", File: "crash.c", Line: 10, Column: 21, Inlined: trace.InlinedByPith},
		{BuildID: id, Address: 0x1a3, Exact: true, Func: 9, HasFunc: true, Offset: 0x22a, Name: "level2", File: "crash.c", Line: 14},
		{Host: true, Name: "env.each", HasFunc: true},
		{BuildID: id, Address: 0x200, Func: 11, HasFunc: true, Offset: 0x2ee},
		{FiberBoundary: true},
		{BuildID: "aabbccdd", Address: 0x300},
	},
}

// The three forms are permanent, so a change to one of these strings is a break.
func TestForms(t *testing.T) {
	text := `wasm trap: out of bounds memory access
  [pith-image:00112233 version=0.1.0 target=linux/arm64 --call-stack-features=all --obfuscate]
  #0 peek at crash.c:6:10 (inlined) [pith:00112233@0x1a3/0.0 func=8 wasm=0x21c]
  #0 level3 at crash.c:10:21 (inlined) [pith:00112233@0x1a3/0.1 func=8 wasm=0x21c]
  #0 level2 at crash.c:14 [pith:00112233@0x1a3/1 func=9 wasm=0x22a]
  #1 env.each [pith:host func=0]
  #2 [pith:00112233+0x200 func=11 wasm=0x2ee]
  #3 [pith:fiber-boundary]
  #4 [pith:aabbccdd+0x300]
`
	if got := sample.String(); got != text {
		t.Errorf("got text\n%s", got)
	}

	wamr := "\n#00: 0x021c - level3\n#01: 0x022a - level2\n#02: 0x0000 - each\n#03: 0x02ee - $f11\n#04: 0x0000 - $f?\n\nException: out of bounds memory access\n"
	if got := WAMR(sample); got != wamr {
		t.Errorf("got WAMR's form\n%s", got)
	}

	short := sample
	short.Frames = slices.Concat(sample.Frames[:1], sample.Frames[3:6])
	want := `{"pith_trace":1,"kind":"trap","message":"out of bounds memory access",` +
		`"images":[{"build_id":"00112233","version":"0.1.0","target":"linux/arm64","options":["--call-stack-features=all","--obfuscate"]}],"frames":[` +
		`{"build_id":"00112233","address":419,"exact":true,"func":8,"offset":540,"name":"peek","file":"crash.c","line":6,"column":10,"inlined":"module"},` +
		`{"host":true,"func":0,"name":"env.each"},{"build_id":"00112233","address":512,"func":11,"offset":750},{"fiber_boundary":true}],` +
		`"fingerprint":"c7035b6c1b0ec70c08cbc4d44219846b"}` // printf 'out of bounds memory access\0\0$f11\0peek\0' | sha256sum
	if got, err := json.Marshal(short); err != nil || string(got) != want {
		t.Errorf("got JSON %s, %v", got, err)
	}
}

func TestJSONRoundTrip(t *testing.T) {
	text, err := json.Marshal(sample)
	if err != nil {
		t.Fatal(err)
	}
	var got trace.Trace
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"pith_trace":1,"new":[],"frames":[{"name":"f","new":1}]}`), &got); err != nil || got.Frames[0].Name != "f" {
		t.Errorf("with unknown fields, got %+v, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"pith_trace":2}`), &got); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("with a later format, got %v", err)
	}
}

func TestLineRoundTripsWhateverItsNames(t *testing.T) {
	awkward := rapid.SliceOf(rapid.SampledFrom([]string{"f", "é", "#1", " #2 x", "[pith:host]", "]", "\n", "\x1b[31m", "\xff", `\x41`, `\`, "\u202e", `"`, "{closure#0}"}))
	rapid.Check(t, func(t *rapid.T) {
		want := Line{rapid.IntRange(0, 1e6).Draw(t, "number"), syntax.Part{Call: 1, Source: 2}, sample.Frames[1]}
		want.Name = strings.Join(append([]string{"n"}, awkward.Draw(t, "name")...), "")
		want.File = strings.Join(append([]string{`C:\src`}, awkward.Draw(t, "file")...), "")
		prefix := rapid.SampledFrom([]string{"", "worker #7 [info] ", "app|", "[pith:cut "}).Draw(t, "prefix")
		text := string(want.Append(nil))
		if strings.ContainsAny(text, "\n\x1b\u202e") {
			t.Fatalf("%q is not safe to print", text)
		}
		got, span, ok := FindLine(prefix + text + " [end]")
		if !ok || got != want || span != (Span{len(prefix), len(prefix) + len(text)}) {
			t.Fatalf("in %q found %+v at %v", prefix+text, got, span)
		}
	})
}

func TestFindLine(t *testing.T) {
	raw := Line{Part: syntax.Part{Call: syntax.Whole, Source: syntax.Whole}, Frame: trace.Frame{BuildID: id, Address: 0x10}}
	for _, text := range []string{"[pith:00112233+0x10]", "#0 [pith:00112233+0x10 later=field]", "[pith:] #0 [pith:00112233+0x10]"} {
		if got, _, ok := FindLine(text); !ok || got != raw {
			t.Errorf("in %q found %+v", text, got)
		}
	}
	for _, text := range []string{"#0 [pith:00112233+0x10", "[pith:../../etc+0x1]", "[pith:00112233+0x100000000]", "[pith:00112233+0x1/x]", "[pith:]"} {
		if got, _, ok := FindLine(text); ok {
			t.Errorf("in %q found %+v", text, got)
		}
	}
	if got, _, ok := FindImage("12:00 " + strings.Split(sample.String(), "\n")[1]); !ok || !reflect.DeepEqual(got, sample.Images[0]) {
		t.Errorf("found the header %+v", got)
	}
}
