package images

import (
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/test/corpus"
)

// BenchmarkDebugFile measures making a debug file from nothing but the compiler's output.
func BenchmarkDebugFile(b *testing.B) {
	for _, w := range corpus.Workloads(b) {
		if w.Needs != "" {
			continue
		}
		b.Run(w.Name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				out := must(build.Compile(b.Context(), w.Binary(b), build.Config{}))
				b.StartTimer()
				must(out.DebugFile())
			}
		})
	}
}

func BenchmarkOpenPython(b *testing.B) {
	path := save(b, compile(b, corpus.Read(b, "python.wasm"), &pith.CompileOptions{NoDebugInfo: true}), nil)
	for name, opts := range map[string]*pith.OpenOptions{"checksum": nil, "no checksum": {SkipChecksum: true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := must(pith.Open(path, opts)).Close(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
