package simd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

const (
	// A function reads inputSize bytes from $p on, and writes up to outputSize at address 0.
	inputSize, outputSize = 512, 512
	// rounds is how many inputs each function is given.
	rounds = 16
	// signature is that of each function. $n is a shift count.
	signature = "(param $p i32) (param $n i32)"
)

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// module exports a function for each body, named by its index. $clobber is a call that cannot be
// inlined, after which no vector register holds anything.
func module(bodies ...string) []byte { return moduleWith("", bodies...) }

func moduleWith(fields string, bodies ...string) []byte {
	var text strings.Builder
	text.WriteString(`(module (import "env" "clobber" (func $clobber)) (memory (export "memory") 1 1)` + fields)
	for i, body := range bodies {
		fmt.Fprintf(&text, "\n(func (export \"%d\") %s %s)", i, signature, body)
	}
	return must(wat.Assemble(text.String() + ")"))
}

func instantiate(t *testing.T, binary []byte) *pith.Instance {
	t.Helper()
	testenv.NeedRuntime(t)
	compiled, err := pith.Compile(t.Context(), binary, &pith.CompileOptions{Verify: true, CallStackFeatures: []string{"func-idx,trap-ip"}})
	if err != nil {
		t.Fatal(err)
	}
	defer compiled.Close()
	// Without its debug information, an image knows only the places that are marked as able to trap.
	var saved bytes.Buffer
	must(compiled.WriteTo(&saved))
	img := must(pith.Load(saved.Bytes(), nil))
	t.Cleanup(func() { img.Close() })
	imports := new(pith.Imports)
	imports.Define("env", "clobber", pith.HostFunc(func(*pith.Caller, struct{}) (struct{}, error) { return struct{}{}, nil }))
	inst := must(img.Instantiate(t.Context(), imports))
	t.Cleanup(func() { inst.Close() })
	return inst
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// awkwardVector favours the ends of the ranges of one type of lane.
func awkwardVector(r *rand.Rand) [16]byte {
	var b []byte
	kind := r.IntN(7)
	for len(b) < 16 {
		float := pick(r, 0, 0.5, 1, 2.5, 1<<23+1, 1<<31-1, 1<<31, 1<<31+256, 1<<32-1, 1<<32, r.Float64()*1e10, math.Inf(1), math.NaN())
		float = math.Copysign(float, pick(r, 1.0, -1))
		switch kind {
		case 0, 1, 2, 3:
			sign := uint64(1) << (8<<kind - 1)
			lane := pick(r, 0, 1, sign-1, sign, sign+1, math.MaxUint64, r.Uint64N(20), r.Uint64())
			b = binary.LittleEndian.AppendUint64(b, lane)[:len(b)+1<<kind]
		case 4:
			b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(float)))
		case 5:
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(float))
		default:
			b = binary.LittleEndian.AppendUint64(b, r.Uint64())
		}
	}
	return [16]byte(b)
}

// lanes writes bytes as the immediates of an instruction.
func lanes(b [16]byte) string { return strings.Trim(fmt.Sprint(b), "[]") }

func constant(b [16]byte) string { return "(v128.const i8x16 " + lanes(b) + ")" }

func input(offset int) string { return fmt.Sprintf("(v128.load offset=%d (local.get $p))", offset) }

func output(typ string, offset int, value string) string {
	return fmt.Sprintf("(%s.store (i32.const %d) %s)", typ, offset, value)
}
