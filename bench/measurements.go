package main

import (
	"math"
	"runtime"
	"slices"
)

// measurement is something that the -measure flag can ask for.
type measurement struct {
	name string
	take func(*session) []*table
}

func (m measurement) String() string { return m.name }

// measurements has compiling first, since that leaves the code which the others need.
var measurements = []measurement{
	{"compile", (*session).measureCompiling},
	{"size", (*session).measureSize},
	{"shipped", (*session).measureShipped},
	{"start-up", (*session).measureStartUp},
	{"run", (*session).measureRunning},
	{"overhead", (*session).measureOverhead},
	{"plugins", (*session).measurePlugins},
	{"components", (*session).measureComponents},
	{"c", (*session).measureCLibrary},
	{"dropin", (*session).measureDropIn},
	{"runner", (*session).measureRunner},
	{"goals", (*session).measureGoals},
	{"pgo", (*session).measurePGO},
	{"explicit", (*session).measureExplicit},
	{"v2", (*session).measureV2},
	{"traces", (*session).measureTraces},
	{"triage", (*session).measureTriage},
	{"size-reports", (*session).measureSizeReports},
	{"frames", (*session).measureFrames},
	{"fuel", (*session).measureFuel},
	{"gc", (*session).measureGC},
	{"wasm3", (*session).measureWasm3},
	{"short", (*session).measureShort},
	{"fibers", (*session).measureFibers},
	{"threads", (*session).measureThreads},
	{"scale", (*session).measureScale},
	{"arm64", (*session).measureARM64},
}

// startUpProgram is the large program for the figures that need only one.
const startUpProgram = "python"

// The units of the tables, in bytes and seconds.
const (
	megabyte    = 1e6
	millisecond = 1e-3
	microsecond = 1e-6
	nanosecond  = 1e-9
)

func cpu(s *sample) float64         { return s.CPU }
func wall(s *sample) float64        { return s.Wall }
func peak(s *sample) float64        { return s.PeakBytes }
func allocations(s *sample) float64 { return s.Allocations }

// figures returns one field of each sample in the given unit, or NaN where there is no sample.
func figures(samples []*sample, field func(*sample) float64, unit float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = math.NaN()
		if s != nil {
			values[i] = field(s) / unit
		}
	}
	return values
}

// runners returns the contenders that have code of their own to run.
func (s *session) runners() []contender {
	return slices.DeleteFunc(slices.Clone(s.contenders), func(c contender) bool { return c.compileOnly })
}

func (s *session) newTable(title string, contenders []contender) *table {
	t := &table{title: title}
	for _, c := range contenders {
		t.columns = append(t.columns, c.label())
	}
	t.baseline = slices.Index(t.columns, s.baseline)
	return t
}

func (s *session) measureCompiling() []*table {
	cpuTimes := s.newTable("Compile time, CPU seconds", s.contenders)
	wallTimes := s.newTable("Compile time, wall-clock seconds", s.contenders)
	peaks := s.newTable("Peak memory when compiling, MB", s.contenders)
	for _, p := range s.programs {
		samples := s.measure(actionCompile, p, s.contenders)
		cpuTimes.add(p.Name, figures(samples, cpu, 1))
		wallTimes.add(p.Name, figures(samples, wall, 1))
		peaks.add(p.Name, figures(samples, peak, megabyte))
	}
	return withMeans(cpuTimes, wallTimes, peaks, s.measureSpeedUp())
}

// coreKinds are Pith with one core and with two.
var coreKinds = []*engineKind{{name: "one core", create: pithOnCores(1)}, {name: "two cores", create: pithOnCores(2)}}

func pithOnCores(cores int) func(string) (engine, error) {
	return func(dir string) (engine, error) {
		runtime.GOMAXPROCS(cores) // which holds the collector to them too
		return newPith(dir)
	}
}

// measureSpeedUp compares coreKinds on the modules that have more than a megabyte of code.
func (s *session) measureSpeedUp() *table {
	t := &table{
		title: "Pith's compile time on one core and on two, wall-clock seconds", baseline: noBaseline,
		columns: []string{coreKinds[0].name, coreKinds[1].name, "speed-up"},
	}
	if !slices.ContainsFunc(s.contenders, func(c contender) bool { return c.name == pithName }) {
		return t
	}
	for _, p := range s.programs {
		if p.codeBytes > megabyte {
			times := figures(s.measure(actionCompile, p, []contender{{engineKind: coreKinds[0]}, {engineKind: coreKinds[1]}}), wall, 1)
			t.add(p.Name, append(times, times[0]/times[1]))
		}
	}
	return t
}

func (s *session) measureStartUp() []*table {
	contenders := s.runners()
	t := s.newTable("Start-up: opening and instantiating, wall-clock ms", contenders)
	var large []float64
	for _, p := range s.programs {
		times := figures(s.measure(actionStartUp, p, contenders), wall, millisecond)
		t.add(p.Name, times)
		if p.Name == startUpProgram {
			large = slices.Clone(times)
		}
	}
	t.withMean()
	empty := figures(s.measure(actionStartUp, s.empty, contenders), wall, millisecond)
	t.add(s.empty.Name, empty)
	if large != nil {
		for i := range large {
			large[i] -= empty[i]
		}
		t.add(startUpProgram+" − "+s.empty.Name, large)
	}
	return []*table{t}
}

func (s *session) measureRunning() []*table {
	contenders := s.runners()
	all := s.newTable("Run time, CPU seconds", contenders)
	byGo := s.newTable("Run time of modules built by Go, CPU seconds", contenders)
	for _, p := range slices.Concat(s.programs, s.extras) {
		times := figures(s.measure(actionRun, p, contenders), cpu, 1)
		if !p.Extra {
			all.add(p.Name, times)
		}
		if p.builtByGo() {
			byGo.add(p.Name, times)
		}
	}
	return withMeans(all, byGo)
}

// withMeans adds its mean to each table that has any rows, and returns those.
func withMeans(tables ...*table) []*table {
	tables = slices.DeleteFunc(tables, func(t *table) bool { return len(t.rows) == 0 })
	for _, t := range tables {
		t.withMean()
	}
	return tables
}

func (s *session) measureOverhead() []*table {
	contenders := s.runners()
	times := s.newTable("Calls and instances", contenders)
	counts := s.newTable("Allocations on Go's heap", contenders)
	counts.baseline = noBaseline
	add := func(label, unitName string, unit float64, a action, p *program) {
		samples := s.measure(a, p, contenders)
		times.add(label+", CPU "+unitName, figures(samples, cpu, unit))
		counts.add(label, figures(samples, allocations, 1))
	}
	add("Call from Go to wasm", "ns", nanosecond, actionGuestCall, s.small)
	add("Call from wasm to Go", "ns", nanosecond, actionHostCall, s.small)
	add("Instantiate and close a small module", "µs", microsecond, actionInstances, s.small)
	for _, p := range s.programs {
		if p.Name == startUpProgram {
			add("Instantiate and close "+p.Name, "µs", microsecond, actionInstances, p)
			times.add("Open "+p.Name+" with no checksum, wall-clock ms",
				figures(s.measure(actionOpen, p, contenders), wall, millisecond))
		}
	}
	return []*table{times, counts}
}
