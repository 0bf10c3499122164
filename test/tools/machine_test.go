package tools

import (
	"bytes"
	"context"
	"fmt"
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
	tool, program := "gdb", slices.Concat([]string{"--args", command(m.T)}, runArgs)
	if m.emulated {
		tool, program = "gdb-multiarch", []string{setup.CommandForARM64()}
		testenv.Tool(m, tool)
		start := fmt.Sprintf("python start(%q, %q)", m.emulate(runArgs), image)
		commands = append([]string{"source testdata/qemu.py", start}, commands...)
		commands[slices.Index(commands, "run")] = "continue"
	}
	flags := []string{"-batch", "-nx", "-iex", "set auto-load off", "-ex", "set width 0", "-x", "../../tools/pith-gdb.py"}
	for _, c := range append(commands, "kill") {
		flags = append(flags, "-ex", c)
	}
	out, errs := run(m.T, "", tool, append(flags, program...)...)
	if strings.Contains(errs, "Python Exception") || strings.Contains(errs, "Traceback") {
		m.Errorf("the script failed:\n%s", errs)
	}
	return out + errs
}

// emulate starts pith under QEMU, and returns the socket on which that waits for gdb.
func (m machine) emulate(args []string) string {
	m.Helper()
	socket := filepath.Join(m.TempDir(), "s")
	ctx, cancel := context.WithTimeout(m.Context(), 2*time.Minute) // after which gdb fails, and shows how far it got
	m.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Tool(m, "qemu-aarch64"), append([]string{"-g", socket, setup.CommandForARM64()}, args...)...)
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
	return socket
}
