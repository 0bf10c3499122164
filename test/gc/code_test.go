package gc

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// built is a module, with the machine code of its last function.
type built struct {
	module *wasm.Module
	code   []byte
	frames frametable.Function
}

func build(t *testing.T, text string) built {
	t.Helper()
	module, path := assemble(t, text), filepath.Join(t.TempDir(), "app.pith")
	if err := compile(t, module, pith.CompileOptions{}).Save(path, nil); err != nil {
		t.Fatal(err)
	}
	img := must(image.Open(path, image.OpenOptions{}))
	defer img.Close()
	b := built{module: must(wasm.Decode(module))}
	for start, f := range must(debuginfo.Open(path + ".debug")).Frames.All() {
		if int(f.Index) == len(b.module.Funcs)-1 {
			b.code, b.frames = bytes.Clone(img.Program.Code[start:start+f.Size]), *f
			break
		}
	}
	return b
}

func (b built) opcodeAt(offset wasm.CodeOffset) wasm.Opcode {
	var r wasm.Reader
	r.ResetExpr(wasm.ConstExpr(b.module.Code[offset:]))
	return must(r.Next()).Op
}

// A function that has a handler saves more registers, so both sides have one, round their last call.
func TestEnteringATryCostsNoInstruction(t *testing.T) {
	const text = `(module (import "env" "collect" (func $work)) (tag $a) (tag $b)
		(func (export "f") (block $out
			(call $work) (%s (call $work) (%s (call $work)) (call $work)) (call $work)
			(try_table (catch_all $out) (call $work)))))`
	// calls returns the spans from the first call to the sixth.
	calls := func(b built) (kinds []frametable.SpanKind, size uint32) {
		var sites []int
		for i, s := range b.frames.Spans {
			if s.Kind == frametable.Call && b.opcodeAt(s.Origin.Offset) == wasm.OpCall {
				sites = append(sites, i)
			}
		}
		first, last := sites[0], sites[5]
		for _, s := range b.frames.Spans[first : last+1] {
			kinds = append(kinds, s.Kind)
		}
		return kinds, b.frames.SpanEnd(last) - b.frames.Spans[first].Start
	}
	want, wantSize := calls(build(t, fmt.Sprintf(text, "block", "block")))
	got, size := calls(build(t, fmt.Sprintf(text, "try_table (catch $a $out)", "try_table (catch $b $out)")))
	if !slices.Equal(got, want) || size != wantSize || size != 6*directCall {
		t.Errorf("six calls take %d bytes in %v with tries, and %d in %v without", size, got, wantSize, want)
	}
}

func TestAdjacentAllocationsShareACheckAndKeepTheirSites(t *testing.T) {
	const text = `(module (import "env" "collect" (func $work))
		(type $pair (struct (field i32) (field (ref null $pair))))
		(func $cons (param i32 (ref null $pair)) (result (ref $pair)) (struct.new $pair (local.get 0) (local.get 1)))
		(func (export "f") (param i32) (result (ref $pair)) (local (ref null $pair))
			(struct.new $pair (local.get 0) (ref.null none)) %s
			(local.set 1) (call $cons (local.get 0) (local.get 1)) %[1]s
			(local.set 1) (struct.new $pair (local.get 0) (local.get 1))))`
	for between, wantChecks := range map[string]int{"": 1, "(call $work)": 3} {
		b := build(t, fmt.Sprintf(text, between))
		if checks := checksForRoom(b.code); checks != wantChecks {
			t.Errorf("with %q between three allocations, there are %d checks, want %d", between, checks, wantChecks)
		}
		sites, inlined := map[wasm.CodeOffset]bool{}, 0
		for _, s := range b.frames.Spans {
			if s.Kind == frametable.Call && b.opcodeAt(s.Origin.Offset) == wasm.OpStructNew {
				if sites[s.Origin.Offset] = true; s.Origin.Inline != 0 {
					inlined++
				}
			}
		}
		if len(sites) != 3 || inlined != 1 {
			t.Errorf("with %q between them, there are %d sites, %d of them inlined; want 3 and 1", between, len(sites), inlined)
		}
	}
}
