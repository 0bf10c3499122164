package traps

import (
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// ship builds an image and opens it as its user would, with the debug file put away in symbols.
func ship(t *testing.T, module []byte, symbols string, features ...string) *pith.Image {
	compiled := must(pith.Compile(t.Context(), module, &pith.CompileOptions{
		CallStackFeatures: features,
		Warn:              func(err error) { t.Errorf("warning: %v", err) },
	}))
	defer compiled.Close()
	path := filepath.Join(t.TempDir(), "traps.pith")
	if err := compiled.Save(path, &pith.SaveOptions{DebugInfoDir: symbols, NoDebugInfo: symbols == ""}); err != nil {
		t.Fatal(err)
	}
	img := must(pith.Open(path, nil))
	t.Cleanup(func() { img.Close() })
	return img
}
