package compat

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/image"
)

// digests has the SHA-256 of each folder of testdata. Lines are added, and never changed: a
// fixture that stops working stands for images that users have.
var digests = map[string]string{
	"v1":  "cf4a5fe8ac0eb2a76ea76bfee735ffda501766780238b76fdc30579a2ab72d47",
	"v1b": "fb1de9fc028920cfd55905f4c8c6080297e8a9c3ff7116e9e18840daebd2c681",
	"v1c": "b07aec92b1141a60e5e3ddf29680261e9f6ccc9d879c4050431e3224c9b349c9",
	"v1d": "75c4fe2e617b075883202b546a5cbd8aa3d1c6c244c62b0477a63cde219b3877",
	"v1e": "d3977c65f4c12cd90050df0a530bb132235c3079bccbca70c64979e0632e866e",
	"v1f": "f4de9fbbaf3e480657608030902080a2b91abf892b3c0d7adb887bcac9c1bff1",
	"v1g": "7daa4d6adf69d0f80599a37a9fb01245fbecd1094fcce3e98ef05e7d455cfcd2",
	"v1h": "ecf2ebd0dd08497215f3290e89d3c12ac52265898b8ecdf86fea37a2ecd435dc",
	"v1i": "18354674e57bb2ec4a82ea12fee5f3fbdad1a9387e916a5c69fba52862593d39",
	"v1j": "6086ae08d91c066c7975b306236b1de3cbbcc2b12044c52cbc38e027365c8957",
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A fixture is a line of a folder's builds.txt.
type fixture struct{ dir, name, module string }

func (f fixture) image() string { return filepath.Join(f.dir, "images", f.name+".pith") }
func (f fixture) debug() string { return f.image() + ".debug" }
func (f fixture) wasm() string  { return filepath.Join(f.dir, "modules", f.module+".wasm") }

func (f fixture) log(format string) string {
	return filepath.Join(f.dir, "logs", f.name+"."+format+".log")
}

func (f fixture) target() arch.Target {
	return must(image.Load([]byte(read(f.image())), image.OpenOptions{})).Target
}

// runsHere allows for explicit code's running on any system with its processor.
func (f fixture) runsHere() bool {
	img, host := must(image.Load([]byte(read(f.image())), image.OpenOptions{})), image.DefaultTarget()
	return img.Target == host || img.Target.Arch() == host.Arch() && img.Program.Has(image.FeatureExplicit)
}

func runnableFixtures() []fixture {
	return slices.DeleteFunc(fixtures(), func(f fixture) bool { return !f.runsHere() })
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func fixtures() (all []fixture) {
	for _, list := range must(filepath.Glob("testdata/*/builds.txt")) {
		for line := range strings.Lines(read(list)) {
			words := strings.Fields(line)
			all = append(all, fixture{filepath.Dir(list), words[0], words[1]})
		}
	}
	return all
}

func TestFixturesNeverChange(t *testing.T) {
	folders := must(os.ReadDir("testdata"))
	if len(folders) != len(digests) {
		t.Errorf("there are %d folders and %d digests", len(folders), len(digests))
	}
	machinePath := regexp.MustCompile(`/(home|root|Users|tmp|work|usr|opt)/`)
	for _, folder := range folders {
		sum, dir := sha256.New(), filepath.Join("testdata", folder.Name())
		err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				data := read(filepath.Join(dir, path))
				fmt.Fprintf(sum, "%s %d\n%s", path, len(data), data)
				if machinePath.MatchString(data) {
					t.Errorf("%s has a path of the machine that made it", path)
				}
			}
			return err
		})
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != digests[folder.Name()] || err != nil {
			t.Errorf("%s has the digest %s (%v): restore it, and put new fixtures in a new folder", dir, got, err)
		}
	}
}

func TestAllOfTheContractHasAFixture(t *testing.T) {
	var have, want []string
	note := func(list *[]string, kind string, what any) { *list = append(*list, fmt.Sprint(kind, " ", what)) }
	for _, f := range fixtures() {
		for path, kind := range map[string]container.Kind{f.image(): container.Image, f.debug(): container.DebugFile} {
			b := []byte(read(path))
			pre := must(container.ReadPreamble(b, uint64(len(b)), kind))
			note(&have, "format version", pre.Version)
			var records container.Records
			records.Read(b[pre.Records:][:pre.RecordsSize])
			for tag, record := range records {
				if len(record) > 0 {
					note(&have, "record", tag)
				}
			}
		}
		img := must(image.Load([]byte(read(f.image())), image.OpenOptions{}))
		note(&have, "target", img.Target)
		for _, feature := range img.Requires {
			note(&have, "feature", feature)
		}
		for _, s := range img.Program.Services {
			note(&have, "service", s.Service)
		}
		for _, layer := range build.LayerNamesIn(img.Options) {
			note(&have, "call stack feature", layer)
		}
		for _, e := range img.Program.Exports {
			have = append(have, e.Name) // TestTraps calls those named "trap MESSAGE"
		}
		if img.Program.StubsStart > 0 {
			have = append(have, "outlined code")
		}
	}

	want = append(want, "outlined code")
	note(&want, "format version", container.FormatVersion)
	for tag := range len(container.Records{}) {
		note(&want, "record", tag)
	}
	for _, target := range arch.Targets() {
		note(&want, "target", target)
		for _, feature := range image.Known(target.Arch()) {
			note(&want, "feature", feature)
		}
	}
	for service := range abi.NumServices {
		note(&want, "service", service)
	}
	for layer := range strings.SplitSeq((^build.Layers(0)).String(), ",") {
		for _, name := range build.LayerNamesIn("--call-stack-features=" + layer) {
			note(&want, "call stack feature", name)
		}
	}
	for trap := range abi.NumTraps {
		note(&want, "trap", trap)
	}
	for _, part := range want {
		if !slices.Contains(have, part) {
			t.Errorf("no fixture has %s: add a folder, as docs/internals/formats.md says", part)
		}
	}
}
