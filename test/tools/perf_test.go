package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// profile records a run that spends its time in leaf, and returns the path of the recording.
func profile(t *testing.T, path string, perfOptions ...string) string {
	t.Helper()
	return record(t, perfOptions, "--invoke", "outer", path, "1", "200000000", "1")
}

// record is like profile, for "pith run" with any arguments.
func record(t *testing.T, perfOptions []string, args ...string) string {
	t.Helper()
	data := filepath.Join(t.TempDir(), "perf.data")
	if out, err := exec.Command(testenv.Tool(t, "perf"), "record", "-N", "-e", "cpu-clock", "-o", data, "true").CombinedOutput(); err != nil {
		testenv.Skip(t, "perf cannot record here: %v\n%s", err, out)
	}
	run(t, "", "perf", slices.Concat(perfOptions, []string{"record", "-e", "cpu-clock", "-g", "-o", data, command(t), "run"}, args)...)
	return data
}

var callGraph = regexp.MustCompile(`\tleaf\n\tmiddle\n\tmiddle\n\touter\n(\t.*\n)*\tmain\.main\n`)

func wantCallGraph(t *testing.T, data string, perfOptions ...string) {
	t.Helper()
	out, _ := run(t, "", "perf", append(perfOptions, "script", "--no-inline", "-F", "ip,sym", "-i", data)...)
	out = regexp.MustCompile(`\t +[0-9a-f]+ `).ReplaceAllString(out, "\t")
	if !callGraph.MatchString(out) {
		t.Errorf("no sample goes from main.main down to leaf; the last are\n%s", out[max(len(out)-3000, 0):])
	}
}

func TestPerfNamesFramesFromGoToTheGuest(t *testing.T) {
	data := profile(t, save(t, appModule(t), nil))
	wantCallGraph(t, data)

	out, _ := run(t, "", "perf", "annotate", "--stdio", "-i", data, "--symbol", "leaf")
	if !strings.Contains(out, "sar ") {
		t.Errorf("perf annotate does not show leaf's loop:\n%s", out)
	}
}

func TestPerfNamesAnImageThatHadToBeCopied(t *testing.T) {
	path := save(t, appModule(t), nil)
	defer must(os.OpenFile(path, os.O_WRONLY, 0)).Close() // so that no lease can be had
	wantCallGraph(t, profile(t, path))
}

func TestPerfFindsTheDebugFileInAFolder(t *testing.T) {
	dir := t.TempDir()
	path := save(t, appModule(t), &pith.SaveOptions{DebugInfoDir: dir})
	cache := []string{"--buildid-dir", t.TempDir()}
	run(t, "", "perf", append(cache, "buildid-cache", "--add", must(filepath.Glob(dir + "/.build-id/*/*.debug"))[0])...)
	wantCallGraph(t, profile(t, path, cache...), cache...)
}
