package bundles

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A folder has pith, the runner for a target beside it, and the modules of the command's own tests.
type folder struct {
	*testing.T
	dir, runner string
}

func newFolder(t *testing.T, target arch.Target) folder {
	t.Helper()
	testenv.NeedRuntime(t)
	testenv.Slow(t)
	f := folder{T: t, dir: t.TempDir(), runner: bundle.RunnerName(bundle.ModuleRunner, target)}
	f.write(filepath.Base(setup.Command()), must(os.ReadFile(setup.Command())))
	f.write(f.runner, must(os.ReadFile(setup.Runner(bundle.ModuleRunner, target))))
	f.write("crash.wasm", must(os.ReadFile("../../symbolize/testdata/crash.wasm")))
	for _, name := range []string{"show", "math", "prepared", "serve", "unknown"} {
		f.write(name+".wasm", must(wat.Assemble(string(must(os.ReadFile("../../cmd/pith/testdata/modules/"+name+".wat"))))))
	}
	return f
}

func here(t *testing.T) folder {
	t.Helper()
	return newFolder(t, image.DefaultTarget())
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) read(name string) []byte { return must(os.ReadFile(f.path(name))) }

// write leaves the writing to another process. A child that this one forked meanwhile would hold the file open, and
// so keep it from being run.
func (f folder) write(name string, contents []byte) {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-c", `cat >"$0" && chmod +x "$0"`, f.path(name))
	cmd.Stdin = bytes.NewReader(contents)
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%v: %s", err, out)
	}
}

func (f folder) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = f.path(program)
	}
	cmd := exec.CommandContext(f.Context(), program, args...)
	cmd.Dir, cmd.Env = f.dir, append(cmd.Environ(), "DEBUGINFOD_URLS=", "PASSED=here", "SECRET=1")
	return cmd
}

// run returns what a program prints on both streams. It must exit with the given code.
func (f folder) run(code int, program string, args ...string) string {
	f.Helper()
	cmd := f.command(program, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		f.Fatalf("%q: %v, want exit code %d\n%s", cmd.Args, err, code, out)
	}
	return string(out)
}

func (f folder) want(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("no %q in\n%s", part, text)
		}
	}
}

// symbolizes checks a log of crash.wasm.
func (f folder) symbolizes(log, debugFile string) {
	f.Helper()
	if strings.Contains(log, "peek") {
		f.Errorf("the device has printed a name:\n%s", log)
	}
	f.write("crash.log", []byte(log))
	f.want(f.run(0, "pith", "symbolize", "-d", debugFile, "-i", "crash.log"), "#0 peek at crash.c:6:10", "main at crash.c:27:18")
}
