package bundles

import (
	"bufio"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestABundlesCodeIsMappedFromItsFile(t *testing.T) {
	f := here(t)
	f.run(0, "pith", "bundle", "--tcplisten", "127.0.0.1:0", "--dir", ".", "-o", "app", "serve.wasm")
	cmd := f.command("app")
	stdout := bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	must(stdout.ReadString('\n'))
	maps := must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", cmd.Process.Pid)))
	_, _ = cmd.Process.Kill(), cmd.Wait()
	offset := must(bundle.Read(f.read("app"))).ImageOffset
	if !regexp.MustCompile(fmt.Sprintf(`(?m) r-xp 0*%x .*/app$`, offset)).Match(maps) || regexp.MustCompile(`(?m) r.xp 0+ 00:00 0 *$`).Match(maps) {
		t.Errorf("the image is at %#x, and the mappings are\n%s", offset, maps)
	}
}

func TestABundleNeedsNoOtherFile(t *testing.T) {
	f := here(t)
	if err := os.Mkdir(f.path("root"), 0o777); err != nil {
		t.Fatal(err)
	}
	f.run(0, "pith", "bundle", "--split-debug-info", "symbols", "-o", filepath.Join("root", "app"), "crash.wasm")
	cmd := f.command("/app")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{
		Chroot: f.path("root"), Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	log, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		testenv.Skip(t, "cannot make a user namespace: %v", err)
	}
	f.symbolizes(string(log), "symbols")
}

func TestABundleForARM64(t *testing.T) {
	f := newFolder(t, arch.LinuxARM64)
	emulator := testenv.Tool(t, "qemu-aarch64")
	f.run(0, "pith", "bundle", "--target", "linux/arm64", "-o", "app", "crash.wasm")
	for _, pageSize := range []string{"4096", "16384", "65536"} {
		t.Setenv("QEMU_PAGESIZE", pageSize)
		f.symbolizes(f.run(134, emulator, "app"), "app.debug")
	}
}

func TestABundleForWindows(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		testenv.Skip(t, "Wine needs x86-64")
	}
	testenv.Tool(t, "x86_64-w64-mingw32-gcc")
	f, wine := newFolder(t, arch.WindowsAMD64), must(filepath.Abs("../wine/run"))
	f.run(0, "pith", "bundle", "--target", "windows/amd64", "-o", "app.exe", "crash.wasm")
	// Signing adds to the end.
	f.write("signed.exe", append(f.read("app.exe"), "a certificate"...))
	f.symbolizes(f.run(134, wine, "signed.exe"), "app.exe.debug")
}

// FreeBSD cannot be run here. Its bundle is the runner's segments, unchanged, and then what Windows's has.
func TestABundleForFreeBSD(t *testing.T) {
	f := newFolder(t, arch.FreeBSDAMD64)
	f.run(0, "pith", "bundle", "--runner", f.runner, "-o", "app", "crash.wasm")
	runner, app := must(elf.Open(f.path(f.runner))), must(elf.Open(f.path("app")))
	defer runner.Close()
	defer app.Close()
	for i, segment := range runner.Progs {
		if app.Progs[i].ProgHeader != segment.ProgHeader {
			t.Errorf("segment %d is %v, want %v", i, app.Progs[i].ProgHeader, segment.ProgHeader)
		}
	}
	f.write("inner.pith", must(bundle.Read(f.read("app"))).Image)
	f.want(f.run(0, "pith", "inspect", "inner.pith"), "freebsd/amd64", "explicit-checks")
}
