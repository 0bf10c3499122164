package trace_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
)

const id = "00112233"

// stack makes a frame of each letter.
func stack(letters string) (frames []trace.Frame) {
	for _, r := range letters {
		frames = append(frames, trace.Frame{BuildID: id, Address: uint32(r), Name: string(r)})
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
		for line := range strings.Lines(trace.Trace{Frames: stack(letters)}.String()) {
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
		for line := range strings.Lines(trace.Trace{Frames: stack(letters)}.String()) {
			if fold, ok := traces.FindFold(line); ok {
				got += strings.Repeat(got[fold.First:fold.Last+1], fold.Repeats)
			} else if l, _, ok := traces.FindLine(line); ok && l.Number == len(got) {
				got += l.Name
			}
		}
		if got != letters {
			t.Fatalf("unfolded to %s", got)
		}
	})
}

func TestAFramesText(t *testing.T) {
	for want, f := range map[string]trace.Frame{
		"[pith:ab+0x10]":                   {BuildID: "ab", Address: 16},
		"env.log [pith:host]":              {Host: true, Name: "env.log"},
		"f at a.c:3 [pith:ab@0x10 func=2]": {BuildID: "ab", Address: 16, Exact: true, Func: 2, HasFunc: true, Name: "f", File: "a.c", Line: 3},
	} {
		if got := string(f.AppendTo([]byte("> "))); got != "> "+want {
			t.Errorf("got %q, want %q after the prefix", got, want)
		}
	}
}
