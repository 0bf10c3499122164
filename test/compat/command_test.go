package compat

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

// command is the path of pith.
type command string

// run returns what the command prints, on both streams.
func (c command) run(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), string(c), args...)
	cmd.Env = append(cmd.Environ(), "DEBUGINFOD_URLS=")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		t.Fatalf("pith %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// varying matches the times in a row of the table of call counts, and a fingerprint, which 0.2.0 changed.
var varying = regexp.MustCompile(`( +\d+\.\d{3}){3}|"fingerprint":"[0-9a-f]{32}"`)

// gained matches the fields, in text or JSON, that the logs of version 0.1 lack.
var gained = []*regexp.Regexp{
	regexp.MustCompile(`  cause: memory fault .*\n|"fault":{[^}]*},`),
	regexp.MustCompile(` target=linux/amd64|,"target":"linux/amd64"`),
}

func wantLog(t *testing.T, what, got, path string) {
	t.Helper()
	if got, want := varying.ReplaceAllString(got, ""), varying.ReplaceAllString(read(path), ""); got != want {
		t.Errorf("%s gives\n%s\nand %s has\n%s", what, got, path, want)
	}
}

func wantMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("nothing matches %q in\n%s", pattern, got)
	}
}

func TestCommand(t *testing.T) {
	testenv.NeedRuntime(t)
	pith := command(setup.Command())
	for _, f := range fixtures() {
		t.Run(filepath.Base(f.dir)+"/"+f.name, func(t *testing.T) {
			pith.describe(t, f)
			if f.module == "client" { // TestLinking runs that
				return
			}
			pith.symbolize(t, f)
			if f.runsHere() {
				pith.crash(t, f)
			} else {
				wantMatch(t, pith.run(t, 1, "run", f.image()), "the image is for "+f.target().String())
			}
		})
	}
}

func (c command) describe(t *testing.T, f fixture) {
	wantMatch(t, c.run(t, 0, "inspect", f.image()), `check`)
	wantMatch(t, c.run(t, 0, "inspect", "--func", "check", f.image()), `push rbp|stp x29, x30`)
	wantMatch(t, c.run(t, 0, "inspect", "--frames", f.debug()), `check`)
	wantMatch(t, c.run(t, 0, "size", "--by", "function", f.image()), `check`)
}

func (c command) crash(t *testing.T, f fixture) {
	wantMatch(t, c.run(t, 0, "run", "--invoke", "check", f.image()), `\A42\b`)
	alone := filepath.Join(t.TempDir(), "alone.pith")
	if err := os.WriteFile(alone, []byte(read(f.image())), 0o666); err != nil {
		t.Fatal(err)
	}
	for format, image := range map[string]string{"raw": alone, "json": alone, "text": f.image(), "wamr": f.image()} {
		if _, err := os.Stat(f.log(format)); err == nil {
			log := c.run(t, 134, "run", "--trace-format", format, "--invoke", "crash", image)
			for _, field := range gained {
				if !field.MatchString(read(f.log(format))) {
					log = field.ReplaceAllString(log, "")
				}
			}
			wantLog(t, "running", log, f.log(format))
		}
	}
}

func (c command) symbolize(t *testing.T, f fixture) {
	// Whatever was recorded, this is what frames.c says.
	const stack = `(?s)peek .*frames.c:7:.*leaf\b.*frames.c:11:.*descend\b.*frames.c:18:.*descend\b.*frames.c:19:.*crash\b.*frames.c:24:`
	text := c.run(t, 0, "symbolize", "-d", f.debug(), "-i", f.log("raw"))
	wantLog(t, "symbolizing", text, f.log("symbolized"))
	if f.module == "frames" {
		wantMatch(t, text, stack)
	}
	if _, err := os.Stat(f.log("wamr")); err == nil {
		wantMatch(t, c.run(t, 0, "symbolize", "--wasm", f.wasm(), "-i", f.log("wamr")), stack)
	}
	if names := strings.TrimSuffix(f.image(), ".pith") + ".map.json"; f.name == "obfuscated" {
		wantMatch(t, c.run(t, 0, "symbolize", "--obfuscation-map", names, "-i", f.log("raw")), stack)
	}
	if _, err := os.Stat(f.log("json")); err == nil {
		var trace symbolize.Trace
		if err := json.Unmarshal([]byte(c.run(t, 0, "symbolize", "-d", f.debug(), "-i", f.log("json"))), &trace); err != nil {
			t.Fatal(err)
		}
		wantLog(t, "symbolizing the JSON", trace.String(), f.log("symbolized"))
	}
}
