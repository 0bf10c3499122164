package main

import (
	"fmt"
	"os/exec"
)

// fiberPrograms are in the folder gc too. Each prints its size, having counted that far.
var fiberPrograms = []gcProgram{
	{name: "switches", size: 100_000_000},
	{name: "rounds", size: 20_000_000},
	{name: "suspended", size: 1_000_000},
	{name: "short", size: 10_000_000},
}

// measureFibers is like measureGC, for continuations and OCaml's effect handlers.
func (s *session) measureFibers() []*table {
	kinds := []*engineKind{gcPith, gcOCaml}
	if _, err := exec.LookPath("ocamlopt"); err != nil {
		fmt.Fprintln(s.log, "fibers: leaving out OCaml:", err)
		kinds = kinds[:1]
	}
	contenders := s.withControl(kinds...)
	times := s.newTable("Programs that switch stacks, CPU nanoseconds a switch and back, or a fiber", contenders)
	peaks := s.newTable("Programs that switch stacks, peak memory, MB", contenders)
	times.baseline, peaks.baseline = noBaseline, noBaseline
	for _, p := range fiberPrograms {
		samples := s.sampleGC(p, fmt.Sprint(p.size), contenders, len(kinds) > 1)
		times.add(p.name, figures(samples, cpu, float64(p.size)/1e9))
		peaks.add(p.name, figures(samples, peak, megabyte))
	}
	return []*table{times, peaks}
}
