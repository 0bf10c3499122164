package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

const scheduler = "../../examples/fibers/scheduler.wat"

func assemble(path string) []byte { return must(wat.Assemble(string(must(os.ReadFile(path))))) }

// saveText is like save, for a module in the text format.
func saveText(t *testing.T, path string) string {
	t.Helper()
	return save(t, assemble(path), nil)
}

func TestPerfFollowsFibersToTheEntryFunction(t *testing.T) {
	data := record(t, nil, "--invoke", "schedule", saveText(t, scheduler), "100", "50000")
	out, _ := run(t, "", "perf", "script", "--no-inline", "-F", "ip,sym,dso", "-i", data)
	inGuest, atEntry := regexp.MustCompile(`^\s*\S+ .*app\.pith`), regexp.MustCompile(` schedule \(`)
	var samples, whole, inFiber int
	for sample := range strings.SplitSeq(out, "\n\n") {
		if !inGuest.MatchString(sample) {
			continue
		}
		if samples++; atEntry.MatchString(sample) {
			whole++
		}
		if strings.Contains(sample, " worker (") {
			inFiber++
		}
	}
	t.Logf("%d of %d samples reach the entry function, and %d are in a fiber", whole, samples, inFiber)
	if inFiber == 0 || whole*100 < samples*99 {
		t.Errorf("want 99%% to, and some in a fiber; the last are\n%s", out[max(len(out)-3000, 0):])
	}
}

func TestPprofFollowsFibersToTheEntryFunction(t *testing.T) {
	testenv.Slow(t)
	for _, flag := range []string{"--cpuprofile", "--memprofile"} {
		profile := filepath.Join(t.TempDir(), "out.pprof")
		run(t, "", command(t), "run", flag, profile, "--invoke", "schedule", saveText(t, scheduler), "100", "100000")
		out, _ := run(t, "", pprofTool(), "-traces", "-sample_index=1", profile)
		inFiber := false
		for _, sample := range regexp.MustCompile(`-+\+-+\n`).Split(out, -1)[1:] {
			stack := strings.Join(regexp.MustCompile(`\b(work|worker|round|schedule)\b|\(fiber\)`).FindAllString(sample, -1), " ")
			if inFiber = inFiber || strings.Contains(stack, "worker"); !strings.HasSuffix("work worker (fiber) round schedule", stack) {
				t.Errorf("with %s, a sample has the stack %q", flag, stack)
			}
		}
		if !inFiber {
			t.Errorf("with %s, no sample is in a fiber:\n%s", flag, out)
		}
	}
}

func (m machine) debugFibers(commands ...string) string {
	m.Helper()
	return m.debug("main", m.build(assemble("testdata/fibers.wat"), pith.CompileOptions{}), nil, commands...)
}

// The module has inlined calls and no lines, as do most that are written by hand.
func TestGDBFollowsFibersToGo(t *testing.T) {
	onEachMachine(t, func(m machine) {
		out := m.debugFibers("run", "backtrace")
		var got []string
		for _, match := range regexp.MustCompile(`(?m)^#\d+ +(?:0x\w+ in )?([\w.]+) \(`).FindAllStringSubmatch(out, -1) {
			got = append(got, match[1])
		}
		want := []string{"leaf", "inner", "fiber", "outer", "fiber", "second", "main"}
		if !slices.Equal(got[:min(len(got), len(want))], want) || !slices.Contains(got, "main.main") {
			m.Errorf("gdb printed\n%s\nwant %q, and then Go's frames", out, want)
		}
	})
}

func TestGDBUnwindsFromEveryInstructionOfASwitch(t *testing.T) {
	onEachMachine(t, func(m machine) {
		out := m.debugFibers("break outer", "run", "delete", "source testdata/step_fibers.py")
		got := regexp.MustCompile(`stack: .*`).FindAllString(out, -1)
		want := []string{"main outer", "main outer inner", "main outer inner leaf", "main", "main second", "main second outer inner leaf"}
		if !slices.EqualFunc(got, want, func(g, w string) bool { return g == "stack: "+w }) {
			m.Errorf("gdb unwound %q, want %q", got, want)
		}
	})
}
