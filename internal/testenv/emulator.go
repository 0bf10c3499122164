package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// RealArch returns the GOARCH of the machine, and so of the programs that are installed on it.
var RealArch = sync.OnceValue(func() string {
	host, _ := exec.Command("go", "env", "GOHOSTARCH").Output() // A machine without Go is taken to be what it seems.
	return cmp.Or(strings.TrimSpace(string(host)), runtime.GOARCH)
})

// Emulator returns the program that runs those of another processor. It takes its options from the
// environment, such as QEMU_PAGESIZE, which programs inherit.
func Emulator(goarch string) string {
	return map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[goarch]
}

var emulator = Emulator(runtime.GOARCH)

// Command returns a command that runs a program that was built for the test's own processor.
func Command(t testing.TB, path string, args ...string) *exec.Cmd {
	if Emulated() {
		path, args = emulator, append([]string{path}, args...)
	}
	return exec.CommandContext(t.Context(), path, args...)
}

// kernelTests ends the name of every test that needs a kernel, so that `go test -skip` can leave them out.
const kernelTests = "OnAKernel"

// NeedKernel lets a test go on only outside qemu-user. It is for one that depends on something that only a real
// kernel does or tells, which what names.
func NeedKernel(t testing.TB, what string) {
	t.Helper()
	if !strings.HasSuffix(t.Name(), kernelTests) {
		t.Fatalf("the name of a test that needs a kernel must end with %s", kernelTests)
	}
	if Emulated() {
		Skip(t, "this test needs a real kernel for %s: leave it out with -skip %s, or run it with test/boot-arm64", what, kernelTests)
	}
}

// Emulated reports whether this test runs under qemu-user, as it does with GOARCH=arm64 go test -exec qemu-aarch64,
// or on an older model of this machine's processor, which QEMU_CPU names.
func Emulated() bool { return RealArch() != runtime.GOARCH || os.Getenv("QEMU_CPU") != "" }

// MakeRunnable lets a test start a program that was built for the test's own processor. A kernel need not
// know of the emulator, so under one a script that starts it takes the program's place.
func MakeRunnable(path string) error {
	if !Emulated() {
		return nil
	}
	if err := os.Rename(path, path+".elf"); err != nil {
		return err
	}
	return os.WriteFile(path, []byte("#!/bin/sh\nexec "+emulator+` -0 "$0" "$0.elf" "$@"`+"\n"), 0o777)
}
