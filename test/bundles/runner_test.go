package bundles

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

func TestARunnerCrashesAsPithRunDoes(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "build", "--split-debug-info", "symbols", "crash.wasm")
	for _, format := range []string{"text", "raw", "json"} {
		got, want := f.run(134, f.runner, "--trace-format", format, "crash.pith"), f.run(134, "pith", "run", "--trace-format", format, "crash.pith")
		if got != want {
			t.Errorf("as %s, the runner prints\n%s\nand pith run\n%s", format, got, want)
		}
	}
	f.symbolizes(f.run(134, f.runner, "--crash-dir", "crashes", "crash.pith"), "symbols")
	f.want(f.run(0, "pith", "triage", "-d", "symbols", "crashes"), "1 crash in 1 group", "peek at crash.c:6:10")
}

func TestARunnersFlagsArePithRuns(t *testing.T) {
	f := here(t)
	help := f.run(0, "pith", "run", "--help")
	flags := regexp.MustCompile(`(?m)^  (--[\w-]+)`).FindAllStringSubmatch(f.run(0, f.runner, "--help"), -1)
	for _, flag := range flags {
		if flag[1] != "--version" {
			f.want(help, flag[1]+" ")
		}
	}
	if len(flags) < 15 {
		t.Errorf("the runner has only %q", flags)
	}
	f.want(f.run(0, f.runner, "--version"), "pith-run "+pith.Version+"\n")

	f.run(0, "pith", "build", "show.wasm")
	digest := fmt.Sprintf("%x", sha256.Sum256(f.read("show.pith")))
	got := f.run(0, f.runner, "--sha256", digest, "--env", "A=1,2", "--env=PASSED", "show.pith", "--help", "a b")
	if want := "show.pith\x00--help\x00a b\x00A=1,2\x00PASSED=here\x00"; got != want {
		t.Errorf("the guest has %q, want %q", got, want)
	}
}

func TestWhatARunnerRefuses(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "build", "show.wasm")
	f.run(0, "pith", "build", "math.wasm")
	f.write("show.bin", f.read("show.pith"))
	for args, want := range map[string]string{
		"":                                     "pith-run: expected an image to run\nUsage: pith-run",
		"--cpuprofile x show.pith":             "not defined",
		"--max-memory 0 show.pith":             "more than 0",
		"--timeout -1s show.pith":              "negative",
		"--tcplisten example.com:80 show.pith": "not an IP address",
		"--fuel 5 show.pith":                   "does not count fuel",
		"--trace-format wamr show.pith":        "--call-stack-features",
		"--sha256 " + strings.Repeat("0", 64) + " show.pith": "should be 0000",
		"show.wasm":                      "has to be compiled first",
		"show.bin":                       "--allow-precompiled",
		"math.pith":                      "exports no function _start",
		filepath.Join("no", "such.pith"): "such.pith",
	} {
		f.want(f.run(1, f.runner, strings.Fields(args)...), want)
	}
}
