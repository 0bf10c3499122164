package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// measureComponents compares components with modules, and Pith's with wazy's.
func (s *session) measureComponents() []*table {
	dir, err := s.componentsDir()
	greeter, greeterErr := s.componentFromText("greeter", "components/greet.wat")
	handler, handlerErr := s.componentFromText("handler", "../test/components/testdata/handler.wat")
	if err := errors.Join(err, greeterErr, handlerErr); err != nil {
		s.failures = append(s.failures, fmt.Errorf("the components: %w", err))
		return nil
	}
	command := &program{workload: workload{Name: "hello", Wasm: filepath.Join(dir, "hello.wasm")}}
	return append(s.compareWithModules(dir), s.compareWithWazy(greeter, command, handler)...)
}

// componentsDir returns the folder with the corpus's components. It makes them first if they are missing.
func (s *session) componentsDir() (string, error) {
	corpus := filepath.Dir(s.programs[0].original)
	dir := filepath.Join(corpus, "components")
	if _, err := os.Stat(filepath.Join(dir, "hello.wasm")); !os.IsNotExist(err) { // The recipe makes this last.
		return dir, err
	}
	build := exec.Command("corpus/components", corpus)
	build.Stdout, build.Stderr = s.log, s.log
	return dir, build.Run()
}

func (s *session) componentFromText(name, path string) (*program, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	binary, err := wasmtime.Wat2Wasm(string(text))
	if err != nil {
		return nil, err
	}
	p := &program{workload: workload{Name: name, Wasm: filepath.Join(s.scratch, name+".wasm")}}
	return p, os.WriteFile(p.Wasm, binary, 0o666)
}

func (s *session) compareWithModules(dir string) []*table {
	contenders := s.withControl(plainImage, pithComponents)
	times := s.newTable("As a component: run time, CPU seconds (goal: at most 1.05×)", contenders)
	times.baseline = 0
	sizes := &table{title: "As a component: image, kB (goal: at most 40 more)", columns: []string{"module", "component", "more"}, baseline: noBaseline}
	for _, module := range s.programs {
		adapted := *module
		adapted.Wasm = filepath.Join(dir, module.Name+".wasm")
		as := map[*engineKind]*program{plainImage: module, pithComponents: &adapted}
		var kB []float64
		for _, kind := range []*engineKind{plainImage, pithComponents} {
			bytes, _, err := s.compiledSize(kind, as[kind])
			if err != nil {
				s.fail(actionCompile, contender{engineKind: kind}, module, err)
			}
			kB = append(kB, bytes/1000)
		}
		sizes.add(module.Name, append(kB, kB[1]-kB[0]))
		samples := s.least(actionRun, module, contenders, func(kind *engineKind) (sample, error) { return s.sample(actionRun, kind, as[kind]) })
		times.add(module.Name, figures(samples, cpu, 1))
	}
	return []*table{times.withMean(), sizes}
}

func (s *session) compareWithWazy(greeter, command, handler *program) []*table {
	contenders := s.withControl(wazyComponents, pithComponents)
	costs := s.newTable("Components: calls and instances (goals: 150 ns for the call, and at most 0.50× for it and for instantiating)", contenders)
	costs.add("A typed call with a short string each way, CPU ns", figures(s.measure(actionTypedCall, greeter, contenders), cpu, nanosecond))
	costs.add("Instantiate and close a small command, CPU µs", figures(s.measure(actionInstances, command, contenders), cpu, microsecond))
	costs.add("Run it too, CPU µs", figures(s.measure(actionCommands, command, contenders), cpu, microsecond))

	contenders = slices.Insert(contenders, 2, contender{engineKind: wazyWithOneInstance})
	rates := s.newTable("Components: thousands of requests a second (goal: at least 2×)", contenders)
	rate := func(s *sample) float64 { return 1 / s.Wall }
	rates.add("Over loopback", figures(s.measure(actionServing, handler, contenders), rate, 1000))
	rates.add("The handler alone, on one goroutine", figures(s.measure(actionHandling, handler, contenders), rate, 1000))
	costs.baseline, rates.baseline = 0, 0
	return []*table{costs, rates}
}
