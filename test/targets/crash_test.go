package targets

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/trace"
)

func TestACrashOnArm64IsReadOnAnotherMachine(t *testing.T) {
	here, device := thisMachine(t), armMachine(t)
	here.pith(0, "", "build", "--split-debug-info", "symbols", "-o", "own.pith", crashModule)
	here.pith(0, "", "build", "--split-debug-info", "symbols", "-o", device.path("app.pith"), "--target", "linux/arm64", "-O", "size", crashModule)
	own, log := here.pith(134, "", "run", "own.pith"), device.pith(134, "", "run", "app.pith")
	header := regexp.MustCompile(`.*\[pith-image:\w+ version=\S+ target=linux/arm64 --optimize=size\]\n`)
	if !header.MatchString(log) {
		t.Fatalf("the log is\n%s", log)
	}

	// sources returns a log's frames, less all that belongs to one build.
	sources := func(log string, flags ...string) []trace.Frame {
		var crash trace.Trace
		if err := json.Unmarshal([]byte(here.pith(0, log, append([]string{"symbolize", "--json"}, flags...)...)), &crash); err != nil {
			t.Fatal(err)
		}
		for i, f := range crash.Frames {
			crash.Frames[i] = trace.Frame{Func: f.Func, Offset: f.Offset, Name: f.Name, File: f.File, Line: f.Line, Column: f.Column}
		}
		return crash.Frames
	}
	want := sources(own, "-d", "symbols")
	if len(want) < 5 || want[0].Name != "peek" || want[0].Line != 6 {
		t.Fatalf("this machine's crash is %v", want)
	}
	for how, got := range map[string][]trace.Frame{
		"its debug file":           sources(log, "-d", "symbols"),
		"the module":               sources(log, "--wasm", crashModule),
		"the module and no header": sources(header.ReplaceAllString(log, ""), "--wasm", crashModule, "-O", "size"),
	} {
		if !slices.Equal(got, want) {
			t.Errorf("with %s, the frames are\n%v\nwant\n%v", how, got, want)
		}
	}

	if report := here.pith(0, own+log, "triage", "-d", "symbols"); !strings.Contains(report, "2 crashes in 1 group") {
		t.Errorf("triage of both machines' crashes gives\n%s", report)
	}
	if got := device.pith(0, own, "symbolize", "--wasm", crashModule); !strings.Contains(got, "#0 peek at crash.c:6:10") {
		t.Errorf("the device reads this machine's crash as\n%s", got)
	}
}
