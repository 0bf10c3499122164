package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A machine is a processor, with the library installed for it.
type machine struct {
	arch, cc string
	// emulator is what comes before a program's name.
	emulator []string
	// root is the DESTDIR.
	root string
}

const prefix = "/opt/pith"

func newMachine(t *testing.T, arch string) *machine {
	triple := map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[arch]
	m := &machine{arch: arch, cc: testenv.Tool(t, triple+"-gcc"), root: t.TempDir()}
	if arch != testenv.RealArch() {
		m.emulator = []string{testenv.Tool(t, testenv.Emulator(arch)), "-L", "/usr/" + triple}
	}
	output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "make"), "-j1", "-C", "..", "capi", "install-capi",
		"CC="+m.cc, "CAPI_DIR="+t.TempDir(), "PREFIX="+prefix, "DESTDIR="+m.root))
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.root, prefix, name) }

func (m *machine) pkgConfig(t *testing.T, args ...string) []string {
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "pkg-config"), append(args, "pith")...)
	cmd.Env = append(cmd.Environ(), "PKG_CONFIG_LIBDIR="+m.path("lib/pkgconfig"), "PKG_CONFIG_SYSROOT_DIR="+m.root)
	return strings.Fields(output(t, cmd))
}

// link builds a program with the flags that pkg-config gives, and returns its path.
func (m *machine) link(t *testing.T, static bool, args ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	args = append(args, "-o", program, "-Wall", "-Wextra", "-Werror", "-Wl,-rpath,"+m.path("lib"))
	if static {
		args = append(append(append(args, "-Wl,-Bstatic"), m.pkgConfig(t, "--cflags", "--libs", "--static")...), "-Wl,-Bdynamic")
	} else {
		args = append(args, m.pkgConfig(t, "--cflags", "--libs")...)
	}
	output(t, exec.CommandContext(t.Context(), m.cc, append(args, "-lm")...))
	return program
}

// command runs a program in dir. One that hangs is killed, however it handles signals.
func (m *machine) command(t *testing.T, dir string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	args = append(append([]string{}, m.emulator...), args...)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	return cmd
}

// output returns what a command prints, and ends the test if it fails.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// images returns a folder with the files that the programs in C open.
func (m *machine) images(t *testing.T, checks string) string {
	dir := t.TempDir()
	build := func(name, source string, opts pith.CompileOptions) []byte {
		img := must(pith.Compile(t.Context(), must(wat.Assemble(string(must(os.ReadFile(source))))), &opts))
		defer img.Close()
		var b bytes.Buffer
		must(img.WriteTo(&b))
		testenv.WriteFile(t, dir, name+".pith", b.Bytes())
		return b.Bytes()
	}
	opts := pith.CompileOptions{Target: pith.Target("linux/" + m.arch), Checks: checks}
	build("guest", "testdata/guest.wat", opts)
	build("start", "testdata/start.wat", opts)
	build("example", "../examples/embed/guest.wat", opts)
	testenv.WriteFile(t, dir, "command.sha256", fmt.Appendf(nil, "%x", sha256.Sum256(build("command", "testdata/command.wat", opts))))
	opts.Fuel = true
	build("fuel", "testdata/guest.wat", opts)
	opts.Target = map[string]pith.Target{"amd64": pith.LinuxARM64, "arm64": pith.LinuxAMD64}[m.arch]
	build("foreign", "testdata/start.wat", opts)
	return dir
}
