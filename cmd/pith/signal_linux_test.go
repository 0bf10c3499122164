package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/testenv"
)

func modulePath(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := copyModules(dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

// signalled runs an export of wait.wasm, and sends it a signal once it has printed its line.
func signalled(t *testing.T, sig syscall.Signal, export string, flags ...string) (stderr string, code int) {
	t.Helper()
	return signalledAfter(t, func() {}, sig, append(flags, "--invoke", export, modulePath(t, "wait.wasm"))...)
}

// signalledAfter is like signalled for any arguments of run, and calls meanwhile before it signals.
func signalledAfter(t *testing.T, meanwhile func(), sig syscall.Signal, args ...string) (stderr string, code int) {
	t.Helper()
	testenv.NeedRuntime(t)
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), "pith", append([]string{"run"}, args...)...)
	cmd.Stderr = &messages
	if _, err := cmd.StdinPipe(); err != nil { // It stays open and empty.
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	meanwhile()
	if err := cmd.Process.Signal(sig); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil {
		t.Fatal("the command succeeded")
	}
	return messages.String(), cmd.ProcessState.ExitCode()
}

func TestSIGQUITAndSIGABRTSayWhereTheGuestIs(t *testing.T) {
	for name, sig := range map[string]syscall.Signal{"SIGQUIT": syscall.SIGQUIT, "SIGABRT": syscall.SIGABRT} {
		for export, frames := range map[string]string{
			"spin": `  #0 spin \[`,
			"read": `  #0 wasi_snapshot_preview1.fd_read .*\n  #1 read \[`,
		} {
			// The signal can come while the guest is still returning from its write.
			stderr, code := signalled(t, sig, export)
			for try := 0; try < 100 && !regexp.MustCompile(frames).MatchString(stderr) && strings.Contains(stderr, " "+export+" ["); try++ {
				stderr, code = signalled(t, sig, export)
			}
			if !regexp.MustCompile(`\Awasm interrupt: `+name+`\n  \[pith-image:.*\n`+frames).MatchString(stderr) || code != 134 {
				t.Errorf("%s exits with %d and prints\n%s", export, code, stderr)
			}
		}
	}
}

func TestASignalDoesNotLoseTheProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	if stderr, code := signalled(t, syscall.SIGTERM, "read", "--cpuprofile", path); stderr != "" || code != 128+int(syscall.SIGTERM) {
		t.Errorf("it exits with %d and prints\n%s", code, stderr)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		_, err = profile.ParseData(data)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestARunningImageOutlivesItsRebuilding(t *testing.T) {
	image := filepath.Join(t.TempDir(), "app.pith")
	build := func(module string) {
		if out, err := exec.Command("pith", "build", "-o", image, modulePath(t, module)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	build("wait.wasm")
	stderr, code := signalledAfter(t, func() { build("math.wasm") }, syscall.SIGQUIT, "--invoke", "spin", image)
	if !regexp.MustCompile(`\Awasm interrupt: SIGQUIT\n(?s:.*)  #\d spin \[`).MatchString(stderr) || code != 134 {
		t.Errorf("it exits with %d and prints\n%s", code, stderr)
	}
}

func TestASignalLeavesACrashFileAndACoreDump(t *testing.T) {
	for _, export := range []string{"spin", "read"} {
		dir := t.TempDir()
		core := filepath.Join(dir, "core")
		for _, flags := range [][]string{{"--crash-dir", dir}, {"--crash-dir", dir, "--coredump", core}} {
			stderr, code := signalled(t, syscall.SIGABRT, export, flags...)
			if !regexp.MustCompile(`\Awasm interrupt: SIGABRT\n(?s:.*)  #\d `+export+` \[`).MatchString(stderr) || code != 134 {
				t.Errorf("%s exits with %d and prints\n%s", export, code, stderr)
			}
		}
		files, _ := filepath.Glob(filepath.Join(dir, "crash-*.json"))
		if len(files) != 2 {
			t.Errorf("the crash files are %q", files)
		}
		for _, path := range append(files, core) {
			if data, err := os.ReadFile(path); err != nil || !strings.Contains(string(data), "SIGABRT") || !strings.Contains(string(data), export) {
				t.Errorf("%s has %q, %v", path, data, err)
			}
		}
		if info, err := os.Stat(core); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others can read the core dump: %v, %v", info, err)
		}
	}
}
