package wasi_test

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

var guests = flag.String("guests", "", "a folder with testdata/guest built as exe.wasm and c-shared.wasm, for where there is no go command")

// buildGuest builds testdata/guest in the given mode of go build.
func buildGuest(t *testing.T, mode string) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	path := filepath.Join(cmp.Or(*guests, t.TempDir()), mode+".wasm")
	if *guests == "" {
		build := exec.Command(testenv.Tool(t, "go"), "build", "-o", path, "-buildmode", mode, "./testdata/guest")
		build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	module, err := os.ReadFile(path)
	check(t, err)
	img, err := pith.Compile(t.Context(), module, nil)
	check(t, err)
	t.Cleanup(func() { check(t, img.Close()) })
	return img
}

func TestGoCommand(t *testing.T) {
	img := buildGuest(t, "exe")

	t.Run("streams", func(t *testing.T) {
		var out strings.Builder
		check(t, wasi.Run(t.Context(), img, wasi.Config{
			Args: []string{"guest", "shout", "a b", "é"}, Env: []string{"NAME=you"},
			Stdin: iotest.OneByteReader(strings.NewReader("quiet")), Stdout: &out, Stderr: t.Output(),
		}))
		equal(t, "output", out.String(), `hello, you ["a b" "é"] QUIET`)
	})

	t.Run("files", func(t *testing.T) {
		var out strings.Builder
		dir := t.TempDir()
		check(t, wasi.Run(t.Context(), img, wasi.Config{
			Args: []string{"guest", "copy"}, Stdout: &out, Stderr: t.Output(),
			Mounts: []wasi.Mount{{Path: "/in", FS: fstest.MapFS{"a": text("A"), "d/b": text("B")}}, {Path: "/out", Dir: dir}},
		}))
		equal(t, "output", out.String(), ".\ndone\ndone/a\ndone/d\ndone/d/b\nremove /in/a: Read-only file system\n")
		data, err := os.ReadFile(filepath.Join(dir, "done/d/b"))
		check(t, err)
		equal(t, "the copy", string(data), "B")
	})

	t.Run("exit code", func(t *testing.T) {
		err := wasi.Run(t.Context(), img, wasi.Config{Args: []string{"guest", "exit"}})
		if exit, ok := errors.AsType[*wasi.ExitError](err); !ok || exit.Code != 42 {
			t.Errorf("got %v", err)
		}
	})

	t.Run("server", func(t *testing.T) {
		l := listen(t)
		clients := []net.Conn{dial(t, l), dial(t, l)}
		done := make(chan error, 1)
		go func() {
			done <- wasi.Run(t.Context(), img, wasi.Config{Args: []string{"guest", "serve"}, Listeners: []net.Listener{l}})
		}()
		for _, i := range []int{1, 0, 1} {
			fmt.Fprintln(clients[i], i)
			line, err := bufio.NewReader(clients[i]).ReadString('\n')
			check(t, err)
			equal(t, "reply", line, fmt.Sprintln("echo", i))
		}
		fmt.Fprintln(clients[0], "quit")
		check(t, <-done)
	})
}

func TestGoReactor(t *testing.T) {
	img := buildGuest(t, "c-shared")
	var out strings.Builder
	system, err := wasi.New(wasi.Config{Env: []string{"NAME=reactor"}, Stdout: &out, Stderr: t.Output()})
	check(t, err)
	defer system.Close()
	var imports pith.Imports
	wasi.Define(&imports)
	inst, err := system.Instantiate(t.Context(), img, &imports)
	check(t, err)
	defer inst.Close()
	for range 2 {
		_, err := inst.Call(t.Context(), "greet")
		check(t, err)
	}
	equal(t, "output", out.String(), "hello, reactor\nhello, reactor\n")
	if err := wasi.Start(t.Context(), inst); err == nil || !strings.Contains(err.Error(), "not a WASI command") {
		t.Errorf("starting a reactor: got %v", err)
	}

	// The guest has read its environment already, but writes to the streams that it has now.
	snapshot, err := inst.Snapshot()
	check(t, err)
	defer snapshot.Close()
	for range 3 {
		var out strings.Builder
		system, err := wasi.New(wasi.Config{Env: []string{"NAME=other"}, Stdout: &out, Stderr: t.Output()})
		check(t, err)
		inst, err := system.Instantiate(t.Context(), snapshot, nil)
		check(t, err)
		_, err = inst.Call(t.Context(), "greet")
		check(t, errors.Join(err, inst.Close(), system.Close()))
		equal(t, "output from a snapshot", out.String(), "hello, reactor\n")
	}
}
