package setup

import (
	"os"
	"os/exec"
	"path/filepath"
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
	if dir == "" {
		panic("TestMain must call setup.Main")
	}
	if output, err := exec.Command("go", "-C", "../..", "build", "-o", dir, "./cmd/pith").CombinedOutput(); err != nil {
		panic(err.Error() + "\n" + string(output))
	}
	path := filepath.Join(dir, "pith")
	if err := testenv.MakeRunnable(path); err != nil {
		panic(err)
	}
	return path
})
