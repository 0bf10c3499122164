package symbolize

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/test/setup"
)

// commandVariable passes the built command to a test that runs again in a namespace.
const commandVariable = "PITH_TEST_COMMAND"

var crashModule = must(filepath.Abs("../../symbolize/testdata/crash.wasm"))

func TestMain(m *testing.M) { setup.Main(m) }

func command() string {
	if path := os.Getenv(commandVariable); path != "" {
		return path
	}
	return setup.Command()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder is an empty folder in which to run programs, with none of the user's servers or caches.
type folder struct {
	testing.TB
	dir string
	env []string
}

func newFolder(t testing.TB) *folder {
	dir := t.TempDir()
	return &folder{t, dir, []string{"HOME=" + dir, "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH=" + filepath.Join(dir, "cache")}}
}

func (f *folder) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), program, args...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), f.env...)
	return cmd
}

// run runs a program that must exit with the given code.
func (f *folder) run(code int, input, program string, args ...string) (stdout, stderr string) {
	f.Helper()
	var out, errs bytes.Buffer
	cmd := f.command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errs
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		f.Fatalf("%s %q: %v, want exit code %d\n%s%s", filepath.Base(program), args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (f *folder) pith(code int, input string, args ...string) (stdout, stderr string) {
	f.Helper()
	return f.run(code, input, command(), args...)
}

func (f *folder) path(name string) string {
	return filepath.Join(f.dir, name)
}

func (f *folder) write(name string, contents []byte) {
	if err := os.WriteFile(f.path(name), contents, 0o666); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) writeStripped(name, module string) {
	f.write(name, must(wasm.StripCustom(must(os.ReadFile(module)))))
}

// crash builds a module with its debug file in the folder "symbols", and returns what it prints
// when it traps.
func (f *folder) crash(module string, flags ...string) string {
	f.Helper()
	testenv.NeedRuntime(f)
	f.pith(0, "", append([]string{"build", "-o", "app.pith", "--split-debug-info", "symbols", module}, flags...)...)
	_, log := f.pith(134, "", "run", "app.pith")
	return log
}

func (f *folder) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func (f *folder) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
