package symbolize_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize"
)

// The logs of WAMR's interpreters have each crash of faults.wasm. Those of Node, Deno and
// SpiderMonkey have the second, from the module as it is and then stripped.
const faultsModule = "testdata/faults.wasm"

const (
	lateFrame  = "late at faults.c:9:10 [func=3 wasm=0x80]"
	crashFrame = "crash at faults.c:20:18 [func=7 wasm=0xf7]"
)

func modules(paths ...string) symbolize.Options { return symbolize.Options{Modules: paths} }

// checkFrames requires that the lines of a rewritten log that have frames are those wanted.
func checkFrames(t *testing.T, opts symbolize.Options, log string, want ...string) {
	t.Helper()
	got := regexp.MustCompile(`\S.*func=.*\]`).FindAllString(must(rewrite(t, opts, log))(t), -1)
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// variant writes b.wasm: faults.wasm with parts of its custom sections replaced, by others as long.
func variant(t *testing.T, oldAndNew ...string) string {
	return testenv.WriteFile(t, t.TempDir(), "b.wasm", []byte(strings.NewReplacer(oldAndNew...).Replace(string(must(os.ReadFile(faultsModule))(t)))))
}

func strippedFaults(t *testing.T) string {
	return testenv.WriteFile(t, t.TempDir(), "stripped.wasm", must(wasm.StripCustom(must(os.ReadFile(faultsModule))(t)))(t))
}

func TestWAMRInterpreters(t *testing.T) {
	opts := modules(crashModule, faultsModule)
	checkFrames(t, opts, readLog(t, "wamr-classic"),
		// After a wild load, the offset is missing or is that of the last call.
		"#0 load [func=2]", "#1 crash at faults.c:19:18 [func=7 wasm=0xea]",
		"#0 late [func=3]", "#1 "+crashFrame,
		"#0 divide at faults.c:11:31 [func=4 wasm=0x8d]", "#1 crash at faults.c:21:18 [func=7 wasm=0x10b]",
		"#0 indirect at faults.c:12:31 [func=5 wasm=0x98]", "#1 crash at faults.c:22:18 [func=7 wasm=0x118]",
		"#0 fill at faults.c:13:27 [func=6 wasm=0xba]", "#1 crash at faults.c:23:18 [func=7 wasm=0x125]",
		"#0 missing [host func=0]", "#1 crash at faults.c:25:10 [func=7 wasm=0x132]")
	const crash = "#1 crash [func=7]"
	checkFrames(t, opts, readLog(t, "wamr-fast"),
		"#0 load [func=2]", crash, "#0 late [func=3]", crash, "#0 divide [func=4]", crash,
		"#0 indirect [func=5]", crash, "#0 fill [func=6]", crash, "#0 missing [host func=0]", crash)

	// The message tells a call that failed from one that returned.
	const afterCall = "#00: 0x007d - $f3\n#01: 0x00fd - crash\n\n"
	checkFrames(t, opts, afterCall, "#0 late [func=3]", "#1 "+crashFrame)
	checkFrames(t, opts, afterCall+"Exception: wasm operand stack overflow\n", "#0 late at faults.c:8:3 [func=3 wasm=0x77]", "#1 "+crashFrame)

	// Alone, the offset after a division is also that of an instruction, but of one that cannot trap.
	checkFrames(t, opts, "#00: 0x008e - $f4", "#0 divide at faults.c:11:31 [func=4 wasm=0x8d]")
}

func TestAnotherBuildIsNotTakenForTheFastInterpreter(t *testing.T) {
	for why, log := range map[string]string{
		"offsets in the functions": "#00: 0x008e - $f4\n#01: 0x010f - crash\n",
		"offsets too large":        "#00: 0x108e - $f4\n#01: 0x0010 - crash\n",
		"no such call":             "#00: 0x0010 - $f4\n#01: 0x0010 - $f3\n",
		"code in an import":        "#00: 0x0010 - $f0\n#01: 0x0010 - crash\n",
		"a call of another":        "#00: 0x008d - $f4\n#01: 0x00f7 - crash\n",
	} {
		t.Run(why, func(t *testing.T) { checkLog(t, modules(faultsModule), log, log, "does not match") })
	}
}

func TestJavaScriptEngines(t *testing.T) {
	for _, engine := range []string{"node", "deno", "spidermonkey"} {
		t.Run(engine, func(t *testing.T) {
			log, stripped := readLog(t, engine), strippedFaults(t)
			checkFrames(t, modules(faultsModule), log, lateFrame, crashFrame, lateFrame, crashFrame)
			checkFrames(t, modules(stripped, faultsModule), log, lateFrame, crashFrame, lateFrame, crashFrame)
			const crash = "crash [func=7 wasm=0xf7]"
			checkFrames(t, modules(stripped), log, "late [func=3 wasm=0x80]", crash, "?? [func=3 wasm=0x80]", crash)
		})
	}
}

func TestStandardFrameWhereverItStands(t *testing.T) {
	const place, frame = "wasm-function[3]:0x80", "FRAME"
	for log, want := range map[string]string{
		"PLACE":              frame,
		"at PLACE":           frame,
		"ERROR:PLACE failed": "ERROR:FRAME failed",
		"trap (PLACE), pc=https://example.com/a@1/faults.wasm:PLACE;":                      "trap (FRAME), pc=FRAME;",
		"file=lib/faults.wasm:PLACE":                                                       "file=FRAME",
		"stack=faults.wasm.late@a.js:PLACE":                                                "stack=FRAME",
		"at late (<anonymous>:PLACE)":                                                      frame,
		"at $func3 (/my app/node_modules/@a/b (1).wasm:PLACE)":                             frame,
		"at faults.wasm (blob:https://example.com/1:PLACE)":                                frame,
		"at /node_modules/@a/b.wasm:PLACE":                                                 frame,
		"me@host 12:00 late@https://example.com/@a/b@1/c.wasm:PLACE !":                     "me@host 12:00 FRAME !",
		"me@host @debugger eval code line 1 > eval line 2 > WebAssembly.instantiate:PLACE": "me@host FRAME",
	} {
		checkLog(t, modules(faultsModule), strings.ReplaceAll(log, "PLACE", place), strings.ReplaceAll(want, frame, lateFrame), "")
	}
}

func TestStrippedModuleKeepsTheLogsNames(t *testing.T) {
	opts := modules(strippedFaults(t))
	for log, want := range map[string]string{
		"at ns::f(int, char) const (wasm://wasm/00000002:wasm-function[3]:0x80)": "ns::f(int, char) const [func=3 wasm=0x80]",
		"[1] <T as U>::f(int, char)@https://example.com/a:wasm-function[3]:0x80": "[1] <T as U>::f(int, char) [func=3 wasm=0x80]",
		"[1] operator>>(A, int)@https://example.com/a:wasm-function[3]:0x80":     "[1] operator>>(A, int) [func=3 wasm=0x80]",
		"at _ZN2ns3addEii (<module>[3]:0x80)":                                    "ns::add(int, int) [func=3 wasm=0x80]",
		"0: 0x80 - m!late\n1: 0xf7 - m!run":                                      "#0 late [func=3 wasm=0x80]\n#1 run [func=7 wasm=0xf7]",
		"#00: 0x0080 - late\n#01: 0x00f7 - $f7":                                  "#0 late [func=3 wasm=0x80]\n#1 crash [func=7 wasm=0xf7]",
		"#00: 0x0010 - late\n#01: 0x0010 - crash":                                "#00: 0x0010 - late\n#1 crash [func=7]",
	} {
		checkLog(t, opts, log, want, "")
	}
}

func TestLineNamesItsModule(t *testing.T) {
	const otherFrame = "late at others.c:9:10 [func=3 wasm=0x80]"
	otherName := variant(t, "faults.", "others.")
	otherFuncs := variant(t, "faults.c", "others.c", "late", "soon")
	onlyDWARF := variant(t, "faults.c", "others.c", "late", "soon", "\x04name", "\x04nome")
	otherFile := variant(t, "faults.c", "others.c")
	for _, c := range []struct{ other, log, want string }{
		{otherName, "at others.wasm.late (wasm://wasm/others.wasm-00000002:wasm-function[3]:0x80)", otherFrame},
		{otherName, "at wasm://wasm/faults.wasm-00000002:wasm-function[3]:0x80", lateFrame},
		{otherName, "others.wasm.late@a.js line 1 > WebAssembly.Module:wasm-function[3]:0x80", otherFrame},
		{otherName, "0: 0x80 - others.wasm!late", "#0 " + otherFrame},
		{otherFuncs, "at soon (https://example.com/x:wasm-function[3]:0x80)", "soon" + otherFrame[len("late"):]},
		{onlyDWARF, "at late (https://example.com/b.wasm:wasm-function[3]:0x80)", lateFrame},
		{otherFile, "at https://example.com/b.wasm?v=2:wasm-function[3]:0x80", otherFrame},
		{otherFile, "at wasm://wasm/faults.wasm-da850ade:wasm-function[3]:0x80", lateFrame},
	} {
		checkLog(t, modules(faultsModule, c.other), c.log, c.want, "")
		checkLog(t, modules(c.other, faultsModule), c.log, c.want, "")
	}

	// V8's hash of a large module is its length.
	padded := testenv.WriteFile(t, t.TempDir(), "padded.wasm", slices.Concat(must(os.ReadFile(otherFile))(t), []byte("\x00\x80\x80\x01"), make([]byte, 1<<14)))
	hash := 4*must(os.Stat(padded))(t).Size() + 2
	checkLog(t, modules(faultsModule, padded), fmt.Sprintf("at wasm://wasm/%08x:wasm-function[3]:0x80", hash), otherFrame, "")

	for log, want := range map[string]string{
		"at wasm://wasm/00000002:wasm-function[3]:0x80":             "fit both",
		"at wasm://wasm/others.wasm-00000002:wasm-function[3]:0x80": `it calls itself "faults.wasm"`,
		"at soon (wasm://wasm/00000002:wasm-function[3]:0x80)":      `its function 3 is "late", not "soon"`,
	} {
		checkLog(t, modules(faultsModule, otherFile), log, log, want)
	}
}
