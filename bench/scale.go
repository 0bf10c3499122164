package main

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/shapes"
)

// scaleShapes is a variable so that a test can make them small.
var scaleShapes = shapes.All()

// measureScale compiles each shape, with its debug file, at a tenth of its size and at all of it.
func (s *session) measureScale() []*table {
	t := &table{
		title: "Compiling at one and ten times the size", baseline: noBaseline,
		columns: []string{"CPU seconds", "at 10×", "ratio", "peak MB", "at 10×", "ratio"},
	}
	pith := []contender{{engineKind: engineKinds[slices.IndexFunc(engineKinds, func(k *engineKind) bool { return k.name == pithDebugName })]}}
	for _, shape := range s.shapes {
		var samples []*sample
		for _, size := range []int{shape.Size / 10, shape.Size} {
			p, err := newProgram(workload{Name: fmt.Sprint(size, " ", shape.Name)}, shapes.Module(shape.At(size)), s.scratch)
			if err != nil {
				s.failures = append(s.failures, err)
				return nil
			}
			samples = append(samples, s.measure(actionCompile, p, pith)...)
		}
		times, peaks := figures(samples, cpu, 1), figures(samples, peak, megabyte)
		t.add(fmt.Sprintf("%s (%d)", shape.Name, shape.Size), []float64{times[0], times[1], times[1] / times[0], peaks[0], peaks[1], peaks[1] / peaks[0]})
	}
	return []*table{t}
}
