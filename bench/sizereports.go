package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// sizeReportProgram has the most functions.
const sizeReportProgram = "yosys"

// sizeReports are arguments of "pith size". APP is the program's image, and FULL one that keeps
// all its trace information.
var sizeReports = []string{
	"APP",
	"--by function --format json APP",
	"--by function --format json FULL",
	"--by package,generic,function --format csv APP",
	"--by file,inlined --format pprof APP",
	"--format html APP",
	"why APP _start",
	"diff APP FULL",
	"diff --format html APP FULL",
	"duplicates APP",
	"duplicates --format json APP FULL",
	"options APP",
}

// measureSizeReports times the whole process of each report.
func (s *session) measureSizeReports() []*table {
	var tables []*table
	for _, p := range s.programs {
		if p.Name != sizeReportProgram {
			continue
		}
		t := &table{title: "pith size on " + p.Name, baseline: noBaseline, columns: []string{"wall-clock seconds", "CPU seconds", "peak memory, MB"}}
		names, err := s.prepareSizeReports(p.unstripped())
		for _, report := range sizeReports {
			w := workload{Args: strings.Fields("PITH size " + report)}
			for i, arg := range w.Args {
				if path, ok := names[arg]; ok {
					w.Args[i] = path
				}
			}
			contenders := []contender{{engineKind: &engineKind{name: "pith size " + report}}}
			samples := s.least(actionCommand, p, contenders, func(*engineKind) (sample, error) {
				if err != nil {
					return sample{}, err
				}
				return s.command(w)
			})
			t.add(report, []float64{figures(samples, wall, 1)[0], figures(samples, cpu, 1)[0], figures(samples, peak, megabyte)[0]})
		}
		tables = append(tables, t)
	}
	return tables
}

// prepareSizeReports builds the command and the images, and returns their paths by name.
func (s *session) prepareSizeReports(p *program) (map[string]string, error) {
	command, app, full := filepath.Join(s.scratch, "pith"), filepath.Join(s.scratch, "app.pith"), filepath.Join(s.scratch, "full.pith")
	for _, args := range [][]string{
		{"go", "-C", "..", "build", "-o", command, "./cmd/pith"},
		{command, "build", "-o", app, p.Wasm},
		{command, "build", "-o", full, "--call-stack-features=all", p.Wasm},
	} {
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, output)
		}
	}
	return map[string]string{"PITH": command, "APP": app, "FULL": full}, nil
}
