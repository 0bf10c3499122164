package gc

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/symbolize"
)

const shapes = `(module
	(type $Shape (sub (struct (field $sides i8) (field (mut i64)))))
	(type $Circle (sub $Shape (struct (field i8) (field (mut i64)) (field $radius (mut f64)))))
	(type (struct (field $lonely f32)))
	(type (struct (field i16)))
	(type $"List<a b]\"\u{2003}#1 [pith:" (array (mut i32)))
	(type $Visitor (func))
	(func $sides (param (ref null $Shape)) (result i32) (struct.get_u $Shape $sides (local.get 0)))
	(func $visit (param (ref null $Visitor)) (call_ref $Visitor (local.get 0)))
	(func (export "get") (drop (call $sides (ref.null none))))
	(func (export "set") (struct.set $Circle $radius (ref.null none) (f64.const 1)))
	(func (export "unnamed field") (drop (struct.get $Shape 1 (ref.null none))))
	(func (export "unnamed type") (drop (struct.get 2 0 (ref.null none))))
	(func (export "no names") (drop (struct.get_s 3 0 (ref.null none))))
	(func (export "cast") (drop (ref.cast (ref $Circle) (struct.new_default $Shape))))
	(func (export "abstract cast") (drop (ref.cast (ref i31) (struct.new_default $Shape))))
	(func (export "element") (drop (array.get 4 (ref.null none) (i32.const 0))))
	(func (export "fill") (array.fill 4 (ref.null none) (i32.const 0) (i32.const 0) (i32.const 0)))
	(func (export "call") (call $visit (ref.null nofunc)))
	(func (export "tail call") (return_call_ref $Visitor (ref.null nofunc)))
	(func $stop (export "stop") (type $Visitor) (unreachable))
	(func (export "callee") (call $visit (ref.func $stop))))`

const awkwardName = "List<a b]\"\u2003#1 [pith:"

var accesses = map[string]string{
	"get":           "struct.get_u Shape.sides",
	"set":           "struct.set Circle.radius",
	"unnamed field": "struct.get Shape.1",
	"unnamed type":  "struct.get 2.lonely",
	"no names":      "",
	"cast":          "ref.cast Circle",
	"abstract cast": "",
	"element":       "array.get " + awkwardName,
	"fill":          "array.fill " + awkwardName,
	"call":          "call_ref Visitor",
	"tail call":     "return_call_ref Visitor",
	"callee":        "",
}

func wantAccess(t *testing.T, how string, frames []pith.Frame, want string) {
	t.Helper()
	for i, f := range frames {
		if f.Access != want {
			t.Errorf("%s: frame %d has %q, want %q", how, i, f.Access, want)
		}
		want = ""
	}
}

func TestANullAccessOrFailedCastIsNamed(t *testing.T) {
	binary := assemble(t, shapes)
	for kind, options := range map[string]pith.CompileOptions{
		"bare":     {},
		"all":      {CallStackFeatures: []string{"all"}},
		"recorded": {Frames: "per-function", CallStackFeatures: []string{"func-idx,ip,trap-ip,locals,names"}},
	} {
		t.Run(kind, func(t *testing.T) {
			dir, compiled := t.TempDir(), compile(t, binary, options)
			path, module := filepath.Join(dir, "shapes.pith"), filepath.Join(dir, "shapes.wasm")
			if err := errors.Join(compiled.Save(path, nil), os.WriteFile(module, binary, 0o666)); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"Shape", "Circle", "radius", "Visitor"} {
				if bytes.Contains(must(os.ReadFile(path)), []byte(name)) {
					t.Errorf("the image has the name %s", name)
				}
			}
			shipped, debugged := must(pith.Open(path, nil)), must(pith.Open(path, nil))
			defer shipped.Close()
			defer debugged.Close()
			if err := debugged.LoadDebugFile(path + ".debug"); err != nil {
				t.Fatal(err)
			}
			fromFile := must(symbolize.New(symbolize.Options{DebugFiles: []string{path + ".debug"}}))
			fromModule := must(symbolize.New(symbolize.Options{Modules: []string{module}}))
			for export, want := range accesses {
				crash := func(img *pith.Image) *pith.Trap { return trapOf(t, instantiate(t, img, false), export) }
				raw, whole := crash(shipped), crash(compiled)
				wantAccess(t, export+" in the image", raw.Frames(), "")
				wantAccess(t, export+" in memory", whole.Frames(), want)
				wantAccess(t, export+" with the debug file", crash(debugged).Frames(), want)
				checkSymbolized(t, fromFile, raw, whole, want)
				checkSymbolized(t, fromModule, raw, whole, want)
			}
		})
	}
}

// checkSymbolized checks that both forms of raw become those of whole, and that they can be read back.
func checkSymbolized(t *testing.T, s *symbolize.Symbolizer, raw, whole *pith.Trap, access string) {
	t.Helper()
	for from, want := range map[string]string{
		raw.Error():                     whole.Error(),
		string(must(json.Marshal(raw))): string(must(json.Marshal(whole))),
	} {
		var log strings.Builder
		if err := s.Log(t.Context(), &log, strings.NewReader(from)); err != nil || log.String() != want {
			t.Errorf("got %v\n%s\nwant\n%s", err, &log, want)
		}
		var read []pith.Frame
		// With no debug file, frames stay as they are read.
		err := must(symbolize.New(symbolize.Options{})).Traces(t.Context(), strings.NewReader(want), func(tr symbolize.Trace) error {
			read = tr.Frames
			return nil
		})
		if len(read) == 0 {
			t.Fatalf("no trace is read from %s: %v", want, err)
		}
		wantAccess(t, "read from "+want, read, access)
	}
}
