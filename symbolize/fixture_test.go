package symbolize_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize"
)

// The build IDs of the made-up builds that these tests use. Their logs say ID1 and ID2.
var (
	id1 = strings.Repeat("1a", 20)
	id2 = strings.Repeat("2b", 20)
	ids = strings.NewReplacer("ID1", id1, "ID2", id2)
)

// A crash in a made-up build, as an image with no trace information prints it, and symbolized.
var (
	rawLog = ids.Replace(`wasm trap: out of bounds memory access
  [pith-image:ID1 version=0.1.0]
  #0 [pith:ID1@0x104]
  #1 env.each [pith:host func=0]
  #2 [pith:ID1+0x118]
`)
	symbolizedLog = ids.Replace(`wasm trap: out of bounds memory access
  [pith-image:ID1 version=0.1.0]
  #0 peek at a.c:6:10 (inlined) [pith:ID1@0x104/0.0 func=1 wasm=0x100a]
  #0 leaf at a.c:10:21 (inlined) [pith:ID1@0x104/0.1 func=1 wasm=0x100a]
  #0 middle at a.c:14:10 [pith:ID1@0x104/1 func=2 wasm=0x1014]
  #1 env.each [pith:host func=0]
  #2 main at a.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]
`)
)

// madeUpSource is the source of a made-up build, which lies in one file.
type madeUpSource struct{ file string }

func (madeUpSource) FuncName(f wasm.FuncIndex) string {
	return []string{"env.each", "leaf", "middle", "main"}[f]
}

func (s madeUpSource) AppendPositions(dst []debuginfo.Position, at wasm.CodeOffset) []debuginfo.Position {
	add := func(function string, line, column uint32) {
		dst = append(dst, debuginfo.Position{Function: function, File: s.file, Line: line, Column: column})
	}
	switch {
	case at == 10:
		add("peek", 6, 10)
		add("leaf", 10, 21)
	case at <= 20:
		add("middle", 14, 10)
	case at <= 30:
		add("main", 27, 18)
	default:
		add("main", 28, 1)
	}
	return dst
}

// debugFile returns the debug file of a made-up build, in which Pith inlined leaf into middle.
func debugFile(t testing.TB, id, sourceFile string) []byte {
	span := func(start uint32, kind frametable.SpanKind, offset wasm.CodeOffset, inline frametable.InlineID) frametable.Span {
		return frametable.Span{Start: start, Kind: kind, Origin: frametable.Origin{Offset: offset, Inline: inline}}
	}
	middle := frametable.Function{
		Index: 2, Body: 15, Size: 16, Inlines: []frametable.Inline{{Site: 20, Callee: 1}},
		Spans: []frametable.Span{span(0, frametable.Plain, 15, 0), span(4, frametable.Trap, 10, 1), span(8, frametable.Plain, 20, 0)},
	}
	main := frametable.Function{
		Index: 3, Body: 25, Size: 16,
		Spans: []frametable.Span{span(0, frametable.Plain, 25, 0), span(4, frametable.Call, 30, 0), span(8, frametable.Plain, 35, 0)},
	}
	layout := debuginfo.Layout{
		Header: image.Header{Target: arch.LinuxAMD64, BuildID: must(image.ParseBuildID(id))(t), Version: "0.1.0", WasmCodeStart: 0x1000, WasmCodeSize: 40},
		Frames: must(frametable.NewFull([]frametable.Placed{{Start: 0, Frames: frametable.Pack(&middle)}, {Start: 16, Frames: frametable.Pack(&main)}}))(t),
	}
	return must(layout.DebugFile(&image.Program{Code: make([]byte, 32), ConstantsStart: 32}, madeUpSource{sourceFile}))(t)
}

// withBuild1 returns options that know the first made-up build.
func withBuild1(t testing.TB) symbolize.Options {
	return symbolize.Options{DebugFiles: []string{testenv.WriteFile(t, t.TempDir(), "app.debug", debugFile(t, id1, "a.c"))}}
}

func rewrite(t *testing.T, opts symbolize.Options, log string) (string, error) {
	var out bytes.Buffer
	err := must(symbolize.New(opts))(t).Log(t.Context(), &out, strings.NewReader(log))
	return out.String(), err
}

// checkLog requires that log is rewritten as want, with an error that has wantErr in it, if that is set.
func checkLog(t *testing.T, opts symbolize.Options, log, want, wantErr string) {
	t.Helper()
	got, err := rewrite(t, opts, log)
	if got != want {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
	if (err != nil) != (wantErr != "") || err != nil && !strings.Contains(err.Error(), wantErr) {
		t.Errorf("got the error %v, want %q", err, wantErr)
	}
}

func traces(t *testing.T, opts symbolize.Options, log string) (all []symbolize.Trace, err error) {
	err = must(symbolize.New(opts))(t).Traces(t.Context(), strings.NewReader(log), func(t symbolize.Trace) error {
		all = append(all, t)
		return nil
	})
	return all, err
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
