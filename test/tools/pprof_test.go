package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// pprofTool returns the tool's path. Go builds it on demand, and run would hide its cache.
func pprofTool() string {
	return strings.TrimSpace(string(must(exec.Command("go", "tool", "-n", "pprof").Output())))
}

func TestPprofShowsLinesAndInlinedCalls(t *testing.T) {
	path := save(t, appModule(t), nil)
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	run(t, "", command(t), "run", "--cpuprofile", profile, "--invoke", "outer", path, "1", "300000000", "1")
	want := []string{"leaf " + line("LOOP"), "middle " + line("MIDDLE"), "middle " + line("RECURSE"), "outer " + line("OUTER")}
	check := func(args ...string) {
		t.Helper()
		out, _ := run(t, "", pprofTool(), append([]string{"-traces", "-lines"}, args...)...)
		var frames []string
		for _, m := range regexp.MustCompile(`(\w+) \S*/(app\.c:\d+)`).FindAllStringSubmatch(out, -1) {
			frames = append(frames, m[1]+" "+m[2])
		}
		if !strings.Contains(strings.Join(frames, ","), strings.Join(want, ",")) {
			t.Errorf("want the stack %q in\n%s", want, out)
		}
	}
	check(profile)

	// A profile from where there is no debug file gets its names later.
	away := filepath.Join(t.TempDir(), "app.debug")
	if err := os.Rename(path+".debug", away); err != nil {
		t.Fatal(err)
	}
	run(t, "", command(t), "run", "--cpuprofile", profile, "--invoke", "outer", path, "1", "300000000", "1")
	check(away, profile)
}
