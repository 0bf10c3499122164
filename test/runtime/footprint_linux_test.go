//go:build amd64 || arm64

package runtime

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// shadowEnd is above the race detector's shadow memory, and below where the kernel places mappings.
const shadowEnd = 0x4000_0000_0000

// addSystems fills in what the system knows.
func (f *footprint) addSystems() {
	_, f.Descriptors = usage()
	var m mappings
	var start, end uint64
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/smaps")))) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			must(fmt.Sscanf(fields[0], "%x-%x", &start, &end))
			m = mappings{Count: 1, SizeKiB: int((end - start) >> 10)}
		case fields[0] == "Anonymous:":
			must(fmt.Sscan(fields[1], &m.ResidentKiB))
		case fields[0] == "VmFlags:": // the last line of a mapping
			if f.All.add(m); slices.Contains(fields, "ex") || slices.Contains(fields, "nr") && start >= shadowEnd {
				f.Guests.add(m)
			}
		}
	}
}
