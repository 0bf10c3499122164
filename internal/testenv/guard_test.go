package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

var sink []byte

func TestGuardStopsARunawayAllocation(t *testing.T) {
	const variable = "PITH_TEST_ALLOCATE"
	if os.Getenv(variable) != "" {
		Guard(t, 10)
		sink = make([]byte, 2*baseAllowance)
		return
	}
	t.Setenv(variable, "1")
	output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name()).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "bytes for an input of 10") {
		t.Errorf("got %v: %s", err, output)
	}
}
