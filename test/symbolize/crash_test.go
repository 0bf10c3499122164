package symbolize

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/wasi"
)

// crashFrames is where crash.wasm traps. The indexes and offsets are those of wasmtime.log.
const crashFrames = `peek at crash.c:6:10 func=8 wasm=0x21c
level3 at crash.c:10:21 func=8 wasm=0x21c
level2 at crash.c:14:10 func=9 wasm=0x22a
level1 at crash.c:20:16 func=10 wasm=0x27b
main at crash.c:27:18 func=11 wasm=0x2ee
__main_void func=28 wasm=0x276c
__original_main at libc-bottom-half/sources/__original_main.c:9:12 func=19 wasm=0x2666
_start at build/libc-bottom-half/crt/crt1-command.c:12:13 func=7 wasm=0x1f4
_start.command_export func=71 wasm=0x6c30
`

var frameLine = regexp.MustCompile(`#\d+ (.*?) ?(?:\(inlined\) )?\[pith:\S+?((?: .*)?)\]`)

// frames returns what a log's frames say, apart from what depends on the machine code.
func frames(log string) (text string) {
	for _, m := range frameLine.FindAllStringSubmatch(log, -1) {
		text += m[1] + m[2] + "\n"
	}
	return text
}

func buildID(log string) string {
	return regexp.MustCompile(`pith-image:(\w+)`).FindStringSubmatch(log)[1]
}

func withoutHeader(log string) string {
	return log[strings.Index(log, "  #0 "):]
}

func TestEveryChoiceOfFeatures(t *testing.T) {
	testenv.Slow(t)
	fingerprints := map[string]bool{}
	for _, flags := range []string{
		"", "--call-stack-features=func-idx", "--call-stack-features=ip", "--call-stack-features=ip,trap-ip",
		"--call-stack-features=func-idx,ip,names", "--call-stack-features=all", "--call-stack-features=all --obfuscate",
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFolder(t)
			log := f.crash(crashModule, strings.Fields(flags)...)
			want, _ := f.pith(0, log, "symbolize", "-d", "symbols")
			f.equal(frames(want), crashFrames)

			rebuilt, _ := f.pith(0, log, "symbolize", "--wasm", crashModule)
			f.equal(rebuilt, want)
			rebuilt, _ = f.pith(0, withoutHeader(log), append([]string{"symbolize", "--wasm", crashModule}, strings.Fields(flags)...)...)
			f.equal(rebuilt, withoutHeader(want))

			text, _ := f.pith(0, log, "symbolize", "-d", "symbols", "--json")
			var trace struct{ Message, Fingerprint string }
			if err := json.Unmarshal([]byte(text), &trace); err != nil || trace.Message != "out of bounds memory access" {
				t.Errorf("got %s, %v", text, err)
			}
			fingerprints[trace.Fingerprint] = true
		})
	}
	if len(fingerprints) > 1 || fingerprints[""] {
		t.Errorf("the builds have the fingerprints %v", fingerprints)
	}
}

func TestRunSymbolizesAsTheCommandDoes(t *testing.T) {
	f := newFolder(t)
	want, _ := f.pith(0, f.crash(crashModule), "symbolize", "-d", "symbols")
	f.pith(0, "", "build", "-o", "app.pith", crashModule)
	_, got := f.pith(134, "", "run", "app.pith")
	f.equal(got, want)
}

func TestUnstrippedTwin(t *testing.T) {
	f := newFolder(t)
	f.writeStripped("stripped.wasm", crashModule)
	log := f.crash("stripped.wasm")
	for _, args := range [][]string{
		{"--wasm", crashModule},
		{"--wasm", crashModule, "-d", "symbols"},
	} {
		got, _ := f.pith(0, log, append([]string{"symbolize"}, args...)...)
		f.equal(frames(got), crashFrames)
	}

	// What the stripped module's own debug file gives can be improved on later.
	indexes, _ := f.pith(0, log, "symbolize", "-d", "symbols")
	f.contains(frames(indexes), " func=8 wasm=0x21c\n func=9 wasm=0x22a\n")
	got, _ := f.pith(0, indexes, "symbolize", "--wasm", crashModule)
	f.equal(frames(got), crashFrames)
}

func TestStrippedTwinTakesNothingAway(t *testing.T) {
	f := newFolder(t)
	f.writeStripped("stripped.wasm", crashModule)
	for _, features := range []string{"names", "all"} {
		log := f.crash(crashModule, "--call-stack-features="+features)
		got, _ := f.pith(0, log, "symbolize", "--wasm", "stripped.wasm")
		f.contains(got, " level3 ", " level2 ", " _start.command_export ")
		json, _ := f.pith(0, log, "symbolize", "--wasm", "stripped.wasm", "--json")
		f.contains(json, `"level3"`, `"_start.command_export"`)
		if features == "all" {
			f.contains(got, "peek at crash.c:6:10", "level2 at crash.c:14:10")
			f.contains(json, `"peek"`, `"crash.c"`)
		}
	}

	// Nor does it hide a better twin, even if it is the very module that was built.
	got, _ := f.pith(0, f.crash("stripped.wasm"), "symbolize", "--wasm", "stripped.wasm", "--wasm", crashModule)
	f.equal(frames(got), crashFrames)

	// Nor a debug file that has only names.
	f.write("named.wasm", []byte(strings.ReplaceAll(string(must(os.ReadFile(crashModule))), ".debug_", ".other_")))
	got, _ = f.pith(0, f.crash("named.wasm"), "symbolize", "--wasm", "stripped.wasm", "-d", "symbols")
	f.contains(got, " level3 ")
}

func TestWhatDoesNotMatchIsNotUsed(t *testing.T) {
	f := newFolder(t)
	log := f.crash(crashModule, "--call-stack-features=func-idx")
	// The two differ only in their data, and so have the same machine code.
	f.write("other.wasm", []byte(strings.Replace(string(must(os.ReadFile(crashModule))), "%d\n\x00", "%u\n\x00", 1)))
	f.pith(0, "", "build", "--call-stack-features=func-idx", "other.wasm")
	for _, c := range []struct {
		log, reason string
		args        []string
	}{
		{log, "no debug file was found", nil},
		{log, "no debug file was found", []string{"-d", "other.pith.debug"}},
		{log, "other.wasm does not match", []string{"--wasm", "other.wasm"}},
		{withoutHeader(log), "build options", []string{"--wasm", crashModule}},
		{strings.Replace(log, "version="+pith.Version, "version=9.9.9", 1), "Pith 9.9.9", []string{"--wasm", crashModule}},
	} {
		for code, flag := range []string{"--allow-missing", "--allow-missing=false"} {
			got, message := f.pith(code, c.log, append([]string{"symbolize", flag}, c.args...)...)
			f.equal(got, c.log)
			if f.contains(message, buildID(log), c.reason); strings.Count(message, "\n") != 1 {
				t.Errorf("got more than one message:\n%s", message)
			}
		}
	}
	_, message := f.pith(1, log, "symbolize", "-d", "app.pith")
	f.contains(message, "app.pith is an image, not a debug file")
}

func TestObfuscationMap(t *testing.T) {
	f := newFolder(t)
	log := f.crash(crashModule, "--call-stack-features=all", "--obfuscate", "--save-obfuscation-map", "map.json")
	if strings.Contains(log, "level") || strings.Contains(log, "crash.c") {
		t.Errorf("the image gave away a name:\n%s", log)
	}
	got, _ := f.pith(0, log, "symbolize", "--obfuscation-map", "map.json")
	f.equal(frames(got), crashFrames)

	f.pith(0, "", "build", "-o", "other.pith", "--call-stack-features=names", "--obfuscate", "--save-obfuscation-map", "other.json", crashModule)
	got, message := f.pith(1, log, "symbolize", "--obfuscation-map", "other.json")
	f.contains(got, log)
	f.contains(message, "no obfuscation map is of that build")
}

func TestAddress(t *testing.T) {
	f := newFolder(t)
	address := regexp.MustCompile(`@(0x\w+)`).FindStringSubmatch(f.crash(crashModule))[1]
	f.pith(0, "", "build", "-o", "app.pith", crashModule)
	got, _ := f.pith(0, "", "symbolize", "-d", "app.pith.debug", "--address", address)
	f.contains(got, fmt.Sprintf("%s: peek at crash.c:6:10 (inlined)\n%[1]s: level3 at crash.c:10:21", address))
	got, message := f.pith(1, "", "symbolize", "-d", "app.pith.debug", "--address", "0xfffffff")
	f.equal(got, "0xfffffff: ??\n")
	f.contains(message, "0xfffffff is not in its code")
}

func TestCrashServer(t *testing.T) {
	testenv.NeedRuntime(t)
	f := newFolder(t)
	f.pith(0, "", "build", "-o", "app.pith", "--split-debug-info", "symbols", crashModule)
	img := must(pith.Open(f.path("app.pith"), nil))
	defer img.Close()
	trap, ok := errors.AsType[*pith.Trap](wasi.Run(t.Context(), img, wasi.Config{Args: []string{"crash"}}))
	if !ok {
		t.Fatal("it did not trap")
	}
	s := must(symbolize.New(symbolize.Options{DebugFiles: []string{f.path("symbols")}}))
	direct := must(s.Frames(t.Context(), trap.Frames()))

	var sent symbolize.Trace
	if err := json.Unmarshal(must(json.Marshal(trap)), &sent); err != nil {
		t.Fatal(err)
	}
	got := must(s.Trace(t.Context(), sent))
	f.equal(frames(got.String()), crashFrames)
	if !slices.Equal(got.Frames, direct) || sent.Fingerprint() != "" || got.Fingerprint() == "" {
		t.Errorf("got %+v, and directly %+v", got.Frames, direct)
	}
}

func TestWAMRTextWithOffsetsAlone(t *testing.T) {
	f := newFolder(t)
	f.crash(crashModule, "--call-stack-features=ip")
	_, log := f.pith(134, "", "run", "--trace-format=wamr", "app.pith")
	got, _ := f.pith(0, log, "symbolize", "--wasm", crashModule)
	want, _ := f.pith(0, string(must(os.ReadFile(filepath.Join(filepath.Dir(crashModule), "wamr-ip-only.log")))), "symbolize", "--wasm", crashModule)
	f.equal(got, want)
}
