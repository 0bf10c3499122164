package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/pithwasm/pith"
)

var (
	guidedImage    = guidedWith("with a profile", pith.CompileOptions{})
	guidedARMImage = guidedWith("pith-arm64 with a profile", pith.CompileOptions{Target: pith.LinuxARM64})
	nativeBuild    = &engineKind{name: "clang -O2"}

	// nativePrograms are those that corpus/native builds.
	nativePrograms = []string{"sqlite", "zstd", "eigen"}
)

// A guidedEngine records a profile before it compiles.
type guidedEngine struct{ *pithEngine }

func guidedWith(name string, options pith.CompileOptions) *engineKind {
	return &engineKind{name: name, create: func(dir string) (engine, error) {
		e := makePith(dir, true)
		e.options = options
		return guidedEngine{e}, nil
	}}
}

// train runs a program on its other input. It takes over the standard input of the process.
func (e guidedEngine) train(module []byte, w workload) (err error) {
	if w.Args = w.Train.Args; w.Train.Stdin != "" {
		if os.Stdin, err = os.Open(w.Train.Stdin); err != nil {
			return err
		}
	}
	img, err := pith.Compile(context.Background(), module, &pith.CompileOptions{RecordPGO: true, NoDebugInfo: true})
	if err != nil {
		return err
	}
	defer img.Close()
	inst, err := pithImage{e.pithEngine, img}.instantiate(&w)
	if err != nil {
		return err
	}
	if err := inst.start(); err != nil {
		return err
	}
	var profile bytes.Buffer
	if err := img.WritePGO(&profile); err != nil {
		return err
	}
	e.options.PGO = []string{e.path + ".pgo"}
	return os.WriteFile(e.options.PGO[0], profile.Bytes(), 0o666)
}

// compile leaves only the image in the folder.
func (e guidedEngine) compile(module []byte) error {
	return errors.Join(e.pithEngine.compile(module), os.Remove(e.options.PGO[0]))
}

// measurePGO compares a build that a profile guides with the default, and with native code.
func (s *session) measurePGO() []*table {
	const plain, guided = 0, 1
	sizes, times := s.compareKinds("With a profile", []*engineKind{plainImage, guidedImage})
	goals := newGoals("With a profile")
	goals.add("Run time over the default build's", []float64{times.mean(guided) / times.mean(plain), 0.90})
	goals.add("Size over wasm code", []float64{sizes.mean(guided), 0.76})
	return append([]*table{sizes.withMean(), times.withMean(), goals}, s.compareWithNative()...)
}

func (s *session) compareWithNative() []*table {
	programs := slices.DeleteFunc(slices.Clone(s.programs), func(p *program) bool { return !slices.Contains(nativePrograms, p.Name) })
	if len(programs) == 0 {
		return nil
	}
	contenders := []contender{{engineKind: nativeBuild}, {engineKind: plainImage}, {engineKind: guidedImage}}
	dir := filepath.Join(s.cache, "native")
	if output, err := exec.Command("corpus/native", dir).CombinedOutput(); err != nil {
		s.fail(actionCompile, contenders[0], programs[0], fmt.Errorf("%w: %s", err, output))
		return nil
	}
	times := s.newTable("Beside native code: run time, CPU seconds", contenders)
	times.baseline = 0
	for _, p := range programs {
		times.add(p.Name, figures(s.least(actionRun, p, contenders, func(kind *engineKind) (sample, error) {
			if kind != nativeBuild {
				return s.sample(actionRun, kind, p)
			}
			got, _, err := s.runJob(job{Action: actionCommand, Workload: workload{Args: append([]string{filepath.Join(dir, p.Name)}, p.Args...), Stdin: p.Stdin}})
			return got, err
		}), cpu, 1))
	}
	return []*table{times.withMean()}
}
