package main

import (
	"slices"

	"github.com/pithwasm/pith"
)

var (
	guardedImage    = compiledWith("guarded", pith.CompileOptions{Checks: "guard", CPU: "x86-64-v3"})
	explicitImage   = compiledWith("explicit", pith.CompileOptions{Checks: "explicit", CPU: "x86-64-v3"})
	guardedV2Image  = compiledWith("guarded v2", pith.CompileOptions{Checks: "guard", CPU: "x86-64-v2"})
	explicitV2Image = compiledWith("explicit v2", pith.CompileOptions{Checks: "explicit", CPU: "x86-64-v2"})
	codeKinds       = []*engineKind{guardedImage, explicitImage, guardedV2Image, explicitV2Image}
)

// measureExplicit compares explicit code with guarded code, and with wazero's if that engine was chosen.
func (s *session) measureExplicit() []*table {
	const guarded, explicit, wazero = 0, 1, 2
	kinds := []*engineKind{guardedImage, explicitImage}
	if i := slices.IndexFunc(s.contenders, func(c contender) bool { return c.name == wazeroName }); i >= 0 {
		kinds = append(kinds, s.contenders[i].engineKind)
	}
	sizes, times := s.compareKinds("Explicit code", kinds)
	goals := newGoals("Explicit code")
	goals.add("Run time over guarded code's", []float64{times.mean(explicit) / times.mean(guarded), 1.35})
	if len(kinds) > wazero {
		goals.add("Run time over wazero's", []float64{times.mean(explicit) / times.mean(wazero), 0.45})
	}
	goals.add("Size over wasm code", []float64{sizes.mean(explicit), 1.6})
	return []*table{sizes.withMean(), times.withMean(), goals}
}

// measureV2 compares code for x86-64-v2 with that for v3, with each kind of check.
func (s *session) measureV2() []*table {
	const guarded, guardedV2, explicit, explicitV2 = 0, 1, 2, 3
	sizes, times := s.compareKinds("x86-64-v2", []*engineKind{guardedImage, guardedV2Image, explicitImage, explicitV2Image})
	goals := newGoals("x86-64-v2")
	goals.add("Run time over v3's, guarded", []float64{times.mean(guardedV2) / times.mean(guarded), 1.10})
	goals.add("Run time over v3's, explicit", []float64{times.mean(explicitV2) / times.mean(explicit), 1.10})
	return []*table{sizes.withMean(), times.withMean(), goals}
}

// compareKinds returns tables with a row for each program, and with ratios to the first kind.
func (s *session) compareKinds(subject string, kinds []*engineKind) (sizes, times *table) {
	contenders := s.withControl(kinds...)
	sized := contenders[:len(kinds)]
	sizes = s.newTable(subject+": (image − data segments) / wasm code", sized)
	times = s.newTable(subject+": run time, CPU seconds", contenders)
	sizes.baseline, times.baseline = 0, 0
	for _, p := range s.programs {
		sizes.add(p.Name, s.sizes(p, sized).lessData)
		times.add(p.Name, figures(s.measure(actionRun, p, contenders), cpu, 1))
	}
	return sizes, times
}

func newGoals(subject string) *table {
	return &table{title: subject + ": geometric means", columns: []string{"measured", "goal, at most"}, baseline: noBaseline}
}
