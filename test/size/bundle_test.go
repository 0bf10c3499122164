package size

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// leastRunner is all that tools read of a runner: the start of an executable for Windows, and its slot.
var leastRunner = "MZ" + strings.Repeat("code", 500) + "\xf0Pith runner 1\x00\xf0" + strings.Repeat("\x00", 32) + "9.9.9\x00windows/amd64\x00"

const builtInFlag = "--env=A=\x1b"

// buildBundle makes app.exe of app.pith.
func (f *folder) buildBundle() []byte {
	f.build("app", shop, "--target", "windows/amd64")
	executable := must(bundle.Make([]byte(leastRunner), bundle.Contents{Image: must(os.ReadFile(f.path("app.pith"))), Flags: []string{builtInFlag}}))
	testenv.WriteFile(f, f.dir, "app.exe", executable)
	return executable
}

func TestEveryByteOfABundleHasAPart(t *testing.T) {
	f := newFolder(t)
	whole, flags := len(f.buildBundle()), len(builtInFlag)+1
	added := whole - f.fileSize("app.pith")
	for _, by := range []string{"item", "section,function", "file"} {
		img := f.report("app.exe", "--by", by).Images[0]
		f.equal("bytes", img.Bytes, whole)
		f.addsUp("parts", img.Parts, whole, bytesOf)
		f.addsUp(by, img.Rows, whole, bytesOf)
		f.equal("the bundle's own", []int{f.find(img.Parts, "runner").Bytes, f.find(img.Parts, "built-in flags").Bytes}, []int{added - flags, flags})
	}
	both := f.report("app.pith", "app.exe")
	f.addsUp("total", both.Total.Parts, whole+f.fileSize("app.pith"), bytesOf)
	if alone, bundled := both.Images[0].CompressedBytes, both.Images[1].CompressedBytes; bundled <= alone {
		t.Errorf("the bundle compresses to %d bytes, and its image to %d", bundled, alone)
	}

	f.build("bare", shop, "--target", "windows/amd64", "--no-debug-info")
	for _, image := range []string{"app.pith", "bare.pith"} {
		d := f.report("diff", image, "app.exe").Diff
		f.addsUp("diff", d.Rows, whole-f.fileSize(image), func(r row) int { return r.Delta })
		f.equal("the runner", f.find(d.Rows, "runner").Status, "new")
	}

	var inspected struct {
		Kind          string
		Bytes         int
		RunnerVersion string `json:"runner_version"`
		Flags         []string
		ImageOffset   int `json:"image_offset"`
		ImageBytes    int `json:"image_bytes"`
		Parts         []row
	}
	if err := json.Unmarshal([]byte(f.run(setup.Command(), "inspect", "--json", "app.exe")), &inspected); err != nil {
		t.Fatal(err)
	}
	f.equal("inspect", []any{inspected.Kind, inspected.Bytes, inspected.RunnerVersion, inspected.Flags}, []any{"bundle", whole, "9.9.9", []string{builtInFlag}})
	f.equal("its image", []int{inspected.ImageOffset, inspected.ImageBytes}, []int{added - flags, f.fileSize("app.pith")})
	f.equal("its parts", inspected.Parts, both.Images[1].Parts)
	if text := f.run(setup.Command(), "inspect", "app.exe"); !strings.Contains(text, ` --env=A=\x1b`+"\n") {
		t.Errorf("inspect gives\n%s", text)
	}
}

func TestABundleFindsItsDebugFile(t *testing.T) {
	f := newFolder(t)
	f.buildBundle()
	name := "app.pith.debug"
	for _, next := range [][]string{{name}, {"app.exe.debug"}, {"elsewhere", "-d", "elsewhere"}} {
		if err := os.Rename(f.path(name), f.path(next[0])); err != nil {
			t.Fatal(err)
		}
		name = next[0]
		f.find(f.report(append([]string{"app.exe", "--by", "function"}, next[1:]...)...).Images[0].Rows, "deep")
		if out := f.run(setup.Command(), append([]string{"inspect", "--func", "deep", "app.exe"}, next[1:]...)...); !strings.Contains(out, "; wasm 0x") {
			t.Errorf("with %s, inspect gives\n%s", name, out)
		}
	}
}

func TestWhatIsNoWholeBundle(t *testing.T) {
	f := newFolder(t)
	executable := f.buildBundle()
	testenv.WriteFile(t, f.dir, "cut.exe", executable[:len(executable)-100])
	testenv.WriteFile(t, f.dir, "runner.exe", []byte(leastRunner))
	for name, want := range map[string]string{"cut.exe": "the bundle is damaged", "runner.exe": "a runner with no image"} {
		for _, command := range []string{"size", "inspect"} {
			if out, err := exec.CommandContext(t.Context(), setup.Command(), command, f.path(name)).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("%s of %s: %v: %s", command, name, err, out)
			}
		}
	}

	// The zeros of a slot are kept only in a passive segment.
	var data string
	for _, c := range executable[:len(leastRunner)] {
		data += fmt.Sprintf(`\%02x`, c)
	}
	f.build("holder", `(data $d "`+data+`") (func (export "f") (memory.init $d (i32.const 0) (i32.const 0) (i32.const 1)))`)
	if runner, _ := bundle.FindRunner(must(os.ReadFile(f.path("holder.pith")))); !runner.IsBundle() {
		t.Fatal("the image has no slot in it")
	}
	f.equal("an image with a bundle in its data", f.report("holder.pith").Images[0].Bytes, f.fileSize("holder.pith"))
}
