package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// Emulated reports whether this test runs under qemu-user, as it does with GOARCH=arm64 go test -exec qemu-aarch64.
// The programs that it starts are then the real machine's.
var Emulated = sync.OnceValue(func() bool {
	host, err := exec.Command("go", "env", "GOHOSTARCH").Output()
	return err == nil && strings.TrimSpace(string(host)) != runtime.GOARCH
})

// MakeRunnable lets a test start a program that was built for the test's own processor. A kernel need not
// know of the emulator, so under one a script that starts it takes the program's place.
func MakeRunnable(path string) error {
	if !Emulated() {
		return nil
	}
	if err := os.Rename(path, path+".elf"); err != nil {
		return err
	}
	emulator := map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[runtime.GOARCH]
	return os.WriteFile(path, []byte("#!/bin/sh\nexec "+emulator+` -0 "$0" "$0.elf" "$@"`+"\n"), 0o777)
}
