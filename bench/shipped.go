package main

import (
	"os"
	"path/filepath"
	"slices"
)

// shippedPrograms are those that corpus/shipped adds to the corpus.
var shippedPrograms = []string{"sqlite-opt", "sqlite-async", "pdfium"}

// measureShipped is measureSize for modules that have been through Binaryen, whatever -programs says.
func (s *session) measureShipped() []*table {
	programs, err := s.loadShipped()
	if err != nil {
		s.failures = append(s.failures, err)
		return nil
	}
	contenders := slices.DeleteFunc(s.runners(), func(c contender) bool { return c.control })
	t := s.newTable("Size after Binaryen: (compiled file − data segments) / wasm code", contenders)
	for _, p := range programs {
		t.add(p.Name, s.sizes(p, contenders).lessData)
	}
	return []*table{t.withMean()}
}

func (s *session) loadShipped() (programs []*program, err error) {
	dir, err := corpusDir()
	if err != nil {
		return nil, err
	}
	if err := runTool("corpus/shipped", dir); err != nil {
		return nil, err
	}
	for _, name := range shippedPrograms {
		w := workload{Name: name, Wasm: filepath.Join(dir, name+".wasm")}
		binary, err := os.ReadFile(w.Wasm)
		if err != nil {
			return nil, err
		}
		p, err := newProgram(w, binary, s.scratch)
		if err != nil {
			return nil, err
		}
		programs = append(programs, p)
	}
	return programs, nil
}
