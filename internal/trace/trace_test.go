package trace

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const id = "00112233"

var sample = Trace{
	Kind: KindTrap, Message: "out of bounds memory access",
	Images: []Image{{id, "0.1.0", []string{"--call-stack-features=all", "--obfuscate"}}},
	Frames: []Frame{
		{false, false, id, 0x1a3, true, 8, true, 0x21c, "peek", "crash.c", 6, 10, InlinedInModule, "", ""},
		{false, false, id, 0x1a3, true, 8, true, 0x21c, "level3", "crash.c", 10, 21, InlinedByPith, "", ""},
		{false, false, id, 0x1a3, true, 9, true, 0x22a, "level2", "crash.c", 14, 0, NotInlined, "", ""},
		{Host: true, Name: "env.each", HasFunc: true},
		{BuildID: id, Address: 0x200, Func: 11, HasFunc: true, Offset: 0x2ee},
		{FiberBoundary: true},
		{BuildID: "aabbccdd", Address: 0x300},
	},
}

// The three forms are permanent, so a change to one of these strings is a break.
func TestForms(t *testing.T) {
	text := `wasm trap: out of bounds memory access
  [pith-image:00112233 version=0.1.0 --call-stack-features=all --obfuscate]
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
		`"images":[{"build_id":"00112233","version":"0.1.0","options":["--call-stack-features=all","--obfuscate"]}],"frames":[` +
		`{"build_id":"00112233","address":419,"exact":true,"func":8,"offset":540,"name":"peek","file":"crash.c","line":6,"column":10,"inlined":"module"},` +
		`{"host":true,"func":0,"name":"env.each"},{"build_id":"00112233","address":512,"func":11,"offset":750},{"fiber_boundary":true}],` +
		`"fingerprint":"b60c902c8c56c352aebef31e38051fc3"}` // printf '$f11\0peek\0' | sha256sum
	if got, err := json.Marshal(short); err != nil || string(got) != want {
		t.Errorf("got JSON %s, %v", got, err)
	}
}

func TestJSONRoundTrip(t *testing.T) {
	text, err := json.Marshal(sample)
	if err != nil {
		t.Fatal(err)
	}
	var got Trace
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
		want := Line{rapid.IntRange(0, 1e6).Draw(t, "number"), Part{1, 2}, sample.Frames[1]}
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

func TestEveryByteIsEscapedWhereverItIs(t *testing.T) {
	for c := range 256 {
		for at := range 17 {
			before, after := strings.Repeat("a", at), strings.Repeat("~", 16-at)
			want := string(rune(c))
			if c < ' ' || c > '~' {
				want = fmt.Sprintf(`\x%02x`, c)
			}
			if got := string(AppendEscaped(nil, before+string([]byte{byte(c)})+after)); got != before+want+after {
				t.Fatalf("byte %#x at %d gives %q", c, at, got)
			}
		}
	}
}

func TestFindLine(t *testing.T) {
	raw := Line{Part: Part{Whole, Whole}, Frame: Frame{BuildID: id, Address: 0x10}}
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

// stack makes a frame of each letter.
func stack(letters string) (frames []Frame) {
	for _, r := range letters {
		frames = append(frames, Frame{BuildID: id, Address: uint32(r), Name: string(r)})
	}
	return frames
}

func TestFolding(t *testing.T) {
	for letters, want := range map[string]string{
		"aaab":                                  "#0 a|#1 a|#2 a|#3 b",
		"x" + strings.Repeat("a", 1e5) + "m":    "#0 x|#1 a|... frame #1 repeats 99999 more times|#100001 m",
		strings.Repeat("abc", 1000) + "am":      "#0 a|#1 b|#2 c|... frames #0 to #2 repeat 999 more times|#3000 a|#3001 m",
		strings.Repeat("aaaaab", 100):           "#0 a|#1 a|#2 a|#3 a|#4 a|#5 b|... frames #0 to #5 repeat 99 more times",
		strings.Repeat("a", 9) + "bcbcbcbcbcbc": "#0 a|... frame #0 repeats 8 more times|#9 b|#10 c|... frames #9 to #10 repeat 5 more times",
	} {
		var got []string
		for line := range strings.Lines(Trace{Frames: stack(letters)}.String()) {
			line, _, _ = strings.Cut(line, "[")
			got = append(got, strings.TrimSpace(line))
		}
		if got := strings.Join(got, "|"); got != want {
			t.Errorf("%.20s: got %s", letters, got)
		}
	}
}

func TestFoldingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.StringMatching(`((a|ab|abc|b){1,30}){0,5}`).Draw(t, "stack")
		var got string
		for line := range strings.Lines(Trace{Frames: stack(letters)}.String()) {
			if fold, ok := FindFold(line); ok {
				got += strings.Repeat(got[fold.First:fold.Last+1], fold.Repeats)
			} else if l, _, ok := FindLine(line); ok && l.Number == len(got) {
				got += l.Name
			}
		}
		if got != letters {
			t.Fatalf("unfolded to %s", got)
		}
	})
}

func TestOnlyAnOverflowOmitsFrames(t *testing.T) {
	deep := Trace{Kind: KindTrap, Message: "unreachable"}
	for i := range uint32(1000) {
		deep.Frames = append(deep.Frames, Frame{BuildID: id, Address: i + 1})
	}
	if lines := strings.Count(deep.String(), "\n"); lines != 1001 {
		t.Errorf("a deep trap has %d lines", lines)
	}
	deep.Message = "call stack exhausted"
	lines := strings.Split(deep.String(), "\n")
	want := []string{"  #63 [pith:00112233+0x40]", "  ... frames #64 to #935 omitted", "  #936 [pith:00112233+0x3a9]"}
	if len(lines) != 131 || !slices.Equal(lines[64:67], want) {
		t.Errorf("an overflow has %d lines, with %q in the middle", len(lines), lines[64:67])
	}
}

func TestFingerprint(t *testing.T) {
	of := func(message, letters string) string {
		return Trace{Message: message, Frames: stack(letters)}.Fingerprint()
	}
	rebuilt := Trace{Frames: stack("xabm")}
	for i := range rebuilt.Frames {
		rebuilt.Frames[i] = Frame{BuildID: "ffff", Address: 7, Func: 9, HasFunc: true, Name: rebuilt.Frames[i].Name, Line: 3, Inlined: InlinedByPith}
	}
	const overflow = "call stack exhausted"
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"another build":             {of("", "xabm"), rebuilt.Fingerprint(), true},
		"another depth":             {of("", "xabm"), of("", "xabababm"), true},
		"overflow at another place": {of(overflow, "xabababm"), of(overflow, "bababm"), true},
		"another function":          {of("", "xababm"), of("", "yababm"), false},
		"another order":             {of("", "xabm"), of("", "xbam"), false},
		"another recursion":         {of(overflow, "ababm"), of(overflow, "cbcbm"), false},
	} {
		if c.a == "" || (c.a == c.b) != c.same {
			t.Errorf("%s: got %q and %q", name, c.a, c.b)
		}
	}
	if got := sample.Fingerprint(); got != "" {
		t.Errorf("a trace with a raw frame has the fingerprint %s", got)
	}
}
