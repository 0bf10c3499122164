package tools

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// A machine is where gdb runs a guest: this one, or arm64 under QEMU.
type machine struct {
	*testing.T
	emulated bool
}

func onEachMachine(t *testing.T, test func(machine)) {
	t.Helper()
	testenv.Slow(t)
	t.Run("native", func(t *testing.T) { test(machine{T: t}) })
	t.Run("qemu", func(t *testing.T) { test(machine{t, true}) })
}

// build returns the path of an image for the machine.
func (m machine) build(module []byte, opts pith.CompileOptions) string {
	m.Helper()
	if m.emulated {
		opts.Target = pith.LinuxARM64
	}
	return saveWith(m.T, module, &opts, nil)
}

// debug runs gdb's commands on "pith run --invoke EXPORT IMAGE ARGS...".
func (m machine) debug(export, image string, args []string, commands ...string) string {
	m.Helper()
	runArgs := append([]string{"run", "--invoke", export, image}, args...)
	var out, errs string
	if m.emulated {
		out, errs = m.debugEmulated(runArgs, image, commands)
	} else {
		out, errs = run(m.T, "", "gdb", slices.Concat(gdbFlags(commands), []string{"--args", command(m.T)}, runArgs)...)
	}
	if strings.Contains(errs, "Python Exception") || strings.Contains(errs, "Traceback") {
		m.Errorf("the script failed:\n%s", errs)
	}
	return out + errs
}

func gdbFlags(commands []string) []string {
	flags := []string{"-batch", "-nx", "-iex", "set auto-load off", "-ex", "set width 0", "-x", "../../tools/pith-gdb.py"}
	for _, c := range commands {
		flags = append(flags, "-ex", c)
	}
	return append(flags, "-ex", "kill")
}

// QEMU's stub for gdb hangs now and then while Go starts its threads. A run that has not come as far as calling
// a guest after startTime is started again, a few times.
const startTime, maxStarts = 30 * time.Second, 4

func (m machine) debugEmulated(args []string, image string, commands []string) (out, errs string) {
	m.Helper()
	tool, program := testenv.Tool(m, "gdb-multiarch"), setup.CommandForARM64()
	for starts := 1; ; starts++ {
		e := m.emulate(program, args)
		script := append([]string{"source testdata/qemu.py", fmt.Sprintf("python start(%q, %q)", e.socket, image)}, commands...)
		script[slices.Index(script, "run")] = "continue"
		var stdout, stderr strings.Builder
		gdb := exec.Command(tool, append(gdbFlags(script), program)...)
		gdb.Stdout, gdb.Stderr = &stdout, &stderr
		err := gdb.Run()
		if !e.hasStarted() && starts < maxStarts {
			m.Logf("QEMU did not reach the guest:\n%s", &stderr)
			continue
		}
		if err != nil {
			m.Fatalf("gdb: %v\n%s%s", err, &stdout, &stderr)
		}
		return stdout.String(), stderr.String()
	}
}

// An emulation is pith under QEMU, which waits for gdb on a socket.
type emulation struct{ socket string }

// hasStarted reports whether qemu.py has seen Go call a guest.
func (e emulation) hasStarted() bool {
	_, err := os.Stat(e.socket + ".started")
	return err == nil
}

func (m machine) emulate(program string, args []string) emulation {
	m.Helper()
	e := emulation{filepath.Join(m.TempDir(), "s")}
	ctx, cancel := context.WithTimeout(m.Context(), 2*time.Minute) // after which gdb fails, and shows how far it got
	m.Cleanup(cancel)
	time.AfterFunc(startTime, func() {
		if !e.hasStarted() {
			cancel()
		}
	})
	cmd := exec.CommandContext(ctx, testenv.Tool(m, "qemu-aarch64"), append([]string{"-g", e.socket, program}, args...)...)
	// QEMU can lose its way if two threads have signals at once, and the collector needs one that qemu.py drops.
	cmd.Env = append(cmd.Environ(), "GOMAXPROCS=1", "GOGC=off")
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() {
		if err := cmd.Wait(); m.Failed() {
			m.Logf("QEMU: %v\n%s", err, &output)
		}
	})
	return e
}
