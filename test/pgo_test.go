package test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestCorpusWithAProfile(t *testing.T) {
	testenv.NeedRuntime(t)
	testenv.Slow(t)
	for _, w := range runnable(t) {
		t.Run(w.Name, func(t *testing.T) {
			counting := mustCompile(t, w, pith.CompileOptions{RecordPGO: true, NoDebugInfo: true})
			runWorkload(t, counting, w)
			var profile bytes.Buffer
			if err := counting.WritePGO(&profile); err != nil {
				t.Fatal(err)
			}
			if _, err := counting.WriteTo(&profile); err == nil {
				t.Fatal("an image that counts was saved")
			}
			path := filepath.Join(t.TempDir(), "app.pgo")
			if err := os.WriteFile(path, profile.Bytes(), 0o666); err != nil {
				t.Fatal(err)
			}
			guided := mustCompile(t, w, pith.CompileOptions{PGO: []string{path}, NoDebugInfo: true, Verify: true})
			if sizeOf(t, guided) >= sizeOf(t, mustCompile(t, w, pith.CompileOptions{NoDebugInfo: true})) {
				t.Error("it is no smaller")
			}
			runWorkload(t, reopen(t, guided), w)
		})
	}
}
