package debuginfo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/frametable/frametest"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// madeUpSource has unnamed functions, code with no position, and inlining up to three deep.
type madeUpSource struct{}

func (madeUpSource) FuncName(f wasm.FuncIndex) string {
	if f%5 == 4 {
		return ""
	}
	return fmt.Sprintf("secret::function<%d>(int)", f)
}

func (s madeUpSource) AppendPositions(dst []Position, at wasm.CodeOffset) []Position {
	f, n := wasm.FuncIndex(at/frametest.BodySize), uint32(at%frametest.BodySize)
	if n/40%9 == 8 {
		return append(dst, Position{Function: s.FuncName(f)})
	}
	for depth := n / 100 % 4; depth > 0; depth-- {
		dst = append(dst, Position{fmt.Sprint("secret::inlined", n/50>>(3-depth)), fmt.Sprintf("/secret/%d.h", depth), n >> (6 - depth), depth})
	}
	return append(dst, Position{s.FuncName(f), fmt.Sprintf("secret/%d.c", f%3), 1 + n/20*(uint32(f)+1), n / 10 % 3})
}

const codeStart = 500

func madeUpLayout(program frametest.Program) *Layout {
	return &Layout{
		Header: image.Header{Target: arch.LinuxAMD64, BuildID: image.BuildID{0xab, 0xcd}, Version: "1.2.3", WasmCodeStart: codeStart},
		Frames: program.Full(),
		Stubs:  []Stub{{"memory.copy", abi.LeafStub, 0, 1}, {"entry", abi.Adapter, 1, 5}},
	}
}

func debugFile(t testing.TB, program frametest.Program) []byte {
	t.Helper()
	b, err := madeUpLayout(program).DebugFile(&image.Program{Code: make([]byte, program.CodeSize())}, madeUpSource{})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func wantedFrames(p frametest.Place) []Frame {
	var frames []Frame
	for _, f := range p.Frames {
		var src madeUpSource
		frames = append(frames, Frame{f.Func, f.Func, "", codeStart + uint32(f.Offset), true, true, src.FuncName(f.Func), src.AppendPositions(nil, f.Offset), nil})
	}
	return frames
}

func TestDebugFileRoundTrip(t *testing.T) {
	program := frametest.Random(1, 60)
	layout := madeUpLayout(program)
	path := PathInDir(t.TempDir(), layout.BuildID)
	if want := filepath.FromSlash("/.build-id/ab/cd" + strings.Repeat("0", 36) + ".debug"); !strings.HasSuffix(path, want) {
		t.Errorf("path = %s, want it to end in %s", path, want)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, debugFile(t, program), 0o666)); err != nil {
		t.Fatal(err)
	}
	if id, err := ReadBuildID(path); id != layout.BuildID {
		t.Errorf("build ID = %v, %v", id, err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(&file.Layout, layout) {
		t.Error("the layout reads back differently")
	}
	for p := range program.Places {
		if got, want := file.Resolve(p.To-1, frametable.Plain), wantedFrames(p); !reflect.DeepEqual(got, want) {
			t.Fatalf("at %d:\ngot  %v\nwant %v", p.To-1, got, want)
		}
	}
}

// hashedSource names functions as version 0.1 stored them.
type hashedSource struct{}

func (hashedSource) FuncName(wasm.FuncIndex) string { return "geo[5f3c9a1e7b2d4068]::area" }

func (s hashedSource) AppendPositions(dst []Position, _ wasm.CodeOffset) []Position {
	return append(dst, Position{Function: s.FuncName(0)})
}

func TestStoredNamesLoseTheirHashes(t *testing.T) {
	program := frametest.Random(1, 3)
	b, _ := EncodeSources(program.Full(), hashedSource{}, SourceLayers{Names: true, Lines: frametable.Calls | frametable.Traps})
	table, _ := readSourceTable(b)
	if name, at := table.FuncName(2), table.AppendPositions(nil, 3*frametest.BodySize); name != "geo::area" || at[0].Function != name {
		t.Errorf("got %q and %v", name, at)
	}
}

func TestDebugFileRefusals(t *testing.T) {
	good := debugFile(t, frametest.Random(1, 3))
	damaged := bytes.Clone(good)
	damaged[container.PreambleSize+30]++
	img, err := image.New(image.Header{}, &image.Program{})
	if err != nil {
		t.Fatal(err)
	}
	for want, input := range map[string][]byte{
		"not a Pith debug file: it is an image":    img.Bytes(),
		"not a Pith debug file: it is empty":       nil,
		"the debug file is damaged: it is cut off": good[:len(good)-1],
		"its checksum does not match":              damaged,
	} {
		if _, err := Load(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want it to say %q", err, want)
		}
	}
}

func imageWith(t *testing.T, program frametest.Program, frames frametable.Layers, sources SourceLayers) (*image.Image, []Renaming) {
	t.Helper()
	layout := madeUpLayout(program)
	c := image.Contents{Header: layout.Header, Program: &image.Program{}}
	var renamings []Renaming
	c.Sources, renamings = EncodeSources(layout.Frames, madeUpSource{}, sources)
	var err error
	if c.Frames, err = frametable.EncodeCompact(layout.Frames, frames); err != nil {
		t.Fatal(err)
	}
	img, err := c.Build()
	if err != nil {
		t.Fatal(err)
	}
	return img, renamings
}

// rewrite applies the two functions to every name and every path of frames.
func rewrite(frames []Frame, name, path func(string) string) []Frame {
	for i := range frames {
		frames[i].Name = name(frames[i].Name)
		for j := range frames[i].Source {
			p := &frames[i].Source[j]
			p.Function, p.File = name(p.Function), path(p.File)
		}
	}
	return frames
}

func TestImageLayers(t *testing.T) {
	const all = frametable.Funcs | frametable.Calls | frametable.Traps
	program := frametest.Random(2, 30)
	for _, layers := range []SourceLayers{
		{}, {Names: true}, {Lines: all}, {Names: true, Lines: all}, {Names: true, Lines: all, Obfuscate: true},
	} {
		img, renamings := imageWith(t, program, all, layers)
		if leaks := bytes.Contains(img.Bytes(), []byte("secret")); leaks != (layers != SourceLayers{} && !layers.Obfuscate) {
			t.Errorf("%+v: the image holds originals: %v", layers, leaks)
		}
		tokens := map[string]string{}
		for _, r := range renamings {
			tokens[r.Original] = r.Token
		}
		path := func(s string) string { return s }
		if layers.Obfuscate {
			path = func(s string) string { return tokens[s] }
		}
		name := path
		if !layers.Names {
			name = func(string) string { return "" }
		}

		resolver := ForImage(img)
		for p := range program.Places {
			want := rewrite(wantedFrames(p), name, path)
			for i := 0; layers.Lines == 0 && i < len(want); i++ {
				want[i].Source = nil
			}
			if got := resolver.Resolve(p.PC, p.Kind); p.Kind != frametable.Plain && !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v at %d:\ngot  %v\nwant %v", layers, p.PC, got, want)
			}
		}
	}
}

func TestAnImageWithoutLayersKnowsNothing(t *testing.T) {
	program := frametest.Random(2, 3)
	img, _ := imageWith(t, program, 0, SourceLayers{})
	if got := ForImage(img).Resolve(program[1].Start, frametable.Call); len(got) > 0 {
		t.Errorf("frames = %v", got)
	}
}

func TestTokensAreDistinctAndShort(t *testing.T) {
	seen := map[string]bool{}
	for n := 1; n <= 100_000; n++ {
		if tok := token(n); seen[tok] || tok == "" || len(tok) > 3 {
			t.Fatalf("token %d is %q", n, tok)
		}
		seen[token(n)] = true
	}
}
