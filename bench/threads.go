package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

const (
	threadedProgram = "zigpool"
	// mostThreads is how many a program may spawn.
	mostThreads = 8
)

// The rounds of atomicsModule, and of spawnModule.
var atomicRounds, spawnRounds = 20_000_000, 20_000

// atomicsModule repeats some instructions, on a pointer that the compiler cannot know.
const atomicsModule = `(module
	(memory (export "memory") 1)
	(func (export "_start") (local $n i32) (local $p i32) (local $x i32)
		(local.set $n (i32.const %d))
		(loop $again
			(local.set $p (i32.load (i32.const 8)))
			%s
			(br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
		(i32.store (i32.const 12) (local.get $x))))`

var atomicLoops = []struct{ name, body string }{
	{"A counter", `(local.set $x (i32.atomic.rmw.add (local.get $p) (local.get $n)))`},
	{"A lock, taken and released", `(local.set $x (i32.atomic.rmw.cmpxchg (local.get $p) (i32.const 0) (i32.const 1)))
		(i32.atomic.store (local.get $p) (i32.const 0))`},
	{"A load, an or, an and and an exchange", `(drop (i32.atomic.rmw.or (local.get $p) (i32.atomic.load offset=4 (local.get $p))))
		(local.set $x (i32.atomic.rmw.xchg offset=4 (local.get $p) (i32.atomic.rmw.and (local.get $p) (local.get $n))))`},
}

// spawnModule spawns a thread and joins it as a C library does, again and again.
const spawnModule = `(module
	(import "env" "memory" (memory 1 1 shared))
	(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
	(func (export "wasi_thread_start") (param i32 i32)
		(i32.atomic.store (i32.const 0) (i32.const 0))
		(drop (memory.atomic.notify (i32.const 0) (i32.const 1))))
	(func (export "_start") (local $n i32)
		(local.set $n (i32.const %d))
		(loop $again
			(i32.atomic.store (i32.const 0) (i32.const 1))
			(if (i32.le_s (call $spawn (i32.const 0)) (i32.const 0)) (then unreachable))
			(loop $join
				(drop (memory.atomic.wait32 (i32.const 0) (i32.const 1) (i64.const -1)))
				(br_if $join (i32.atomic.load (i32.const 0))))
			(br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))`

// noOutput is the SHA-256 of nothing.
const noOutput = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func (s *session) measureThreads() []*table {
	var tables []*table
	for _, take := range []func() (*table, error){s.measureScaling, s.measureAtomics, s.measureSpawning} {
		if t, err := take(); err != nil {
			s.failures = append(s.failures, fmt.Errorf("threads: %w", err))
		} else if t != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

// measureScaling runs threadedProgram, whose first argument is how many threads share the work.
func (s *session) measureScaling() (*table, error) {
	all, err := readCorpus(s.log)
	i := slices.IndexFunc(all, func(w workload) bool { return w.Name == threadedProgram })
	if i < 0 {
		return nil, err
	}
	binary, err := os.ReadFile(all[i].Wasm)
	if err != nil {
		return nil, err
	}
	p, err := newProgram(all[i], binary, s.scratch)
	if err != nil {
		return nil, err
	}
	contenders := []contender{{engineKind: &engineKind{name: "one thread"}}, {engineKind: &engineKind{name: "two threads"}}}
	samples := s.least(actionRun, p, contenders, func(kind *engineKind) (sample, error) {
		threads := 1 + slices.Index(contenders, contender{engineKind: kind})
		run := *p
		run.Args = append([]string{strconv.Itoa(threads)}, p.Args[1:]...)
		return s.sample(actionRun, engineKinds[0], &run)
	})
	t := &table{title: p.Name + " in Pith, wall-clock seconds", baseline: noBaseline, columns: []string{contenders[0].name, contenders[1].name, "speed-up"}}
	times := figures(samples, wall, 1)
	t.add(p.Name, append(times, times[0]/times[1]))
	return t, nil
}

func (s *session) measureAtomics() (*table, error) {
	contenders := slices.DeleteFunc(s.runners(), func(c contender) bool { return c.name != pithName && c.name != baselineName })
	t := s.newTable("A round of a loop of atomics, CPU ns", contenders)
	for i, loop := range atomicLoops {
		p, err := programFromText(fmt.Sprint("atomics-", i), fmt.Sprintf(atomicsModule, atomicRounds, loop.body), s.scratch)
		if err != nil {
			return nil, err
		}
		p.StdoutSHA256 = noOutput
		t.add(loop.name, figures(s.measure(actionRun, p, contenders), cpu, float64(atomicRounds)*nanosecond))
	}
	return t, nil
}

// measureSpawning times the command too, whose threads have larger stacks.
func (s *session) measureSpawning() (*table, error) {
	p, err := programFromText("spawn", fmt.Sprintf(spawnModule, spawnRounds), s.scratch)
	if err != nil {
		return nil, err
	}
	command, err := s.pithCommand()
	if err != nil {
		return nil, err
	}
	p.StdoutSHA256 = noOutput
	contenders := []contender{{engineKind: engineKinds[0]}, {engineKind: &engineKind{name: "pith run"}}}
	samples := s.least(actionRun, p, contenders, func(kind *engineKind) (sample, error) {
		if kind == engineKinds[0] {
			return s.sample(actionRun, kind, p)
		}
		return s.checkedCommand(p, command, "run", "--no-cache", p.Wasm)
	})
	t := &table{title: "Spawning and joining a thread, µs", baseline: noBaseline, columns: []string{"package wasi", "pith run"}}
	t.add("Wall-clock", figures(samples, wall, float64(spawnRounds)*microsecond))
	t.add("CPU", figures(samples, cpu, float64(spawnRounds)*microsecond))
	return t, nil
}
