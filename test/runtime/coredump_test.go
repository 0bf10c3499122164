//go:build cgo

package runtime

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// dumpCore returns the core dump for a trap, which Wasmtime has found to be a valid module.
func dumpCore(t *testing.T, store *pith.Store, err error) []byte {
	t.Helper()
	trap, _ := errors.AsType[*pith.Trap](err)
	var core bytes.Buffer
	if err := store.WriteCoreDump(&core, "app", trap); err != nil {
		t.Fatal(err)
	}
	if err := wasmtime.ModuleValidate(wasmtime.NewEngine(), core.Bytes()); err != nil {
		t.Fatal(err)
	}
	return core.Bytes()
}

func wantSection(t *testing.T, core []byte, name, want string) {
	t.Helper()
	if got, _ := must(wasm.Decode(core)).Custom(name); string(got.Contents) != want {
		t.Errorf("the section %s is\n% x\nwant\n% x", name, got.Contents, want)
	}
}

func TestACoreDumpHasMemoriesAndGlobals(t *testing.T) {
	store := newStore(t, pith.Limits{})
	libImage := compile(t, `(module (memory (export "memory") 1 9) (global (export "g") (mut i32) (i32.const 1))
		(func (export "crash") unreachable))`)
	var imports pith.Imports
	imports.DefineInstance("lib", must(libImage.Instantiate(t.Context(), nil, pith.WithStore(store))))
	appImage := compile(t, `(module
		(import "lib" "memory" (memory $shared 1)) (import "lib" "g" (global $g (mut i32))) (import "lib" "crash" (func $crash))
		(memory $wide i64 2) (memory $empty 0)
		(global i64 (i64.const -0x123456789a)) (global f32 (f32.const 1.5)) (global (mut f64) (f64.const -2))
		(global v128 (v128.const i32x4 1 2 3 4)) (global funcref (ref.func $run))
		(func $run (export "run")
			(global.set $g (i32.const -65))
			(drop (memory.grow $shared (i32.const 2)))
			(i32.store $shared (i32.const 4094) (i32.const 0x64636261))
			(i32.store8 $shared (i32.const 0x2ffff) (i32.const 0x7a))
			(i32.store8 $wide (i64.const 0x10040) (i32.const 0x77))
			(call $crash)))`)
	core := dumpCore(t, store, invoke(t.Context(), must(appImage.Instantiate(t.Context(), &imports, pith.WithStore(store))), "run"))

	want := must(wat.Assemble(`(module (memory 3 9) (memory i64 2) (memory 0)
		(global i32 (i32.const -65)) (global i64 (i64.const -0x123456789a)) (global f32 (f32.const 1.5)) (global f64 (f64.const -2))
		(global v128 (v128.const i32x4 1 2 3 4)) (global externref (ref.null extern))
		(data (i32.const 4094) "abcd") (data (i32.const 0x2ffff) "z") (data (memory 1) (i64.const 0x10040) "w"))`))
	if got := must(wasm.StripCustom(core)); !bytes.Equal(got, want) {
		t.Errorf("without its custom sections it is\n% x\nwant\n% x", got, want)
	}
	wantSection(t, core, "core", "\x00\x03app")
	wantSection(t, core, "coremodules", "\x02\x00\x28"+libImage.BuildID()+"\x00\x28"+appImage.BuildID())
	wantSection(t, core, "coreinstances", "\x02"+"\x00\x00\x01\x00\x01\x00"+"\x00\x01\x03\x00\x01\x02\x06\x00\x01\x02\x03\x04\x05")
	wantSection(t, core, "corestack", "\x00\x04main\x02"+"\x00\x00\x00\x01\x00\x00"+"\x00\x01\x01\x2c\x00\x00")

	store.Close()
	if err := store.WriteCoreDump(new(bytes.Buffer), "app", new(pith.Trap)); !errors.Is(err, pith.ErrClosed) {
		t.Errorf("a closed store gives %v", err)
	}
}

func TestACoreDumpHasWasmtimesFramesAndWhatWasRecorded(t *testing.T) {
	testenv.NeedRuntime(t)
	const text = `(module
		(func $inner (param i64 f32 f64 v128 externref) (local $n i32) (local.set $n (i32.const 64)) unreachable)
		(func (export "run") (param i32) (local f32 f64)
			(call $inner (i64.const -2) (f32.const 1) (f64.const 2) (v128.const i64x2 1 2) (ref.null extern))))`
	frames := wasmtimeFrames(t, text, 7)
	const (
		innerArgs = "\x7e\x7e" + "\x7d\x00\x00\x80\x3f" + "\x7c\x00\x00\x00\x00\x00\x00\x00\x40" + "\x01\x01"
		none      = "\x00"
	)
	for _, c := range []struct {
		features     string
		debugFile    bool
		inner, outer string // the locals, or nothing if there is no such frame
	}{
		{"", true, none, none},
		{"", false, "", ""},
		{"func-idx", false, none, none},
		{"values", true, "\x05" + innerArgs, "\x01\x7f\x07"},
		{"func-idx,trap-ip,locals", false, "\x06" + innerArgs + "\x7f\xc0\x00", "\x03\x7f\x07\x7d" + strings.Repeat("\x00", 4) + "\x7c" + strings.Repeat("\x00", 8)},
	} {
		compiled := must(pith.Compile(t.Context(), must(wat.Assemble(text)), &pith.CompileOptions{CallStackFeatures: strings.Fields(c.features)}))
		defer compiled.Close()
		path := filepath.Join(t.TempDir(), "app.pith")
		if err := compiled.Save(path, nil); err != nil {
			t.Fatal(err)
		}
		opened := must(pith.Open(path, nil))
		defer opened.Close()
		images := []*pith.Image{opened}
		if c.debugFile {
			if err := opened.LoadDebugFile(path + ".debug"); err != nil {
				t.Fatal(err)
			}
			images = append(images, compiled)
		}
		want := "\x00\x04main\x00"
		if c.inner != "" {
			want = "\x00\x04main\x02"
			for i, locals := range []string{c.inner, c.outer} {
				offset := frames[i].FuncOffset()
				if !c.debugFile {
					offset = 0
				}
				want += string([]byte{0, 0, byte(frames[i].FuncIndex()), byte(offset)}) + locals + "\x00"
			}
		}
		for _, img := range images {
			store := newStore(t, pith.Limits{})
			err := invoke(t.Context(), must(img.Instantiate(t.Context(), nil, pith.WithStore(store))), "run", pith.I32(7))
			core := dumpCore(t, store, err)
			wantSection(t, core, "corestack", want)
			wantSection(t, core, "pith.trace", err.Error()+"\n")
		}
	}
}
