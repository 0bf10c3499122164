package main

import "github.com/pithwasm/pith"

var smallImage = compiledWith("-O size", pith.CompileOptions{Optimize: "size"})

// measureGoals compares "pith build -O size" with the default.
func (s *session) measureGoals() []*table {
	contenders := s.withControl(plainImage, smallImage)
	sizes := s.newTable("Optimising for size: (image − data segments) / wasm code", contenders[:2])
	times := s.newTable("Optimising for size: run time, CPU seconds", contenders)
	sizes.baseline, times.baseline = 0, 0
	for _, p := range s.programs {
		sizes.add(p.Name, s.sizes(p, contenders[:2]).lessData)
		times.add(p.Name, figures(s.measure(actionRun, p, contenders), cpu, 1))
	}
	return []*table{sizes.withMean(), times.withMean()}
}
