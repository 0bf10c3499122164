package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func TestMain(m *testing.M) {
	testscript.Main(runnable{m}, map[string]func(){"pith": main})
}

// runnable runs the tests once testscript has put this program on the path, as pith.
type runnable struct{ *testing.M }

func (r runnable) Run() int {
	path, err := exec.LookPath("pith")
	if err == nil {
		err = testenv.MakeRunnable(path)
	}
	if err != nil {
		panic(err)
	}
	return r.M.Run()
}

// TestScripts runs testdata/*.txtar, each in a folder of its own.
func TestScripts(t *testing.T) {
	testenv.NeedRuntime(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "cut": cut, "flip": flip, "digest": digest,
		},
	})
}

// setUp gives a script its modules, and in $HOST and $OTHER this machine's target and another.
// $BINUTILS is the target whose files this machine's strip and objcopy can read, and $NOFILE matches each system's words.
func setUp(env *testscript.Env) error {
	host := image.DefaultTarget()
	others := slices.DeleteFunc(arch.Targets(), func(t arch.Target) bool { return t == host })
	for _, name := range []string{"HOME", "LocalAppData"} { // where the compile cache goes
		env.Setenv(name, filepath.Join(env.WorkDir, ".home"))
	}
	env.Setenv("HOST", host.String())
	env.Setenv("OTHER", others[0].String())
	env.Setenv("BINUTILS", "linux/"+testenv.RealArch())
	env.Setenv("NOFILE", "(no such file|.* not found|The system cannot find)")
	env.Setenv(testenv.DenyVariable, os.Getenv(testenv.DenyVariable))
	return copyModules(env.WorkDir)
}

// copyModules copies testdata/modules to dir, with NAME.wasm beside each NAME.wat.
func copyModules(dir string) error {
	modules := os.DirFS("testdata/modules")
	names, _ := fs.Glob(modules, "*.wat") // only a bad pattern fails
	for _, name := range names {
		text, err := fs.ReadFile(modules, name)
		if err != nil {
			return err
		}
		binary, err := wat.Assemble(string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, strings.TrimSuffix(name, ".wat")+".wasm"), binary, 0o666); err != nil {
			return err
		}
	}
	return os.CopyFS(dir, modules)
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// exits CODE PROGRAM ARGS... runs a program that must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if code != number(ts, args[0]) {
		ts.Fatalf("the exit code is %d", code)
	}
}

// cut FILE LENGTH shortens a file.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(number(ts, args[1]))))
}

// flip FILE OFFSET inverts one byte of a file.
func flip(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	data[number(ts, args[1])] ^= 0xff
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

// digest NAME FILE sets a variable to a file's SHA-256.
func digest(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], fmt.Sprintf("%x", sha256.Sum256([]byte(ts.ReadFile(args[1])))))
}
