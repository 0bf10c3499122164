// Package corpus gives tests the real programs that `make corpus` builds.
package corpus

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// Workload is a program with a task for it. Its paths are relative to the corpus's folder.
type Workload struct {
	Name  string
	Wasm  string
	Needs string // what it uses beyond WebAssembly 2.0

	Args         []string // without the program's name
	Env          map[string]string
	Stdin        string
	Dir          string // to be mounted at /
	StdoutSHA256 string `json:"stdout_sha256"`
}

// Workloads lists the corpus, or skips the test if it has not been built.
func Workloads(t testing.TB) []Workload {
	t.Helper()
	var workloads []Workload
	if err := json.Unmarshal(Read(t, "workloads.json"), &workloads); err != nil {
		t.Fatal(err)
	}
	return workloads
}

// Binary returns the program's module.
func (w Workload) Binary(t testing.TB) []byte {
	t.Helper()
	return Read(t, w.Wasm)
}

// Read returns a file of the corpus.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	contents, err := os.ReadFile(filepath.Join(testenv.Corpus(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return contents
}
