package records

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/wasi"
)

const crashModule = "../../symbolize/testdata/crash.wasm"

// crash saves an image and its debug file, and returns the trap of the image alone.
func (m mode) crash(t *testing.T) (trace pith.Trace, path string) {
	t.Helper()
	testenv.NeedRuntime(t)
	built := must(pith.Compile(t.Context(), must(os.ReadFile(crashModule)), &pith.CompileOptions{Frames: m.frames, CallStackFeatures: []string{m.features}}))
	defer built.Close()
	path = filepath.Join(t.TempDir(), "crash.pith")
	if err := built.Save(path, nil); err != nil {
		t.Fatal(err)
	}
	img := must(pith.Open(path, nil))
	defer img.Close()
	err := wasi.Run(t.Context(), img, wasi.Config{Args: []string{"crash"}})
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		t.Fatal(err)
	}
	return trap.Trace(), path
}

func TestValuesAreNamedFromDWARF(t *testing.T) {
	inBothModes(t, exact+",values", func(t *testing.T, m mode) {
		raw, path := m.crash(t)
		wantCalls(t, raw.Frames[:1], "(71104, 268435457)")
		whole, _ := mode{frames: m.frames, features: "all,values"}.crash(t)
		want := []string{"peek", "level3(p=0x115c0, i=268435457)", "level2(p=0x115c0, i=268435456)", "level1(p=0x115c0, i=268435456, rounds=0)"}
		wantCalls(t, whole.Frames[:4], want...)

		for _, options := range []symbolize.Options{{DebugFiles: []string{path + ".debug"}}, {Modules: []string{crashModule}}} {
			s := must(symbolize.New(options))
			var decoded pith.Trace
			if err := json.Unmarshal(must(json.Marshal(raw)), &decoded); err != nil {
				t.Fatal(err)
			}
			named := must(s.Trace(t.Context(), decoded))
			wantCalls(t, named.Frames[:4], want...)
			// A log gives the same, also one that has been symbolized before.
			for _, log := range []string{raw.String(), named.String()} {
				var out strings.Builder
				if err := s.Log(t.Context(), &out, strings.NewReader(log)); err != nil || out.String() != named.String() {
					t.Errorf("got %v and\n%s\nwant\n%s", err, &out, named)
				}
			}
		}
	})
}

func TestFunctionsAreRecoveredFromOffsets(t *testing.T) {
	reference, _ := mode{frames: "native", features: "all"}.crash(t)
	inBothModes(t, "ip,trap-ip", func(t *testing.T, m mode) {
		raw, path := m.crash(t)
		for i, f := range raw.Frames {
			if raw.Frames[i].Address = 0; f.HasFunc {
				t.Errorf("frame %d has an index that was not recorded", i)
			}
		}
		got := must(must(symbolize.New(symbolize.Options{DebugFiles: []string{path + ".debug"}})).Trace(t.Context(), raw))
		if !slices.EqualFunc(got.Frames, reference.Frames, func(a, b pith.Frame) bool {
			return a.HasFunc && a.Func == b.Func && a.Offset == b.Offset && a.Name == b.Name && a.Line == b.Line
		}) {
			t.Errorf("got\n%v\nwant\n%v", got, reference)
		}
	})
}

func TestImageSaysWhatItRecordsAndHasNoTable(t *testing.T) {
	for m, want := range map[mode][]image.Feature{
		native:                                   nil,
		{frames: "per-function", features: "ip"}: {"per-function-frames", "tiny-frames", "record-ip"},
		{frames: "per-call", features: "all,values,bounds-checks"}: {
			"per-call-frames", "standard-frames", "record-func-idx", "record-ip", "record-trap-ip", "record-bounds-checks",
		},
	} {
		_, path := m.crash(t)
		img := must(image.Load(must(os.ReadFile(path)), image.OpenOptions{}))
		if !testenv.Guarded() {
			want = append([]image.Feature{image.FeatureExplicit}, want...)
		}
		if !slices.Equal(img.Program.Requires, want) || (len(img.Frames) > 0) != (m == native) {
			t.Errorf("%v requires %q, and has a frame table of %d bytes", m, img.Program.Requires, len(img.Frames))
		}
	}
}
