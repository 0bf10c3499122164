package setup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/sys/denied"
	"github.com/pithwasm/pith/internal/testenv"
)

// dir is a folder that lasts as long as the tests of a package.
var dir string

// Main is the TestMain of a package that uses Command.
func Main(m *testing.M) {
	var err error
	if dir, err = os.MkdirTemp("", "pith-command"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// Command returns the path of pith, which it builds at the first call.
var Command = sync.OnceValue(func() string {
	path := build("./cmd/pith", "pith"+map[string]string{"windows": ".exe"}[runtime.GOOS], runtime.GOARCH)
	if err := testenv.MakeRunnable(path); err != nil {
		panic(err)
	}
	return path
})

// CommandForARM64 returns the path of a pith for qemu-aarch64 to run, which it builds at the first call.
var CommandForARM64 = sync.OnceValue(func() string { return build("./cmd/pith", "pith-arm64", "arm64", "CGO_ENABLED=0") })

var runners struct {
	sync.Mutex
	paths map[string]string
}

// Runner returns the path of a runner for a target, which it builds at the first call.
func Runner(name string, target arch.Target) string {
	runners.Lock()
	defer runners.Unlock()
	if runners.paths == nil {
		runners.paths = make(map[string]string)
	}
	file := bundle.RunnerName(name, target)
	if runners.paths[file] == "" {
		goos, goarch, _ := strings.Cut(target.String(), "/")
		runners.paths[file] = build("./cmd/"+name, file, goarch, "GOOS="+goos, "CGO_ENABLED=0", "GOFLAGS=-trimpath")
	}
	return runners.paths[file]
}

// denyingOverlay makes the command lack what the tests are denied, if anything.
func denyingOverlay() (path string) {
	if len(denied.List) == 0 {
		return ""
	}
	source, path := filepath.Join(dir, "denied.go"), filepath.Join(dir, "overlay.json")
	if err := errors.Join(
		os.WriteFile(source, fmt.Appendf(nil, "package denied\nfunc init() { List = %#v }", denied.List), 0o666),
		os.WriteFile(path, fmt.Appendf(nil, `{"Replace": {"internal/sys/denied/list.go": %q}}`, source), 0o666),
	); err != nil {
		panic(err)
	}
	return path
}

func build(program, name, goarch string, env ...string) string {
	if dir == "" {
		panic("TestMain must call setup.Main")
	}
	path := filepath.Join(dir, name)
	cmd := exec.Command("go", "-C", "../..", "build", "-overlay="+denyingOverlay(), "-o", path, program)
	cmd.Env = append(append(cmd.Environ(), "GOARCH="+goarch), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(err.Error() + "\n" + string(output))
	}
	return path
}
