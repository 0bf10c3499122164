package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) != "" {
		main()
		return
	}
	m.Run()
}

func TestTable(t *testing.T) {
	table := &table{title: "Time", columns: []string{"a", "b", "c"}, baseline: 1}
	table.add("one", []float64{0.5, 2, 1})
	table.add("two", []float64{200, 50, math.NaN()})
	want := `### Time

|                |             a |    b |            c |
|----------------|--------------:|-----:|-------------:|
| one            | 0.500 (0.25×) | 2.00 | 1.00 (0.50×) |
| two            |   200 (4.00×) | 50.0 |       failed |
| Geometric mean |  10.0 (1.00×) | 10.0 |       failed |
`
	if got := table.withMean().markdown(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// useCorpus makes a corpus of one program, and an extra one like it, that prints "hi", and is expected to print output.
func useCorpus(t *testing.T, output string) {
	t.Helper()
	binary, err := wasmtime.Wat2Wasm(`(module
		(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		(memory (export "memory") 1)
		(data (i32.const 0) "\08\00\00\00\02\00\00\00hi")
		(func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))))`)
	if err != nil {
		t.Fatal(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(output)))
	index, err := json.Marshal([]workload{
		{Name: "hi", Wasm: "hi.wasm", StdoutSHA256: sum},
		{Name: "gopher", Producer: "Go: a test", Extra: true, Wasm: "hi.wasm", StdoutSHA256: sum},
	})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	text, err := os.ReadFile("../cmd/pith/testdata/modules/parts.wat")
	if err != nil {
		t.Fatal(err)
	}
	component, err := wasmtime.Wat2Wasm(strings.NewReplacer(`"hello\n"`, `"hi"`, "(i32.const 6)", "(i32.const 2)").Replace(string(text)))
	if err := errors.Join(err, os.Mkdir(filepath.Join(dir, "components"), 0o777)); err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{"hi.wasm": binary, "workloads.json": index, "components/hi.wasm": component, "components/hello.wasm": component}
	for _, name := range shippedPrograms {
		files[name+".wasm"] = binary
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PITH_CORPUS_DIR", dir)
	// Building the pith command must not start from an empty cache.
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func TestEveryMeasurementOnEveryEngine(t *testing.T) {
	testenv.Slow(t)
	defer func(full []gcProgram) { gcPrograms = full }(gcPrograms)
	gcPrograms = []gcProgram{{"trees", 10, "135854", 1}, {"graph", 10, "50168418", 1}} // as OCaml prints
	defer func(full []shapes.Shape) { scaleShapes = full }(scaleShapes)
	scaleShapes = []shapes.Shape{scaleShapes[0].At(100)}
	defer func(atomics, spawns int) { atomicRounds, spawnRounds = atomics, spawns }(atomicRounds, spawnRounds)
	atomicRounds, spawnRounds = 1000, 10
	defer func(full int32) { requestBatch = full }(requestBatch)
	requestBatch = 20
	useCorpus(t, "hi")
	var out strings.Builder
	if err := run([]string{"-runs", "1", "-control=false"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if tables := strings.Count(out.String(), "### "); tables != 52 || strings.Contains(out.String(), "failed") {
		t.Errorf("want 52 complete tables, got:\n%s", &out)
	}
}

func TestMachineCodeIsAPartOfEachEnginesFile(t *testing.T) {
	useCorpus(t, "hi")
	workloads, err := loadCorpus("hi", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	s, err := newSession(engineKinds, workloads, 1, false, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	for _, c := range s.runners() {
		file, code, err := s.compiledSize(c.engineKind, s.programs[0])
		if err != nil || code < float64(s.programs[0].codeBytes) || code >= file {
			t.Errorf("%s: %v bytes of code in a file of %v, with error %v", c.name, code, file, err)
		}
	}
}

func TestContendersCanRunTogether(t *testing.T) {
	useCorpus(t, "hi")
	var out strings.Builder
	if err := run([]string{"-runs", "2", "-engines", "pith", "-measure", "goals", "-together"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); !strings.Contains(text, "mean of 2 rounds") || strings.Count(text, "### ") != 2 || strings.Contains(text, "failed") {
		t.Errorf("want two complete tables of means, got:\n%s", text)
	}
}

func TestAProfileIsRecordedAndUsed(t *testing.T) {
	useCorpus(t, "hi")
	var out strings.Builder
	if err := run([]string{"-runs", "1", "-engines", "pith", "-measure", "pgo"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); strings.Count(text, "### With a profile") != 3 || strings.Contains(text, "failed") {
		t.Errorf("want three complete tables, got:\n%s", text)
	}
}

func TestAnExtraProgramCountsOnlyAmongGos(t *testing.T) {
	useCorpus(t, "hi")
	var out strings.Builder
	if err := run([]string{"-runs", "1", "-engines", "pith", "-measure", "run"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	all, byGo, _ := strings.Cut(out.String(), "built by Go")
	if strings.Contains(all, "| gopher") || !strings.Contains(byGo, "| gopher") || strings.Contains(byGo, "| hi") {
		t.Errorf("got:\n%s", &out)
	}
}

func TestWrongOutputIsAFailure(t *testing.T) {
	useCorpus(t, "ho")
	var out strings.Builder
	err := run([]string{"-runs", "1", "-engines", "pith", "-measure", "run"}, &out, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "run of hi on pith: wrong output") {
		t.Errorf("got error %v", err)
	}
	if !strings.Contains(out.String(), "failed") {
		t.Errorf("the table hides the failure:\n%s", &out)
	}
}

func TestUnknownNameListsTheChoices(t *testing.T) {
	err := run([]string{"-engines", "pith,v8"}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), `no engine "v8": choose from pith,`) {
		t.Errorf("got error %v", err)
	}
}
