package images

import (
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/test/corpus"
)

// BenchmarkDebugFile measures making a debug file from nothing but the compiler's output, and
// reports what the frame table would cost the same program's image.
func BenchmarkDebugFile(b *testing.B) {
	for _, w := range corpus.Workloads(b) {
		if w.Needs != "" {
			continue
		}
		b.Run(w.Name, func(b *testing.B) {
			var out *build.Output
			for b.Loop() {
				b.StopTimer()
				out = must(build.Compile(b.Context(), w.Binary(b), build.Config{}))
				b.StartTimer()
				must(out.DebugFile())
			}

			frames, sites := out.Layout().Frames, 0
			for _, f := range frames.All() {
				for _, s := range f.Spans {
					if s.Kind != frametable.Plain {
						sites++
					}
				}
			}
			size := func(layers frametable.Layers) float64 {
				return float64(len(must(frametable.EncodeCompact(frames, layers))))
			}
			b.ReportMetric(size(frametable.Funcs|frametable.Calls|frametable.Traps)/float64(sites), "B/site")
			b.ReportMetric(100*size(frametable.Funcs|frametable.Calls)/float64(len(out.Image.Bytes())), "%func-idx,ip")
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
