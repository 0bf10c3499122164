package targets

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

func TestMain(m *testing.M) { setup.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	targets     = []pith.Target{pith.LinuxAMD64, pith.LinuxARM64}
	crashModule = must(filepath.Abs("../../symbolize/testdata/crash.wasm"))
)

// A machine runs pith in a folder of its own.
type machine struct {
	*testing.T
	dir     string
	command []string
}

func thisMachine(t *testing.T) machine {
	t.Helper()
	testenv.NeedRuntime(t)
	return machine{t, t.TempDir(), []string{setup.Command()}}
}

func armMachine(t *testing.T) machine {
	t.Helper()
	testenv.NeedRuntime(t)
	return machine{t, t.TempDir(), []string{testenv.Tool(t, "qemu-aarch64"), setup.CommandForARM64()}}
}

func (m machine) prepare(input string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(m.Context(), m.command[0], slices.Concat(m.command[1:], args)...)
	cmd.Dir, cmd.Env, cmd.Stdin = m.dir, append(cmd.Environ(), "DEBUGINFOD_URLS="), bytes.NewBufferString(input)
	return cmd
}

// pith returns what the command prints on both streams. It must exit with the given code.
func (m machine) pith(code int, input string, args ...string) string {
	m.Helper()
	cmd := m.prepare(input, args)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		m.Fatalf("%q: %v, want exit code %d\n%s", cmd.Args, err, code, out)
	}
	return string(out)
}

func (m machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m machine) read(name string) []byte { return must(os.ReadFile(m.path(name))) }
