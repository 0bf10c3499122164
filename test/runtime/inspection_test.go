package runtime

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestReadMetadata(t *testing.T) {
	const header, types = "\x00asm\x01\x00\x00\x00", "\x01\x01\x00"
	section := func(name, data string) pith.CustomSection { return pith.CustomSection{Name: name, Data: []byte(data)} }
	for module, want := range map[string]pith.Metadata{
		header + types: {},
		header + "\x00\x04\x01aXY" + types + "\x00\x02\x01a": {CustomSections: []pith.CustomSection{section("a", "XY"), section("a", "")}},
		header + "\x00\x0b\x04name\x00\x04\x03app":           {Name: "app", CustomSections: []pith.CustomSection{section("name", "\x00\x04\x03app")}},
		header + "\x00\x0b\x04name\x00\x09\x03app":           {CustomSections: []pith.CustomSection{section("name", "\x00\x09\x03app")}},
	} {
		if got, err := pith.ReadMetadata([]byte(module)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%q gives %q and %v, want %q", module, got, err, want)
		}
	}
	if _, err := pith.ReadMetadata([]byte(header + "\x00\x09\x01a")); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v for a module that is cut off", err)
	}
}

// usesFeature has, by feature, a module that uses it and as little else as it can.
var usesFeature = map[string]string{
	"simd":                `(func (drop (v128.const i64x2 0 0)))`,
	"relaxed-simd":        `(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))`,
	"tail-call":           `(func (return_call 0))`,
	"function-references": `(type $f (func)) (func (param (ref $f)))`,
	"gc":                  `(type (struct))`,
	"exceptions":          `(tag)`,
	"legacy-exceptions":   `(func try catch_all end)`,
	"memory64":            `(memory i64 0)`,
	"multi-memory":        `(memory 0) (memory 0)`,
	"extended-const":      `(global i32 (i32.add (i32.const 1) (i32.const 2)))`,
	"threads":             `(memory 1 1 shared)`,
	"stack-switching":     `(type $f (func)) (type (cont $f))`,
	"wide-arithmetic":     `(func unreachable i64.add128 unreachable)`,
	"custom-page-sizes":   `(memory 1 (pagesize 1))`,
}

func TestEveryFeatureCanBeRefused(t *testing.T) {
	cache := t.TempDir()
	try := func(text string, refuse ...string) error {
		img, err := pith.Compile(t.Context(), assemble("(module "+text+")"), &pith.CompileOptions{RefuseFeatures: refuse, CacheDir: cache})
		if err != nil {
			return err
		}
		return img.Close()
	}
	isRefusal := func(err error) bool {
		return errors.Is(err, errors.ErrUnsupported) && strings.Contains(err.Error(), "this host refuses")
	}
	ids := wasm.FeatureIDs()
	for _, id := range ids {
		if err := try(usesFeature[id], id); !isRefusal(err) {
			t.Errorf("%s: got %v", id, err)
		}
		other := ids[slices.IndexFunc(ids, func(other string) bool { return other != id && strings.HasPrefix(other, "m") })]
		if err := try(usesFeature[id], other); isRefusal(err) {
			t.Errorf("%s is refused as %s: %v", id, other, err)
		}
		if err := try(usesFeature[id], other+", "+id); !isRefusal(err) {
			t.Errorf("%s, from the cache: got %v", id, err)
		}
	}
	if err := try(`(memory 1) (table 1 externref) (func (result i32 i32) (i32.const 0) (memory.size))`, ids...); err != nil {
		t.Error(err)
	}
	if err := try("", "simd,avx"); err == nil || !strings.Contains(err.Error(), `unknown WebAssembly feature "avx"`) {
		t.Errorf("got %v", err)
	}
}
