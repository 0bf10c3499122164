package trace_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
)

const maxSize = 64 << 10

func marshal(t rapid.TB, tr trace.Trace) (text []byte, back trace.Trace) {
	text, err := json.Marshal(tr)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, back
}

// irregular returns a trace of n frames that are of two functions, in an order that does not fold.
func irregular(n int, name string) trace.Trace {
	tr := trace.Trace{Kind: trace.KindTrap, Message: "unreachable", Frames: stack("x")}
	random, names := rand.New(rand.NewPCG(1, 2)), [...]string{"a" + name, "b" + name}
	for range n - 2 {
		i := random.IntN(2)
		tr.Frames = append(tr.Frames, trace.Frame{BuildID: id, Address: uint32(1 + i), Name: names[i]})
	}
	tr.Frames = append(tr.Frames, stack("m")...)
	return tr
}

func TestAnOverflowShowsOnlyItsEnds(t *testing.T) {
	deep := trace.Trace{Kind: trace.KindTrap, Message: "unreachable"}
	for i := range uint32(1000) {
		deep.Frames = append(deep.Frames, trace.Frame{BuildID: id, Address: i + 1})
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

func TestEveryFormIsBounded(t *testing.T) {
	long, controls := strings.Repeat("n", 1<<20), strings.Repeat("\x01", 5000)
	with := func(change func(*trace.Trace)) trace.Trace {
		tr := irregular(50, "")
		change(&tr)
		return tr
	}
	for name, tr := range map[string]trace.Trace{
		"many frames":      irregular(15_000, ""),
		"long names":       irregular(15_000, long[:5000]),
		"one giant name":   irregular(3, long),
		"escaped names":    irregular(500, controls),
		"a long message":   with(func(tr *trace.Trace) { tr.Message = long }),
		"much output":      with(func(tr *trace.Trace) { tr.Message, tr.Stderr = long, slices.Repeat([]string{controls}, 50) }),
		"a long path":      with(func(tr *trace.Trace) { tr.Frames[1].File = long }),
		"many values":      with(func(tr *trace.Trace) { tr.Frames[1].Values = "(" + strings.Repeat("1, ", 50_000) + "1)" }),
		"a long recursion": with(func(tr *trace.Trace) { tr.Frames = stack("x" + strings.Repeat("ab", 100_000) + "m") }),
		"many inlined calls": with(func(tr *trace.Trace) {
			inlined := trace.Frame{BuildID: id, Address: tr.Frames[1].Address, Name: "inlined", Inlined: trace.InlinedInModule}
			tr.Frames = slices.Insert(tr.Frames, 1, slices.Repeat([]trace.Frame{inlined}, 10_000)...)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			native := len(traces.Native(tr.Frames))
			text := tr.String()
			if len(text) > maxSize || !strings.Contains(text, "  #0 x [") || !strings.Contains(text, fmt.Sprintf("  #%d m [", native-1)) {
				t.Errorf("the text has %d bytes, and lacks an end if that is few: %.500s", len(text), text)
			}
			if !strings.Contains(text, "omitted") && !strings.Contains(text, "more times") {
				t.Errorf("the text does not say what it lacks: %.500s", text)
			}
			encoded, back := marshal(t, tr)
			if len(encoded) >= maxSize || back.Frames[0].Name != "x" || back.Frames[len(back.Frames)-1].Name != "m" {
				t.Errorf("the JSON has %d bytes, and lacks an end if that is few: %.500s", len(encoded), encoded)
			}
			if kept := len(traces.Native(back.Frames)); kept+back.Omitted != native {
				t.Errorf("the JSON keeps %d frames and omits %d, of %d", kept, back.Omitted, native)
			}
			if wamr := traces.WAMR(tr); len(wamr) > maxSize || !strings.Contains(wamr, " - x\n") || !strings.Contains(wamr, " - m\n") {
				t.Errorf("WAMR's form has %d bytes, and lacks an end if that is few: %.500s", len(wamr), wamr)
			}
			if short := tr.Shorten(0).String(); len(short) > 2048 || !strings.Contains(short, "  #0 x [") {
				t.Errorf("the shortest text has %d bytes: %.500s", len(short), short)
			}
		})
	}
}

func TestARecursionKeepsItsTextAndFingerprintInJSON(t *testing.T) {
	tr := trace.Trace{Kind: trace.KindTrap, Message: "call stack exhausted", Frames: stack("x" + strings.Repeat("ab", 5000) + "y" + strings.Repeat("c", 5000) + "m")}
	_, back := marshal(t, tr)
	if want := []trace.Gap{{First: 5, Count: 9996, Cycle: 2}, {First: 10004, Count: 4998, Cycle: 1}}; !slices.Equal(back.Gaps, want) {
		t.Errorf("the gaps are %v", back.Gaps)
	}
	if back.String() != tr.String() || back.Fingerprint() != tr.Fingerprint() {
		t.Errorf("got\n%s\nwant\n%s", back, tr)
	}
}

// Whatever is left out, and however often, each frame that stays has its own number.
func TestShorteningKeepsNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.StringMatching(`((a|ab|abc|b|cccccc|d){1,60}){1,8}`).Draw(t, "stack")
		tr := trace.Trace{Frames: stack(letters)}
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 6000), 1, 3).Draw(t, "sizes") {
			tr = tr.Shorten(size)
		}
		got := ""
		for line := range strings.Lines(tr.String()) {
			if fold, ok := traces.FindFold(line); ok && fold.Repeats == 0 {
				got += letters[fold.First : fold.Last+1]
			} else if ok {
				got += strings.Repeat(got[fold.First:fold.Last+1], fold.Repeats)
			} else if l, _, ok := traces.FindLine(line); ok && l.Number == len(got) {
				got += l.Name
			}
		}
		if got != letters || len(tr.Frames)+tr.Omitted != len(letters) {
			t.Fatalf("%d frames and %d omitted unfold to %s", len(tr.Frames), tr.Omitted, got)
		}
	})
}

func TestGapsThatMakeNoSenseLoseNoFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.OneOf(rapid.IntRange(-1, 8), rapid.Int())
		gap := rapid.Custom(func(t *rapid.T) trace.Gap {
			return trace.Gap{First: number.Draw(t, "first"), Count: number.Draw(t, "count"), Cycle: number.Draw(t, "cycle")}
		})
		text := trace.Trace{Frames: stack("abcde"), Gaps: rapid.SliceOf(gap).Draw(t, "gaps")}.String()
		for _, name := range "abcde" {
			if !strings.Contains(text, fmt.Sprintf(" %c [", name)) {
				t.Fatalf("%c is not in\n%s", name, text)
			}
		}
	})
}

func TestCausesAreReadFromTextAndJSON(t *testing.T) {
	for _, overflowed := range []bool{false, true} {
		want := trace.Trace{
			Fault:       &trace.Fault{Address: 0x1_0000_0010, MemoryBytes: 0x20000},
			Limit:       &trace.Limit{Resource: "of a later version", Wanted: 1<<64 - 1, Allowed: 5, Setting: "--odd] \x1b"},
			LinearStack: &trace.LinearStack{BuildID: id, Pointer: -208, Top: 70960, Overflowed: overflowed},
			Frames:      []trace.Frame{},
		}
		got := trace.Trace{Frames: []trace.Frame{}}
		for line := range strings.Lines(want.String()) {
			logged := "12:00 app: " + strings.TrimSpace(line) + " [end]"
			if span, ok := traces.FindCause(logged, &got); !ok || logged[span.Start:span.End] != strings.TrimSpace(line) {
				t.Errorf("found %v in %q", span, logged)
			}
		}
		if _, back := marshal(t, want); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(back, want) {
			t.Errorf("the text gives\n%s\nand the JSON\n%s\nfor\n%s", got, back, want)
		}
	}
}
