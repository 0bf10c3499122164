// Wasisuite runs the preview 1 tests of a checkout of WebAssembly/wasi-testsuite under "pith run".
//
//	wasisuite PITH CHECKOUT
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A spec is the .json file beside a test. Output that it does not give is not compared.
type spec struct {
	Args           []string
	Env            map[string]string
	Root           string
	ExitCode       int `json:"exit_code"`
	Stdout, Stderr *string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "wasisuite:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: wasisuite PITH CHECKOUT")
	}
	const pattern = "tests/*/testsuite/wasm32-wasip1/*.wasm"
	modules, _ := fs.Glob(os.DirFS(args[1]), pattern) // The pattern is well formed.
	if len(modules) == 0 {
		return fmt.Errorf("%s has no %s: check out the branch prod/testsuite-base", args[1], pattern)
	}
	failed := 0
	for _, module := range modules {
		if err := runTest(args[0], filepath.Join(args[1], module)); err != nil {
			fmt.Printf("FAIL %s: %v\n", module, err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d tests failed", failed, len(modules))
	}
	fmt.Printf("all %d tests passed\n", len(modules))
	return nil
}

func readSpec(module string) (s spec, err error) {
	text, err := os.ReadFile(strings.TrimSuffix(module, ".wasm") + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields() // A test must not pass with part of it ignored.
	err = decoder.Decode(&s)
	return s, err
}

// runTest gives the test a copy of its directory, so that it leaves nothing in the checkout.
func runTest(pith, module string) error {
	s, err := readSpec(module)
	if err != nil {
		return err
	}
	cmd := exec.Command(pith, "run")
	if s.Root != "" {
		root, err := os.MkdirTemp("", "wasisuite")
		if err != nil {
			return err
		}
		defer os.RemoveAll(root)
		if err := os.CopyFS(root, os.DirFS(filepath.Join(filepath.Dir(module), s.Root))); err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, "--dir", root+"::/")
	}
	for name, value := range s.Env {
		cmd.Args = append(cmd.Args, "--env", name+"="+value)
	}
	cmd.Args = append(append(cmd.Args, module), s.Args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case cmd.ProcessState == nil:
		return err
	case cmd.ProcessState.ExitCode() != s.ExitCode:
		return fmt.Errorf("%v, want exit status %d\n%s", cmd.ProcessState, s.ExitCode, &stderr)
	case s.Stdout != nil && *s.Stdout != stdout.String():
		return fmt.Errorf("the output is %q, want %q", &stdout, *s.Stdout)
	case s.Stderr != nil && *s.Stderr != stderr.String():
		return fmt.Errorf("the error output is %q, want %q", &stderr, *s.Stderr)
	}
	return nil
}
