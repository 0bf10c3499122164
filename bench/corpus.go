package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/wasm"
)

// workload is an entry of workloads.json: a program, and how to run it.
type workload struct {
	Name string `json:"name"`
	// Producer starts with the source language and a colon.
	Producer string            `json:"producer"`
	Wasm     string            `json:"wasm"`
	Args     []string          `json:"args"`
	Env      map[string]string `json:"env"`
	Stdin    string            `json:"stdin"`
	// Dir is preopened as "/".
	Dir string `json:"dir"`
	// Needs says what the program uses beyond WebAssembly 2.0.
	Needs string `json:"needs"`
	// Extra keeps a program out of the corpus's means, unless it is asked for by name.
	Extra        bool   `json:"extra"`
	StdoutSHA256 string `json:"stdout_sha256"`
	// Train is another input, on which a profile is recorded.
	Train struct {
		Args  []string `json:"args"`
		Stdin string   `json:"stdin"`
	} `json:"train"`
}

func (w workload) String() string { return w.Name }

func (w workload) builtByGo() bool { return strings.HasPrefix(w.Producer, "Go:") }

func (w workload) commandLine() []string { return append([]string{w.Name}, w.Args...) }

// loadCorpus returns the workloads that list names, or by default those without needs.
func loadCorpus(list string, log io.Writer) ([]workload, error) {
	all, err := readCorpus(log)
	if err != nil {
		return nil, err
	}
	if list == "" {
		return slices.DeleteFunc(all, func(w workload) bool { return w.Needs != "" }), nil
	}
	for i := range all {
		all[i].Extra = false
	}
	return choose("program", all, list)
}

func corpusDir() (string, error) {
	if dir := os.Getenv("PITH_CORPUS_DIR"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "pith", "corpus"), err
}

// readCorpus returns every workload. It builds the corpus first if it is missing.
func readCorpus(log io.Writer) ([]workload, error) {
	dir, err := corpusDir()
	if err != nil {
		return nil, err
	}
	// The recipe copies this file last.
	index := filepath.Join(dir, "workloads.json")
	if _, err := os.Stat(index); os.IsNotExist(err) {
		build := exec.Command("corpus/build", dir)
		build.Stdout, build.Stderr = log, log
		if err := build.Run(); err != nil {
			return nil, fmt.Errorf("building the corpus in %s: %w", dir, err)
		}
	}
	data, err := os.ReadFile(index)
	if err != nil {
		return nil, err
	}
	var all []workload
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, fmt.Errorf("%s: %w", index, err)
	}
	for i := range all {
		for _, path := range []*string{&all[i].Wasm, &all[i].Stdin, &all[i].Dir, &all[i].Train.Stdin} {
			if *path != "" {
				*path = filepath.Join(dir, *path)
			}
		}
	}
	return all, nil
}

// program is a workload whose Wasm is a copy of the module without custom sections.
type program struct {
	workload
	// codeBytes is the size of the code section, and dataBytes that of the data segments.
	codeBytes, dataBytes int
	// original is the module with its custom sections.
	original string
}

func (p *program) unstripped() *program {
	whole := *p
	whole.Wasm = p.original
	return &whole
}

// newProgram strips binary, which is w's module, into dir.
func newProgram(w workload, binary []byte, dir string) (*program, error) {
	stripped, err := wasm.StripCustom(binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.Name, err)
	}
	m, err := wasm.Decode(stripped)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.Name, err)
	}
	p := &program{workload: w, codeBytes: len(m.Code), original: w.Wasm}
	for _, segment := range m.Datas {
		p.dataBytes += len(segment.Bytes)
	}
	p.Wasm = filepath.Join(dir, w.Name+".wasm")
	return p, os.WriteFile(p.Wasm, stripped, 0o666)
}

// smallModule measures the cost of calls and instances. hostCalls(n) calls the host n times.
const smallModule = `(module
	(import "env" "next" (func $next (param i32) (result i32)))
	(memory (export "memory") 1)
	(func (export "next") (param i32) (result i32)
		(i32.add (local.get 0) (i32.const 1)))
	(func (export "hostCalls") (param $n i32) (result i32) (local $i i32)
		(loop $again
			(local.set $i (call $next (local.get $i)))
			(br_if $again (i32.lt_u (local.get $i) (local.get $n))))
		(local.get $i)))`

func programFromText(name, text, dir string) (*program, error) {
	binary, err := wasmtime.Wat2Wasm(text)
	if err != nil {
		return nil, err
	}
	return newProgram(workload{Name: name}, binary, dir)
}
