package main

import (
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/profile"
)

// The ways to build and run with Pith that the trace figures compare. They get each module with
// its debug information, as its developer has it.
var (
	plainImage  = &engineKind{name: "plain", create: newPith}
	withDebug   = &engineKind{name: "with debug file", create: newPithWithDebugFile}
	withOffsets = &engineKind{name: "func-idx+ip", create: newPithWithOffsets}
	profiled    = &engineKind{name: "profiled", create: newProfiledPith}

	traceKinds = []*engineKind{plainImage, withDebug, withOffsets, profiled}
)

// The programs that have DWARF, each for one figure.
const (
	debugFileProgram = "sqlite"
	symbolizeProgram = "rustscan"
)

func (s *session) measureTraces() []*table {
	runners := s.withControl(plainImage, withOffsets, profiled)
	sizes := &table{title: "Trace information in the image", baseline: noBaseline, columns: []string{
		"frame table, bytes a site", "func-idx,ip adds, %",
	}}
	times := s.newTable("Run time with trace information and with the CPU profiler, CPU seconds", runners)
	times.baseline = 0
	var others []*table
	for _, stripped := range s.programs {
		p := stripped.unstripped()
		sizes.add(p.Name, s.traceSizes(p))
		times.add(p.Name, figures(s.measure(actionRun, p, runners), cpu, 1))
		switch p.Name {
		case debugFileProgram:
			others = append(others, s.measureDebugFile(p))
		case symbolizeProgram:
			others = append(others, s.measureSymbolizing(p))
		}
	}
	return append([]*table{sizes.withMean(), times.withMean()}, others...)
}

// withControl returns the kinds as contenders, and the first again if the session has a control.
func (s *session) withControl(kinds ...*engineKind) []contender {
	var contenders []contender
	for _, kind := range kinds {
		contenders = append(contenders, contender{engineKind: kind})
	}
	if s.contenders[len(s.contenders)-1].control {
		contenders = append(contenders, contender{kinds[0], true})
	}
	return contenders
}

func (s *session) traceSizes(p *program) []float64 {
	plain, _, plainErr := s.compiledSize(plainImage, p)
	larger, _, largerErr := s.compiledSize(withOffsets, p)
	perSite, tableErr := s.bytesPerSite(p)
	if err := errors.Join(plainErr, largerErr, tableErr); err != nil {
		s.fail(actionCompile, contender{engineKind: withOffsets}, p, err)
		return []float64{math.NaN(), math.NaN()}
	}
	return []float64{perSite, 100 * (larger - plain) / plain}
}

// debugFile returns the path of the program's debug file.
func (s *session) debugFile(p *program) (string, error) {
	dir, err := s.compiled(profiled, p)
	return filepath.Join(dir, pithImageName+".debug"), err
}

// bytesPerSite divides the whole table of an image with func-idx, ip and trap-ip by the number of
// calls and instructions that can trap.
func (s *session) bytesPerSite(p *program) (float64, error) {
	path, err := s.debugFile(p)
	if err != nil {
		return 0, err
	}
	file, err := debuginfo.Open(path)
	if err != nil {
		return 0, err
	}
	const layers = frametable.Funcs | frametable.Calls | frametable.Traps
	sites := 0
	for _, f := range file.Frames.All() {
		for _, span := range f.Spans {
			if layers.Covers(span.Kind) {
				sites++
			}
		}
	}
	compact, err := frametable.EncodeCompact(file.Frames, layers)
	return float64(len(compact)) / float64(sites), err
}

func (s *session) measureDebugFile(p *program) *table {
	contenders := s.withControl(plainImage, withDebug)
	t := s.newTable("Building "+p.Name+" with its DWARF", contenders)
	t.baseline = 0
	samples := s.measure(actionCompile, p, contenders)
	t.addProcess(samples)
	return t
}

func newPithWithOffsets(dir string) (engine, error) {
	e := makePith(dir, true)
	e.options.CallStackFeatures = []string{"func-idx", "ip"}
	return e, nil
}

// profiledPith does what "pith run --cpuprofile" does.
type profiledPith struct{ *pithEngine }

func newProfiledPith(dir string) (engine, error) { return profiledPith{makePith(dir, false)}, nil }

func (e profiledPith) open(modulePath string, checksum bool) (compiled, error) {
	c, err := e.pithEngine.open(modulePath, checksum)
	return profiledImage{c.(pithImage)}, err
}

type profiledImage struct{ pithImage }

func (p profiledImage) instantiate(w *workload) (instance, error) {
	inst, err := p.pithImage.instantiate(w)
	return profiledInstance{inst, p.pithImage}, err
}

type profiledInstance struct {
	instance
	image pithImage
}

func (p profiledInstance) start() error {
	out, err := os.Create(p.image.path + ".pprof")
	if err != nil {
		return err
	}
	defer out.Close()
	recording, err := profile.StartCPU()
	if err != nil {
		return err
	}
	return errors.Join(p.instance.start(), p.image.img.LoadDebugFile(p.image.path+".debug"), recording.Stop(out))
}
