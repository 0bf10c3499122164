package main

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pithwasm/pith"
)

var (
	emptyLibrary = &engineKind{name: "An empty Go library"}
	pithLibrary  = &engineKind{name: "libpith.so"}
)

// measureCLibrary compares libpith.so with a library that has one Go function, which does nothing.
func (s *session) measureCLibrary() []*table {
	dir := filepath.Join(s.scratch, "c")
	programs := map[*engineKind]string{emptyLibrary: filepath.Join(dir, "empty"), pithLibrary: filepath.Join(dir, "calls")}
	libraries := []string{filepath.Join(dir, "libempty.so"), filepath.Join(dir, "lib", "libpith.so")}
	image := filepath.Join(dir, "small.pith")
	err := errors.Join(
		runTool("make", "-C", "..", "capi", "CAPI_DIR="+dir),
		runTool("go", "build", "-buildmode=c-shared", "-trimpath", "-ldflags=-s -w", "-o", libraries[0], "./c/empty"),
		runTool("cc", "-O2", "-DEMPTY", "-o", programs[emptyLibrary], "c/calls.c", libraries[0]),
		runTool("cc", "-O2", "-I", dir+"/include", "-Wl,-rpath,"+dir+"/lib", "-o", programs[pithLibrary], "c/calls.c", libraries[1]),
		saveImage(s.small, image))

	contenders := []contender{{engineKind: emptyLibrary}, {engineKind: pithLibrary}}
	calls := figures(s.least(actionCommand, s.small, contenders, func(kind *engineKind) (sample, error) {
		if err != nil {
			return sample{}, err
		}
		_, output, err := s.runJob(job{Action: actionCommand, Workload: workload{Args: []string{programs[kind], image}}})
		if err != nil {
			return sample{}, err
		}
		seconds, err := strconv.ParseFloat(string(output), 64)
		return sample{CPU: seconds}, err
	}), cpu, nanosecond)
	sizes := []float64{math.NaN(), math.NaN()}
	for i, library := range libraries {
		if info, err := os.Stat(library); err == nil {
			sizes[i] = float64(info.Size()) / megabyte
		}
	}
	t := &table{title: "The C library", columns: []string{emptyLibrary.name, pithLibrary.name, "Difference"}, baseline: noBaseline}
	t.add("A call from C, CPU ns", append(calls, calls[1]-calls[0]))
	t.add("Stripped, MB", append(sizes, sizes[1]-sizes[0]))
	return []*table{t}
}

func saveImage(p *program, path string) error {
	binary, err := os.ReadFile(p.Wasm)
	if err != nil {
		return err
	}
	img, err := pith.Compile(context.Background(), binary, &pith.CompileOptions{NoDebugInfo: true})
	if err != nil {
		return err
	}
	defer img.Close()
	return img.Save(path, nil)
}
