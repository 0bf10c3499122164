package targets

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/corpus"
	"github.com/pithwasm/pith/test/setup"
)

// confined returns a machine that starts the command through another.
func confined(t *testing.T, wrapper ...string) machine {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testenv.Skip(t, "the confined machines are linux/amd64")
	}
	m := thisMachine(t)
	m.command = append(wrapper, setup.Command())
	return m
}

// checkConfined runs a module with no flags, and then checks how a guarded image of it is refused.
func (m machine) checkConfined(cause string) {
	m.Helper()
	if log := m.pith(134, "", "run", crashModule); !strings.Contains(log, "#0 peek at crash.c:6:10") || !strings.Contains(log, "--checks=explicit") {
		m.Errorf("the crash is\n%s", log)
	}
	thisMachine(m.T).pith(0, "", "build", "--checks", "guard", "-o", m.path("guarded.pith"), crashModule)
	if log := m.pith(1, "", "run", m.path("guarded.pith")); !strings.Contains(log, cause) || !strings.Contains(log, "build it again with --checks explicit") {
		m.Errorf("the refusal is\n%s", log)
	}
}

func (m machine) runModuleOf(name string) {
	workloads := corpus.Workloads(m)
	w := workloads[slices.IndexFunc(workloads, func(w corpus.Workload) bool { return w.Name == name })]
	m.runFile(filepath.Join(testenv.Corpus(m), w.Wasm), w)
}

func TestUnderGVisor(t *testing.T) {
	m := confined(t, testenv.Tool(t, "runsc"), "--root", t.TempDir(), "--rootless", "--network=none", "do")
	m.checkConfined("gVisor")
	m.runModuleOf("sqlite")
}

func TestUnderALimitOnAddressSpace(t *testing.T) {
	m := confined(t, testenv.Tool(t, "sh"), "-c", `ulimit -v 3000000 && exec "$@"`, "sh")
	m.checkConfined("ulimit -v")
	m.runModuleOf("python")
}

func TestUnderAnEmulatorOfThisProcessor(t *testing.T) {
	confined(t, testenv.Tool(t, "qemu-x86_64")).checkConfined("FSGSBASE")
}

// nehalem is the first processor that had all of x86-64-v2.
func nehalem(t *testing.T) machine {
	t.Helper()
	return confined(t, testenv.Tool(t, "qemu-x86_64"), "-cpu", "Nehalem")
}

func TestOnAProcessorWithoutAVX(t *testing.T) {
	m := nehalem(t)
	if log := m.pith(134, "", "run", crashModule); !strings.Contains(log, "#0 peek at crash.c:6:10") || !strings.Contains(log, "--cpu=x86-64-v2") {
		t.Errorf("the crash is\n%s", log)
	}
	thisMachine(t).pith(0, "", "build", "--checks", "explicit", "--cpu", "x86-64-v3", "-o", m.path("v3.pith"), crashModule)
	if log := m.pith(1, "", "run", m.path("v3.pith")); !strings.Contains(log, "AVX2") || !strings.Contains(log, "--cpu x86-64-v2") {
		t.Errorf("the refusal is\n%s", log)
	}
}
