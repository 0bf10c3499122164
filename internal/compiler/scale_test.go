package compiler

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/pithwasm/pith/internal/compiler/record"
	"github.com/pithwasm/pith/internal/shapes"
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
	const maxPerByte = 4096
	allocated := func(t *testing.T, s shapes.Shape, opts Options) (bytes, input float64) {
		binary := shapes.Module(s)
		m := decode(t, binary)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := Compile(t.Context(), m, opts); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc), float64(len(binary))
	}
	for _, s := range shapes.All() {
		for frames, recording := range map[string]*record.Options{"native": nil, "locals": {FuncIdx: true, IP: true, TrapIP: true, Values: true, Locals: true}} {
			t.Run(s.Name+"/"+frames, func(t *testing.T) {
				n, opts := min(s.Size/25, 2000), Options{Workers: 1, Record: recording}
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

// BenchmarkShapes is for profiling what "make bench" finds not to be linear.
func BenchmarkShapes(b *testing.B) {
	for _, s := range shapes.All() {
		for _, n := range []int{s.Size / 10, s.Size} {
			b.Run(fmt.Sprint(s.Name, "/", n), func(b *testing.B) {
				m := decode(b, shapes.Module(s.At(n)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Compile(b.Context(), m, Options{Workers: 1}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
