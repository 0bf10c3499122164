// Command plant shows that differential testing finds faults. For each of a list, it builds the
// test with that fault in the compiler, and fails unless some program then disagrees. It changes no
// file of the project, but has the go command read another in its place.
//
//	go -C test run ./cmd/plant [-programs N] [FAULT...]
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	programs := flag.Int("programs", 20_000, "how many programs may pass before a fault counts as missed")
	flag.Parse()
	if err := run(flag.Args(), *programs); err != nil {
		fmt.Fprintln(os.Stderr, "plant:", err)
		os.Exit(1)
	}
}

func run(names []string, programs int) error {
	chosen := faults
	if len(names) > 0 {
		chosen = nil
	}
	for _, name := range names {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
		if i < 0 {
			return fmt.Errorf("there is no fault %q in faults.go", name)
		}
		chosen = append(chosen, faults[i])
	}
	dir, err := os.MkdirTemp("", "plant")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var missed []error
	for _, f := range chosen {
		if report, err := f.hunt(dir, programs); err != nil {
			missed = append(missed, fmt.Errorf("%s: %w", f.name, err))
		} else {
			fmt.Printf("%-50s %.160s\n", f.name, report)
		}
	}
	return errors.Join(missed...)
}

// apply returns the path of the fault's file below the project's root, and its text with the fault.
func (f fault) apply(root string) (path, text string, err error) {
	if path, err = filepath.Abs(filepath.Join(root, "internal/compiler", f.file)); err != nil {
		return "", "", err
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	if n := strings.Count(string(source), f.old); n != 1 {
		return "", "", fmt.Errorf("%s has %q %d times, not once; adapt test/cmd/plant/faults.go", f.file, f.old, n)
	}
	return path, strings.Replace(string(source), f.old, f.new, 1), nil
}

// caught matches what the test says if Pith is wrong, and not if Wasmtime or a generator fails. It also matches the death of
// its process, since nothing handles a fault in explicit code.
var caught = regexp.MustCompile(`-seed (\d+)(?: disagrees \(.*?\): |\n)((?:build |unexpected fault|fatal error|runtime: |SIG[A-Z]+:).*)`)

// hunt runs the test with the fault, and says how it was caught.
func (f fault) hunt(dir string, programs int) (report string, err error) {
	path, text, err := f.apply("..")
	if err != nil {
		return "", err
	}
	faulty, overlay := filepath.Join(dir, "faulty.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: faulty}})
	if err = errors.Join(err, os.WriteFile(faulty, []byte(text), 0o666), os.WriteFile(overlay, replacements, 0o666)); err != nil {
		return "", err
	}
	output, err := f.test("-overlay", overlay, "-announce", fmt.Sprint("-programs=", programs))
	m := caught.FindSubmatch(output)
	if m == nil {
		return "", errors.Join(fmt.Errorf("not caught:\n%s", output[max(len(output)-2000, 0):]), err)
	}
	if output, err := f.test("-seed="+string(m[1]), "-programs=1"); err != nil {
		return "", fmt.Errorf("seed %s fails without the fault too: %w\n%s", m[1], err, output)
	}
	return fmt.Sprintf("seed %s, %s", m[1], m[2]), nil
}

// test runs generated programs. A fault in a target's own code needs them compiled for that, and one in
// a kind of code is found sooner if no other is built.
func (f fault) test(flags ...string) ([]byte, error) {
	switch kind, _, _ := strings.Cut(f.name, "-"); kind {
	case "explicit":
		flags = append(flags, "-checks=explicit")
	case "fuel", "nan":
		flags = append(flags, "-fuel")
	case "atomic":
		flags = append(flags, "-atomics")
	case "v2":
		flags = append(flags, "-processor=x86-64-v2")
	}
	if dir, name := path.Split(path.Dir(f.file)); dir == "target/" {
		flags = append(flags, "-target=linux/"+name)
	}
	args := []string{"test", "./differential", "-vet=off", "-count=1", "-timeout=0", "-v", "-run", "TestGeneratedPrograms$"}
	return exec.Command("go", slices.Concat(args, flags, []string{"-workers=1"})...).CombinedOutput()
}
