package frontend

import (
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/test/corpus"
)

func TestCorpusIsValid(t *testing.T) {
	for _, w := range corpus.Workloads(t) {
		features, err := validate(w.Binary(t))
		if err != nil {
			t.Errorf("%s: %v", w.Name, err)
		} else if beyond := features &^ wasm.Features2; (beyond != 0) != (w.Needs != "") {
			t.Errorf("%s uses %v, but is said to need %q", w.Name, features, w.Needs)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	for _, w := range corpus.Workloads(b) {
		b.Run(w.Name, func(b *testing.B) {
			binary := w.Binary(b)
			b.SetBytes(int64(len(decode(b, binary).Code)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := validate(binary); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
