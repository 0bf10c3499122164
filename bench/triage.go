package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/trace"
)

const (
	triageBuilds  = 50
	triageBugs    = 200
	triageDevices = 1000
	// triageOverlap is how many devices are in the middle of a crash at any time.
	triageOverlap = 4
)

// triageLogs are the rows. A log has other lines between its crashes until it has its size.
var triageLogs = []struct{ crashes, bytes int }{{100_000, 1e9}, {1_000_000, 0}}

// measureTriage times the whole process of "pith triage" on made-up logs of a fleet.
func (s *session) measureTriage() []*table {
	i := slices.IndexFunc(s.programs, func(p *program) bool { return p.Name == symbolizeProgram })
	if i < 0 {
		return nil
	}
	p, symbols, log := s.programs[i].unstripped(), filepath.Join(s.scratch, "symbols"), filepath.Join(s.scratch, "fleet.log")
	defer os.Remove(log)
	t := &table{
		title: fmt.Sprintf("pith triage on %d builds of %s", triageBuilds, p.Name), baseline: noBaseline,
		columns: []string{"log, MB", "wall-clock seconds", "CPU seconds", "peak memory, MB"},
	}
	command, commandErr := s.pithCommand()
	builds, buildErr := s.buildReleases(command, p, symbols)
	for _, row := range triageLogs {
		size, err := 0, errors.Join(commandErr, buildErr)
		if err == nil {
			size, err = writeFleetLog(log, builds, row.crashes, row.bytes)
		}
		samples := s.least(actionCommand, p, []contender{{engineKind: &engineKind{name: "pith triage"}}}, func(*engineKind) (sample, error) {
			if err != nil {
				return sample{}, err
			}
			return s.triage(row.crashes, command, "triage", "-d", symbols, "--format", "json", log)
		})
		t.add(fmt.Sprintf("%d crashes", row.crashes), slices.Concat(
			[]float64{float64(size) / megabyte}, figures(samples, wall, 1), figures(samples, cpu, 1), figures(samples, peak, megabyte)))
	}
	return []*table{t}
}

// triage runs the command, which must find every crash.
func (s *session) triage(crashes int, args ...string) (sample, error) {
	got, output, err := s.runJob(job{Action: actionCommand, Workload: workload{Args: args}})
	var report struct{ Crashes int }
	if err == nil {
		err = json.Unmarshal(output, &report)
	}
	if err == nil && report.Crashes != crashes {
		err = fmt.Errorf("it found %d crashes of %d", report.Crashes, crashes)
	}
	return got, err
}

// release is a build, and for each of its functions that makes calls, their return addresses.
type release struct {
	image trace.Image
	calls [][]uint32
}

// buildReleases builds a program many times, each with another name for its source file.
func (s *session) buildReleases(command string, p *program, symbols string) (releases []release, err error) {
	binary, err := os.ReadFile(p.Wasm)
	if err != nil {
		return nil, err
	}
	module, out := filepath.Join(s.scratch, "release.wasm"), filepath.Join(s.scratch, "release.pith")
	for i := range triageBuilds {
		if err := os.WriteFile(module, bytes.ReplaceAll(binary, []byte("main.rs"), fmt.Appendf(nil, "v%03d.rs", i)), 0o666); err != nil {
			return nil, err
		}
		if err := runTool(command, "build", "--split-debug-info", symbols, "-o", out, module); err != nil {
			return nil, err
		}
	}
	paths, _ := filepath.Glob(filepath.Join(symbols, ".build-id", "*", "*.debug")) // the pattern is valid
	if len(paths) != triageBuilds {
		return nil, fmt.Errorf("%d builds gave %d debug files", triageBuilds, len(paths))
	}
	for _, path := range paths {
		file, err := debuginfo.Open(path)
		if err != nil {
			return nil, err
		}
		releases = append(releases, release{trace.Image{BuildID: file.BuildID.String(), Version: file.Version}, callsOf(file)})
	}
	return releases, nil
}

func callsOf(file *debuginfo.File) (all [][]uint32) {
	for start, f := range file.Frames.All() {
		var calls []uint32
		for _, span := range f.Spans {
			if span.Kind == frametable.Call {
				calls = append(calls, image.CodeAddress+start+span.Start+1)
			}
		}
		if calls != nil {
			all = append(all, calls)
		}
	}
	return all
}

// crash returns the lines of one of the bugs. Its callers are always the same, but its innermost
// address, the depth of its recursion and the address of its fault are not.
func (r *release) crash(bug int, random *rand.Rand) []string {
	path := rand.New(rand.NewPCG(uint64(bug), 0))
	t := trace.Trace{
		Kind: trace.KindTrap, Message: "out of bounds memory access", Images: []trace.Image{r.image},
		Fault: &trace.Fault{Address: 1<<30 + random.Uint64N(1<<30), MemoryBytes: 1 << 24},
	}
	for depth := range 4 + path.IntN(13) {
		calls := r.calls[path.IntN(len(r.calls))]
		f := trace.Frame{BuildID: r.image.BuildID, Address: calls[path.IntN(len(calls))]}
		switch depth {
		case 0:
			f.Address, f.Exact = calls[random.IntN(min(len(calls), 8))]-1, true
		case 2:
			t.Frames = append(t.Frames, slices.Repeat([]trace.Frame{f}, random.IntN(8))...)
		}
		t.Frames = append(t.Frames, f)
	}
	return strings.Split(strings.TrimSuffix(t.String(), "\n"), "\n")
}

// otherLines are what else a fleet logs, much of which looks a little like a trace.
var otherLines = []string{
	`INFO request done path=/v1/items/%d status=200 bytes=5120 agent="sensor/2.4 (linux; arm)"`,
	`DEBUG queue drained in %d us, next wake-up at the usual interval`,
	`DEBUG mapped buffer at 0x%08x, flags: 0x22`,
	`INFO wasm call returned after %d instructions`,
	`{"level":"info","msg":"reading sent","sensor":%d,"unit":"\u00b0C"}`,
	`WARN upload %d failed, will retry: TimeoutError: no answer`,
}

// writeFleetLog writes the crashes of many devices, interleaved line by line, and returns the size.
func writeFleetLog(path string, releases []release, crashes, wantBytes int) (size int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	now, popular := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), rand.NewZipf(random, 1.1, 1, triageBugs-1)
	write := func(device int, text string) {
		now = now.Add(time.Duration(random.IntN(2e6)))
		n, _ := fmt.Fprintf(out, "%s dev-%d app[%d]: %s\n", now.Format("2006-01-02T15:04:05.000Z"), device, 300+device%7, text) // Flush has the error
		size += n
	}
	for done := 0; done < crashes; done += triageOverlap {
		var lines [triageOverlap][]string
		first := random.IntN(triageDevices - triageOverlap)
		for i := range lines {
			lines[i] = releases[(first+i)%len(releases)].crash(int(popular.Uint64()), random)
		}
		for n := 0; slices.ContainsFunc(lines[:], func(l []string) bool { return n < len(l) }); n++ {
			for i, l := range lines {
				if n < len(l) {
					write(first+i, l[n])
				}
			}
		}
		for size < wantBytes/crashes*(done+triageOverlap) {
			write(random.IntN(triageDevices), fmt.Sprintf(otherLines[random.IntN(len(otherLines))], random.Uint32()))
		}
	}
	return size, errors.Join(out.Flush(), file.Close())
}
