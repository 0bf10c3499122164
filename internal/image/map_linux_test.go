//go:build amd64 || arm64

package image

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/testenv"
)

// mappingOf returns the line of /proc/self/maps that holds the first byte of b, or "".
func mappingOf(t *testing.T, b []byte) string {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &from, &to); err == nil && from <= at && at < to {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

func TestCodeIsMappedFromTheFileAndOutlivesIt(t *testing.T) {
	c, path := sample(), filepath.Join(t.TempDir(), "app.pith")
	if err := atomicfile.Write(atomicfile.File{Path: path, Data: mustBuild(t, c).Bytes()}); err != nil {
		t.Fatal(err)
	}
	img, err := Open(path, OpenOptions{SkipChecksum: true})
	if err != nil {
		t.Fatal(err)
	}
	code, err := img.MapCode()
	if err != nil {
		t.Fatal(err)
	}
	if line := mappingOf(t, code); !strings.Contains(line, " r-xp ") || !strings.HasSuffix(line, path) {
		t.Errorf("the code is in %q", line)
	}

	if err := atomicfile.Write(atomicfile.File{Path: path, Data: []byte("replaced")}); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(code, c.Program.Code) {
		t.Error("replacing the file changed the code")
	}

	if err := errors.Join(img.Close(), img.Close()); err != nil {
		t.Fatal(err)
	}
	if line := mappingOf(t, code); strings.Contains(line, path) {
		t.Errorf("after Close there is still %q", line)
	}
	if _, err := img.MapCode(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("MapCode after Close: %v", err)
	}
	if _, err := Open(path, OpenOptions{}); err == nil || !strings.HasPrefix(err.Error(), path+": not a Pith image") {
		t.Errorf("error = %v, want one that names the file", err)
	}
}

func TestCodeInMemoryIsCopied(t *testing.T) {
	c := sample()
	img := mustBuild(t, c)
	defer img.Close()
	code, err := img.MapCode()
	if err != nil {
		t.Fatal(err)
	}
	again, _ := img.MapCode()
	if !bytes.Equal(code, c.Program.Code) || &again[0] != &code[0] || uintptr(unsafe.Pointer(&code[0]))%CodeAlign != 0 {
		t.Errorf("code at %p, then at %p", code, again)
	}
	if line := mappingOf(t, code); !strings.Contains(line, " r-xp ") {
		t.Errorf("the code is in %q", line)
	}
}

func TestALesserProcessorIsRefused(t *testing.T) {
	lesser := map[string]struct{ setting, feature, part string }{
		"amd64": {"cpu.bmi2=off", "x86-64-v3", "BMI2"},
		"arm64": {"cpu.asimd=off", "armv8-a", "floating point and NEON"},
	}[runtime.GOARCH]
	if os.Getenv("GODEBUG") != lesser.setting {
		cmd := testenv.Command(t, os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "GODEBUG="+lesser.setting)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	want := fmt.Sprintf("needs a processor with %s, and this machine lacks %s", lesser.feature, lesser.part)
	if _, err := mustBuild(t, sample()).MapCode(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

func TestOfAHugePageThatHasCodeAndDataOnlyTheCodeBecomesExecutableOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "the borders of mappings")
	p := withData(64, active(0, strings.Repeat("x", 2<<20)))
	p.Code = make([]byte, 3<<20)
	img, err := Open(testenv.WriteFile(t, t.TempDir(), "app.pith", mustBuild(t, &Contents{Program: p}).Bytes()), OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer img.Close()
	code, err := img.MapCode()
	if err := errors.Join(err, img.FinishCode()); err != nil {
		t.Fatal(err)
	}
	if first, last := mappingOf(t, code), mappingOf(t, code[len(code)-1:]); first != last || !strings.Contains(last, " r-xp ") {
		t.Errorf("the code is from %q to %q", first, last)
	}
	if line := mappingOf(t, img.Bytes()[CodeAddress+len(code)+os.Getpagesize():]); !strings.Contains(line, " r--p ") {
		t.Errorf("the data is in %q", line)
	}
}
