package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

func TestTheCorpusGivesItsOutput(t *testing.T) {
	testenv.NeedRuntime(t)
	dir := testenv.Corpus(t)
	type workload struct {
		Name, Wasm string
		Sum        string `json:"stdout_sha256"`
	}
	var workloads []workload
	data, err := os.ReadFile(filepath.Join(dir, "workloads.json"))
	if err := errors.Join(err, json.Unmarshal(data, &workloads)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"darttree", "dartjson", "dartparse"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.Name == name })]
			var out strings.Builder
			err := run(t.Context(), filepath.Join(dir, w.Wasm), &out)
			if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(out.String()))); err != nil || sum != w.Sum {
				t.Errorf("got %q and error %v, want output with SHA-256 %s", out.String(), err, w.Sum)
			}
		})
	}
}

// Dart catches what main throws, prints it with the stack that it took, and throws it anew.
func TestAnExceptionHasDartLines(t *testing.T) {
	testenv.NeedRuntime(t)
	module := filepath.Join(t.TempDir(), "throw.wasm")
	compile := exec.CommandContext(t.Context(), testenv.Tool(t, "dart"),
		"--suppress-analytics", "compile", "wasm", "-O2", "--no-strip-wasm", "testdata/throw.dart", "-o", module)
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var out strings.Builder
	err := run(t.Context(), module, &out)
	rest := out.String()
	for _, want := range []string{
		"2.25 left\n1.75 left\n1.0 left\n0.0 left\nBad state: short by 5\n", "withdraw", "throw.dart:4:5", "throw.dart:12:15",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing from its place in:\n%s", want, out.String())
		}
	}
	exception, ok := errors.AsType[*pith.Exception](err)
	if !ok {
		t.Fatalf("got %v, want an exception", err)
	}
	if f := exception.Trace().Frames[0]; !strings.HasSuffix(f.File, "internal_patch.dart") || f.Line == 0 {
		t.Errorf("it was thrown at %+v, want a line of Dart's _invokeMain", f)
	}
}

func TestTheModuleOfStringsIsItsText(t *testing.T) {
	text, err := os.ReadFile("strings.wat")
	if err != nil {
		t.Fatal(err)
	}
	if binary, err := wat.Assemble(string(text)); err != nil || !bytes.Equal(binary, stringsModule) {
		t.Errorf("strings.wasm is out of date (%v): go -C ../../test run ./cmd/wat2wasm <strings.wat >strings.wasm", err)
	}
}
