package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// dropinWorkloads are those of the program in dropin/.
var dropinWorkloads = []string{"sqlite", "pdfium", "webp", "avif", "re2", "pgquery"}

var (
	realWazero = &engineKind{name: "wazero"}
	standIn    = &engineKind{name: "The stand-in"}
)

// measureDropIn runs libraries that use wazero, as they are and with the stand-in.
func (s *session) measureDropIn() []*table {
	programs, built := s.buildDropIn()
	contenders := []contender{{engineKind: realWazero}, {engineKind: standIn}}
	columns := []string{realWazero.name, standIn.name}
	work := &table{title: "Libraries that use wazero, CPU seconds", columns: columns}
	first := &table{title: "Their first use, which compiles, CPU seconds", columns: columns}
	for _, name := range dropinWorkloads {
		var want string
		// A sample's Wall holds the CPU time of the first use.
		samples := s.least(actionCommand, &program{workload: workload{Name: name}}, contenders, func(kind *engineKind) (taken sample, err error) {
			if built != nil {
				return taken, built
			}
			output, err := s.runUncached(programs[kind], name)
			if err != nil {
				return taken, err
			}
			var digest string
			if _, err = fmt.Sscan(string(output), &taken.Wall, &taken.CPU, &digest); err == nil && digest != cmp.Or(want, digest) {
				err = errors.New("the results differ")
			}
			want = cmp.Or(want, digest)
			return taken, err
		})
		work.add(name, figures(samples, cpu, 1))
		first.add(name, figures(samples, wall, 1))
	}
	return withMeans(work, first)
}

// runUncached gives a program an empty cache folder, since some of the libraries keep compiled code there.
func (s *session) runUncached(program string, args ...string) ([]byte, error) {
	cache, err := os.MkdirTemp(s.scratch, "cache")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "XDG_CACHE_HOME="+cache), s.log
	return cmd.Output()
}

func (s *session) buildDropIn() (map[*engineKind]string, error) {
	dir := filepath.Join(s.scratch, "dropin")
	programs := map[*engineKind]string{realWazero: filepath.Join(dir, "on-wazero"), standIn: filepath.Join(dir, "on-pith")}
	root, err := filepath.Abs("..")
	if err != nil {
		return nil, err
	}
	return programs, errors.Join(
		os.CopyFS(dir, os.DirFS("dropin")),
		runTool("go", "-C", dir, "build", "-tags=nodynamic", "-o", programs[realWazero]),
		runTool("go", "-C", dir, "mod", "edit", "-replace=github.com/tetratelabs/wazero="+filepath.Join(root, "wazero"), "-replace=github.com/pithwasm/pith="+root),
		runTool("go", "-C", dir, "build", "-mod=mod", "-tags=nodynamic", "-o", programs[standIn]))
}
