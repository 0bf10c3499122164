package golden

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

func TestAMD64(t *testing.T) { checkListings(t, "amd64", pith.CompileOptions{}, withoutX86Addresses) }

var (
	x86Instruction = regexp.MustCompile(`(?m)^ *([0-9a-f]+)  [0-9a-f]+ +([^;\n]*?) *(?:; (.*))?$`)
	x86Transfer    = regexp.MustCompile(`^(j[a-z]+|call) (0x[0-9a-f]+)$`)
	x86Relative    = regexp.MustCompile(`rip[-+]0x[0-9a-f]+`)
)

// withoutX86Addresses makes a listing independent of where the function is, which any change to a stub
// would move: offsets count from its start, and what lies outside it has none.
func withoutX86Addresses(listing string) string {
	lines := x86Instruction.FindAllStringSubmatch(listing, -1)
	address := func(hex string) uint64 {
		n, _ := strconv.ParseUint(strings.TrimPrefix(hex, "0x"), 16, 32) // the patterns admit nothing else
		return n
	}
	start, last := address(lines[0][1]), address(lines[len(lines)-1][1])
	var out strings.Builder
	for _, line := range lines {
		text := x86Relative.ReplaceAllString(line[2], "rip")
		if parts := x86Transfer.FindStringSubmatch(text); parts != nil {
			if to := address(parts[2]); parts[1] != "call" && start <= to && to <= last {
				text = fmt.Sprintf("%s %x", parts[1], to-start)
			} else {
				name, _, _ := strings.Cut(line[3], ";")
				text = parts[1] + " " + name
			}
		}
		fmt.Fprintf(&out, "%4x  %s\n", address(line[1])-start, text)
	}
	return out.String()
}
