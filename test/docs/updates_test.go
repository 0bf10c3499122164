package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

var shellBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")

// follow runs the blocks of a guide, in order, in dir. Every command of an "sh" block must succeed. A "console"
// block must print what it shows, where "…" stands for anything.
func follow(t *testing.T, guide, dir string) {
	t.Helper()
	text, err := os.ReadFile(guide)
	blocks := shellBlock.FindAllStringSubmatch(string(text), -1)
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands: %v", guide, err)
	}
	for _, block := range blocks {
		script, shown := "set -e\n"+block[2], "…"
		if block[1] == "console" {
			script, shown = splitConsole(block[2])
			script += "true"
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "PATH="+filepath.Dir(setup.Command())+":"+os.Getenv("PATH"), "HOME="+dir, "XDG_CACHE_HOME=", "DEBUGINFOD_URLS=")
		out, err := cmd.CombinedOutput()
		if pattern := `(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + `\z`; err != nil || !regexp.MustCompile(pattern).Match(out) {
			t.Fatalf("%s\ngives (%v)\n%s", block[2], err, out)
		}
	}
}

func splitConsole(block string) (commands, output string) {
	for line := range strings.Lines(block) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands += command
		} else {
			output += line
		}
	}
	return commands, output
}

func TestTheGuideToUpdates(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, tool := range []string{"zstd", "bsdiff", "bspatch", "wasm-strip", "minisign", "sha256sum"} {
		testenv.Tool(t, tool)
	}
	dir := t.TempDir()
	for name, source := range map[string]string{"app.wasm": "crash.wasm", "old.wasm": "faults.wasm"} {
		module, err := os.ReadFile("../../symbolize/testdata/" + source)
		if err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, dir, name, module)
	}
	follow(t, "../../docs/guides/updates.md", dir)
}
