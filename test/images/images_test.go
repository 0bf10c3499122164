package images

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/corpus"
)

const text = `(module
	(memory 1) (data (i32.const 8) "data")
	(func $secret_load (param i32) (result i32) (i32.load (local.get 0)))
	(func $secret_caller (param i32) (result i32) (i32.add (call $secret_load (local.get 0)) (i32.const 1)))
	(func $secret_entry (export "run") (param i32) (result i32) (call $secret_caller (local.get 0))))`

var module = must(wat.Assemble(text))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func compile(t testing.TB, wasm []byte, opts *pith.CompileOptions) *pith.Image {
	t.Helper()
	img := must(pith.Compile(t.Context(), wasm, opts))
	t.Cleanup(func() { img.Close() })
	return img
}

func save(t testing.TB, img *pith.Image, opts *pith.SaveOptions) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.pith")
	if err := img.Save(path, opts); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, path string) *pith.Image {
	t.Helper()
	img := must(pith.Open(path, nil))
	t.Cleanup(func() { img.Close() })
	return img
}

func contents(img *pith.Image) []byte {
	var b bytes.Buffer
	must(img.WriteTo(&b))
	return b.Bytes()
}

// crash returns what the frames of a trap say, as "index name @offset" with "-" for what is not known.
func crash(t *testing.T, img *pith.Image) string {
	t.Helper()
	testenv.NeedRuntime(t)
	inst := must(img.Instantiate(t.Context(), nil))
	defer inst.Close()
	if got := must(inst.Call(t.Context(), "run", pith.I32(8)))[0].I32(); got != 0x61746164+1 {
		t.Errorf("run gave %#x", got)
	}
	_, err := inst.Call(t.Context(), "run", pith.I32(-1))
	var trap *pith.Trap
	if !errors.As(err, &trap) {
		t.Fatalf("error = %v, want a trap", err)
	}
	var frames []string
	for _, f := range trap.Frames() {
		var known []string
		if f.HasFunc {
			known = append(known, fmt.Sprint(f.Func))
		}
		if f.Name != "" {
			known = append(known, f.Name)
		}
		if f.Offset != 0 {
			known = append(known, fmt.Sprintf("@%#x", module[f.Offset]))
		}
		if known != nil {
			frames = append(frames, strings.Join(known, " "))
		}
	}
	return strings.Join(frames, ", ")
}

// fullTrace shows each offset by the opcode there: i32.load, then call.
const fullTrace = "0 secret_load @0x28, 1 secret_caller @0x10, 2 secret_entry @0x10"

func TestAnOpenImageKnowsItsOptions(t *testing.T) {
	img := open(t, save(t, compile(t, module, &pith.CompileOptions{Optimize: "size", Checks: "explicit", CallStackFeatures: []string{"ip"}}), nil))
	got := slices.Sorted(slices.Values(img.BuildOptions()))
	if want := []string{"--call-stack-features=ip", "--checks=explicit", "--optimize=size"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatEachFeatureKeeps(t *testing.T) {
	code := must(image.Load(contents(compile(t, module, nil)), image.OpenOptions{})).Program.Code
	ids := map[string]bool{}
	for features, want := range map[string]string{
		"":                    "",
		"func-idx":            "0, 1, 2",
		"names":               "0 secret_load, 1 secret_caller, 2 secret_entry",
		"ip,trap-ip":          "@0x28, @0x10, @0x10",
		"func-idx,ip,trap-ip": "0 @0x28, 1 @0x10, 2 @0x10",
		"all":                 fullTrace,
	} {
		compiled := compile(t, module, &pith.CompileOptions{CallStackFeatures: []string{features}})
		if got := crash(t, compiled); got != fullTrace {
			t.Errorf("%q in memory: %s", features, got)
		}
		if ids[compiled.BuildID()] = true; !bytes.Equal(must(image.Load(contents(compiled), image.OpenOptions{})).Program.Code, code) {
			t.Errorf("%q changes the code", features)
		}

		path := save(t, compiled, nil)
		opened := open(t, path)
		if got := crash(t, opened); got != want {
			t.Errorf("%q when opened: %s, want %s", features, got, want)
		}
		if err := opened.LoadDebugFile(path + ".debug"); err != nil {
			t.Fatal(err)
		}
		if got := crash(t, opened); got != fullTrace {
			t.Errorf("%q with the debug file: %s", features, got)
		}

		lean := compile(t, module, &pith.CompileOptions{CallStackFeatures: []string{features}, NoDebugInfo: true})
		if got := crash(t, lean); got != want || !bytes.Equal(contents(lean), contents(compiled)) {
			t.Errorf("%q without debug information: %s, want %s and the same image", features, got, want)
		}
	}
	if len(ids) != 6 {
		t.Errorf("6 choices have %d build IDs", len(ids))
	}
	_, err := pith.Compile(t.Context(), module, &pith.CompileOptions{CallStackFeatures: []string{"ip,pc"}})
	if err == nil || !strings.Contains(err.Error(), `"pc": choose from func-idx, ip, trap-ip, names, lines, values, locals, bounds-checks and all`) {
		t.Errorf("error = %v", err)
	}
}

func TestTheModuleMayChangeAfterCompile(t *testing.T) {
	wasm := bytes.Clone(module)
	img := compile(t, wasm, nil)
	if clear(wasm); crash(t, img) != fullTrace {
		t.Error("the trace has changed")
	}
}

func TestWhereTheDebugFileGoes(t *testing.T) {
	img, dir := compile(t, module, nil), t.TempDir()
	beside := save(t, img, nil)
	split, none := save(t, img, &pith.SaveOptions{DebugInfoDir: dir}), save(t, img, &pith.SaveOptions{NoDebugInfo: true})

	filed := filepath.Join(dir, ".build-id", img.BuildID()[:2], img.BuildID()[2:]+".debug")
	if !bytes.Equal(must(os.ReadFile(filed)), must(os.ReadFile(beside+".debug"))) {
		t.Error("the debug files differ")
	}
	for _, path := range []string{split, none} {
		if len(must(os.ReadDir(filepath.Dir(path)))) != 1 || !bytes.Equal(must(os.ReadFile(path)), contents(img)) {
			t.Errorf("%s is not the bare image, alone", path)
		}
	}
	if got := crash(t, must(pith.Load(must(os.ReadFile(beside)), nil))); got != "" {
		t.Errorf("a default image says %q", got)
	}
	if bytes.Contains(must(os.ReadFile(beside)), []byte("secret")) {
		t.Error("a default image holds names")
	}

	if err := open(t, none).Save(none, &pith.SaveOptions{DebugInfoDir: dir}); err == nil {
		t.Error("an opened image gave a debug file")
	}
	if err := img.Close(); err != nil || !errors.Is(img.Save(none, nil), pith.ErrClosed) {
		t.Errorf("Close gave %v, or Save worked after it", err)
	}
}

func TestAFailedSaveChangesNothing(t *testing.T) {
	path := save(t, compile(t, module, nil), nil)
	before := must(os.ReadFile(path + ".debug"))
	other := compile(t, module, &pith.CompileOptions{Obfuscate: true})
	if err := other.Save(path, &pith.SaveOptions{ObfuscationMap: filepath.Join(path, "map")}); err == nil {
		t.Fatal("a map was written below a file")
	}
	if err := open(t, path).LoadDebugFile(path + ".debug"); err != nil || !bytes.Equal(must(os.ReadFile(path+".debug")), before) {
		t.Errorf("the old files have changed: %v", err)
	}
}

func TestIdentity(t *testing.T) {
	id := func(wasm []byte) image.BuildID { return must(image.ParseBuildID(compile(t, wasm, nil).BuildID())) }
	renamed := must(wat.Assemble(strings.ReplaceAll(text, "secret", "public")))
	if a, b := id(module), id(renamed); a == b || !a.SameCode(b) {
		t.Errorf("other names: %v and %v", a, b)
	}
	if a, b := id(module), id(must(wat.Assemble(strings.Replace(text, `"data"`, `"date"`, 1)))); a.SameCode(b) {
		t.Errorf("other data: %v and %v", a, b)
	}

	wrong := save(t, compile(t, renamed, nil), nil) + ".debug"
	if err := compile(t, module, nil).LoadDebugFile(wrong); err == nil || !strings.Contains(err.Error(), id(renamed).String()) {
		t.Errorf("loading a twin's debug file: %v", err)
	}
}

func TestBuildsAreReproducible(t *testing.T) {
	wasm := corpus.Read(t, "zigfmt.wasm")
	var paths []string
	for _, workers := range []int{1, 5} {
		paths = append(paths, save(t, compile(t, wasm, &pith.CompileOptions{Workers: workers, CallStackFeatures: []string{"all"}}), nil))
	}
	for _, suffix := range []string{"", ".debug"} {
		if !bytes.Equal(must(os.ReadFile(paths[0]+suffix)), must(os.ReadFile(paths[1]+suffix))) {
			t.Errorf("app.pith%s differs", suffix)
		}
	}
}

func TestObfuscation(t *testing.T) {
	img := compile(t, module, &pith.CompileOptions{CallStackFeatures: []string{"all"}, Obfuscate: true})
	mapPath := filepath.Join(t.TempDir(), "map.json")
	path := save(t, img, &pith.SaveOptions{ObfuscationMap: mapPath})
	if bytes.Contains(must(os.ReadFile(path)), []byte("secret")) {
		t.Error("the image holds an original")
	}
	var pairs []string
	if err := json.Unmarshal(must(os.ReadFile(mapPath)), &pairs); err != nil || len(pairs) != 8 || pairs[6] != img.BuildID() {
		t.Fatalf("map = %q, %v", pairs, err)
	}
	if got, want := crash(t, open(t, path)), strings.NewReplacer(pairs[:6]...).Replace(fullTrace); got != want {
		t.Errorf("trace = %s, want %s", got, want)
	}
	if err := compile(t, module, nil).Save(path, &pith.SaveOptions{ObfuscationMap: mapPath}); err == nil {
		t.Error("an image that is not obfuscated gave a map")
	}
}

func TestCache(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	// Only the compiler reports progress.
	build := func(wasm []byte, opts pith.CompileOptions) (img *pith.Image, hit bool, warnings []error) {
		hit = true
		opts.CacheDir, opts.Progress = dir, func(int, int) { hit = false }
		opts.Warn = func(err error) { warnings = append(warnings, err) }
		img = compile(t, wasm, &opts)
		return img, hit, warnings
	}
	if _, hit, warnings := build(module, pith.CompileOptions{NoDebugInfo: true}); hit || warnings != nil {
		t.Fatalf("in an empty cache: hit %v, warnings %v", hit, warnings)
	}
	entry := must(filepath.Glob(filepath.Join(dir, "*")))

	cached, hit, _ := build(module, pith.CompileOptions{})
	if got := crash(t, cached); !hit || got != fullTrace {
		t.Errorf("again: hit %v, trace %s", hit, got)
	}
	fromCache, fresh := save(t, cached, nil), save(t, compile(t, module, nil), nil)
	for _, suffix := range []string{"", ".debug"} {
		if !bytes.Equal(must(os.ReadFile(fromCache+suffix)), must(os.ReadFile(fresh+suffix))) {
			t.Errorf("the cache changes app.pith%s", suffix)
		}
	}

	if _, hit, _ := build(module, pith.CompileOptions{CallStackFeatures: []string{"ip"}}); hit {
		t.Error("other options hit")
	}
	if _, hit, _ := build(bytes.ReplaceAll(module, []byte("secret"), []byte("public")), pith.CompileOptions{}); hit {
		t.Error("other names hit")
	}

	for _, path := range entry {
		if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("damaged"), 0o666)); err != nil {
			t.Fatal(err)
		}
		if img, hit, warnings := build(module, pith.CompileOptions{}); hit || len(warnings) != 1 || crash(t, img) != fullTrace {
			t.Errorf("with %s damaged: hit %v, warnings %v", path, hit, warnings)
		}
		if _, hit, _ := build(module, pith.CompileOptions{}); !hit {
			t.Errorf("%s was not mended", path)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pith.Compile(ctx, module, &pith.CompileOptions{CacheDir: dir}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}

	dir = filepath.Join(entry[0], "below a file")
	if img, _, warnings := build(module, pith.CompileOptions{}); warnings == nil || crash(t, img) != fullTrace {
		t.Error("a cache that cannot be written gave no warning, or no image")
	}
}

func TestADebugFileSaysHowToRepeatItsBuild(t *testing.T) {
	img := compile(t, module, &pith.CompileOptions{Checks: "explicit", CallStackFeatures: []string{"lines", " names,"}, Obfuscate: true})
	file := must(debuginfo.Open(save(t, img, nil) + ".debug"))
	if file.Version != pith.Version || file.Options != "--checks=explicit --call-stack-features=all --obfuscate" {
		t.Errorf("header = %+v", file.Header)
	}
}
