package main

import "github.com/pithwasm/pith"

// frameKinds are the ways to record frames that the figures compare with a plain image.
var frameKinds = []*engineKind{
	recording("function: ip", "per-function", "ip"),
	recording("function: func-idx+ip", "per-function", "func-idx,ip"),
	recording("function: +values", "per-function", "func-idx,ip,values"),
	recording("function: +locals", "per-function", "func-idx,ip,locals"),
	recording("function: +trap-ip", "per-function", "func-idx,ip,trap-ip"),
	recording("function: +bounds-checks", "per-function", "func-idx,ip,bounds-checks"),
	recording("call: func-idx+ip", "per-call", "func-idx,ip"),
	recording("call: +values", "per-call", "func-idx,ip,values"),
	compiledWith("perf profiling", pith.CompileOptions{CallStackFeatures: []string{"func-idx"}, PerfProfiling: true}),
}

func recording(name, frames, features string) *engineKind {
	return compiledWith(name, pith.CompileOptions{Frames: frames, CallStackFeatures: []string{features}})
}

func compiledWith(name string, options pith.CompileOptions) *engineKind {
	return &engineKind{name: name, create: func(dir string) (engine, error) {
		e := makePith(dir, true)
		e.options = options
		return e, nil
	}}
}

func (s *session) measureFrames() []*table {
	contenders := s.withControl(append([]*engineKind{plainImage}, frameKinds...)...)
	sizes := s.newTable("Size of the image with recorded frames, MB", contenders)
	times := s.newTable("Run time with recorded frames, CPU seconds", contenders)
	sizes.baseline, times.baseline = 0, 0
	for _, p := range s.programs {
		row := s.sizes(p, contenders).megabytes
		sizes.add(p.Name, row)
		times.add(p.Name, figures(s.measure(actionRun, p, contenders), cpu, 1))
	}
	return []*table{sizes.withMean(), times.withMean()}
}
