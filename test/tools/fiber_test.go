package tools

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

func TestPerfFollowsFibersToTheEntryFunction(t *testing.T) {
	module := must(wasmtime.Wat2Wasm(string(must(os.ReadFile("../../examples/fibers/scheduler.wat")))))
	data := record(t, nil, "--invoke", "schedule", save(t, module, nil), "100", "50000")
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
