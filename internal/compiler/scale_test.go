package compiler

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

func decode(t testing.TB, binary []byte) *wasm.Module {
	t.Helper()
	m, err := wasm.Decode(binary)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Unlike time, what is allocated does not depend on the machine's load.
func TestMemoryGrowsLinearly(t *testing.T) {
	testenv.Slow(t)
	const maxPerByte = 4096
	allocated := func(t *testing.T, s shapes.Shape, opts Options) (bytes, input float64) {
		binary := shapes.Module(s)
		m := decode(t, binary)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := Compile(budget.New(t.Context(), 0), m, opts); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc), float64(len(binary))
	}
	builds := map[string]Options{
		"native": {Workers: 1},
		"locals": {Workers: 1, Record: &instrument.RecordOptions{FuncIdx: true, IP: true, TrapIP: true, Values: true, Locals: true}},
		"fuel":   {Workers: 1, Options: plan.Options{Fuel: true, CanonicalNaNs: true}},
		"arm64":  {Workers: 1, Arch: arch.ARM64},
	}
	for _, s := range shapes.All() {
		for name, opts := range builds {
			t.Run(s.Name+"/"+name, func(t *testing.T) {
				n := min(s.Size/25, 2000)
				small, _ := allocated(t, s.At(n), opts)
				large, input := allocated(t, s.At(4*n), opts)
				if large > 7*small {
					t.Errorf("at four times the size of %d, it takes %.1f times the memory", n, large/small)
				}
				if large > maxPerByte*input {
					t.Errorf("it allocates %.0f bytes for each of its %.0f", large/input, input)
				}
			})
		}
	}
}

// Each byte of a function of i32.clz counts for about 1,100.
func TestNoInstructionCostsManyTimesAPlainOne(t *testing.T) {
	testenv.Slow(t)
	const maxPerByte = 5000
	for _, s := range shapes.Instructions() {
		var needed, size [2]uint64
		for i := range needed {
			binary, memory := shapes.Module(s.At(s.Size/50<<i)), budget.New(t.Context(), 0)
			if _, err := Compile(memory, decode(t, binary), Options{}); err != nil {
				t.Fatalf("%s: %v", s, err)
			}
			needed[i], size[i] = memory.Needed(), uint64(len(binary))
		}
		if perByte := (needed[1] - needed[0]) / (size[1] - size[0]); perByte > maxPerByte {
			t.Errorf("%s needs %d bytes of memory for each of its own", s, perByte)
		}
	}
}

// BenchmarkShapes is for profiling what "make bench" finds not to be linear.
func BenchmarkShapes(b *testing.B) {
	for _, s := range shapes.All() {
		for _, n := range []int{s.Size / 10, s.Size} {
			b.Run(fmt.Sprint(s.Name, "/", n), func(b *testing.B) {
				m := decode(b, shapes.Module(s.At(n)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Compile(budget.New(b.Context(), math.MaxUint64), m, Options{Workers: 1}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
