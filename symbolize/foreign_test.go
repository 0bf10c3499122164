package symbolize_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

// The logs in testdata are what each engine printed when crash.wasm, stripped, trapped.
const crashModule = "testdata/crash.wasm"

var withCrashModule = symbolize.Options{Modules: []string{crashModule}}

const v8Symbolized = `RuntimeError: memory access out of bounds
    peek at crash.c:6:10 (inlined) [func=8 wasm=0x21c]
    level3 at crash.c:10:21 [func=8 wasm=0x21c]
    level2 at crash.c:14:10 [func=9 wasm=0x22a]
    level1 at crash.c:20:16 [func=10 wasm=0x27b]
    main at crash.c:27:18 [func=11 wasm=0x2ee]
    __main_void [func=28 wasm=0x276c]
    __original_main at libc-bottom-half/sources/__original_main.c:9:12 [func=19 wasm=0x2666]
    _start at build/libc-bottom-half/crt/crt1-command.c:12:13 [func=7 wasm=0x1f4]
    _start.command_export [func=71 wasm=0x6c30]
    at WASI.start (node:wasi:136:7)
    at [eval]:1:180
`

const wamrSymbolized = `
#0 level3 [func=8]
#1 level2 at crash.c:14:10 [func=9 wasm=0x22a]
#2 level1 at crash.c:20:16 [func=10 wasm=0x27b]
#3 main at crash.c:27:18 [func=11 wasm=0x2ee]
#4 __main_void [func=28 wasm=0x276c]
#5 __original_main at libc-bottom-half/sources/__original_main.c:9:12 [func=19 wasm=0x2666]
#6 _start at build/libc-bottom-half/crt/crt1-command.c:12:13 [func=7 wasm=0x1f4]
#7 _start.command_export [func=71 wasm=0x6c30]

Exception: out of bounds memory access
`

func readLog(t testing.TB, engine string) string {
	return string(must(os.ReadFile("testdata/" + engine + ".log"))(t))
}

func TestEnginesAgree(t *testing.T) {
	checkLog(t, withCrashModule, readLog(t, "v8"), v8Symbolized, "")
	checkLog(t, withCrashModule, readLog(t, "wamr"), wamrSymbolized, "")
	checkLog(t, withCrashModule, readLog(t, "wamr-ip-only"), wamrSymbolized, "")

	got := must(traces(t, withCrashModule, readLog(t, "v8")+readLog(t, "wasmer")+readLog(t, "wasmtime")+readLog(t, "wasmtime")))(t)
	if len(got) != 4 {
		t.Fatalf("got %d traces", len(got))
	}
	for _, trace := range got {
		if !slices.Equal(trace.Frames, got[0].Frames) || !strings.Contains(trace.Message, "out of bounds") || trace.Fingerprint() != got[0].Fingerprint() {
			t.Errorf("got %+v", trace)
		}
	}
}

func TestOtherSpellings(t *testing.T) {
	const level2 = "level2 at crash.c:14:10 [func=9 wasm=0x22a]"
	for log, want := range map[string]string{
		"at crash.wasm.level2 (wasm://wasm/crash.wasm-0001de36:wasm-function[9]:0x22a)": level2,
		"at noon: at https://example.com/crash.wasm:wasm-function[9]:0x22a {":           "at noon: " + level2 + " {",
		"at flat (int) (crash.wasm[9]:0x22a)":                                           level2,
		"  1:    0x22a - crash.wasm!level2":                                             "  #1 " + level2,
		"  1: <unknown>!<wasm function 9>":                                              "  #1 level2 [func=9]",
		"#01: 0x022a - level2(int const*, unsigned int)":                                "#1 " + level2,
		"#01: 0x022a - void ns::f<int, 2>(char) const [x]":                              "#1 " + level2 + " [x]",
		"#01: 0x022a - <T as core::fmt::Debug>::fmt":                                    "#1 " + level2,
		"#01 $f9":                          "#1 level2 [func=9]",
		"#00: 0x0000 - some_host_function": "#00: 0x0000 - some_host_function",
		"#00: 0x0000 - args_get":           "#0 __imported_wasi_snapshot_preview1_args_get [host func=0]",
		// The innermost frame's function cannot be recovered if its caller's line is lost.
		"#00: 0x0000 - args_get\n#02: 0x027b - args_get": "#0 ??\n#2 level1 at crash.c:20:16 [func=10 wasm=0x27b]",
	} {
		checkLog(t, withCrashModule, log, want, "")
	}
}

func TestTraceMustFitTheModule(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"[10]:0x27b", "[10]:0x27c"}:    "in the middle of an instruction",
		{"[10]:0x27b", "[10]:0x281"}:    "no call at offset 0x281",
		{"[10]:0x27b", "[11]:0x27b"}:    "in its function 10, not 11",
		{"[10]:0x27b", "[10]:0xfffff"}:  "in none of its functions",
		{"[8]:0x21c", "[8]:0x21d"}:      "in the middle of an instruction",
		{"0x27b", "0xffffffffffffffff"}: "in none of its functions",
	} {
		log := strings.Replace(readLog(t, "wasmer"), change[0], change[1], 1)
		checkLog(t, withCrashModule, log+"\nnext\n"+readLog(t, "v8"), log+"\nnext\n"+v8Symbolized, want)
	}
	checkLog(t, withCrashModule, "#00 $f999", "#00 $f999", "no function 999")
	checkLog(t, symbolize.Options{}, readLog(t, "v8"), readLog(t, "v8"), "it takes the .wasm file")
}

func TestTraceOfSeveralModules(t *testing.T) {
	const other = "    at wasm://wasm/ffffffff:wasm-function[1]:0x45\n"
	insert := func(log string) string { return strings.Replace(log, "    at WASI", other+"    at WASI", 1) }
	checkLog(t, withCrashModule, insert(readLog(t, "v8")), insert(v8Symbolized), "does not match")
}

func TestCallOfAFunctionThatIsNotThere(t *testing.T) {
	const module = "\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x0a\x06\x01\x04\x00\x10\x07\x0b"
	opts := symbolize.Options{Modules: []string{testenv.WriteFile(t, t.TempDir(), "invalid.wasm", []byte(module))}}
	checkLog(t, opts, "#00: 0x0000 - $f0\n#01: 0x0017 - $f0", "#0 ??\n#1 ?? [func=0 wasm=0x17]", "")
}

func TestStrippingMayMoveTheCode(t *testing.T) {
	binary := must(os.ReadFile(crashModule))(t)
	moved := slices.Concat(binary[:8], []byte("\x00\x09\x03id:12345"), binary[8:])
	opts := symbolize.Options{Modules: []string{testenv.WriteFile(t, t.TempDir(), "moved.wasm", moved)}}
	checkLog(t, opts, readLog(t, "v8"), v8Symbolized, "")
}
