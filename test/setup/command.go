package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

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
	path := build("pith", runtime.GOARCH)
	if err := testenv.MakeRunnable(path); err != nil {
		panic(err)
	}
	return path
})

// CommandForARM64 returns the path of a pith for qemu-aarch64 to run, which it builds at the first call.
var CommandForARM64 = sync.OnceValue(func() string { return build("pith-arm64", "arm64", "CGO_ENABLED=0") })

func build(name, goarch string, env ...string) string {
	if dir == "" {
		panic("TestMain must call setup.Main")
	}
	path := filepath.Join(dir, name)
	cmd := exec.Command("go", "-C", "../..", "build", "-o", path, "./cmd/pith")
	cmd.Env = append(append(cmd.Environ(), "GOARCH="+goarch), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(err.Error() + "\n" + string(output))
	}
	return path
}
