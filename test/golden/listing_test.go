package golden

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// listingSyntax says where a target's instructions show addresses.
type listingSyntax struct {
	// transfer matches an instruction, and then the address that it ends with. One of those is call.
	transfer *regexp.Regexp
	call     string
	// relative matches the address of data, and shown replaces it.
	relative *regexp.Regexp
	shown    string
}

var listedInstruction = regexp.MustCompile(`(?m)^ *([0-9a-f]+)  [0-9a-f]+ +([^;\n]*?) *(?:; (.*))?$`)

// withoutAddresses makes a listing independent of where the function is, which any change to a stub
// would move: offsets count from its start, and what lies outside it has none.
func (s listingSyntax) withoutAddresses(listing string) string {
	lines := listedInstruction.FindAllStringSubmatch(listing, -1)
	address := func(hex string) uint64 {
		n, _ := strconv.ParseUint(strings.TrimPrefix(hex, "0x"), 16, 32) // the patterns admit nothing else
		return n
	}
	start, last := address(lines[0][1]), address(lines[len(lines)-1][1])
	var out strings.Builder
	for _, line := range lines {
		text := s.relative.ReplaceAllString(line[2], s.shown)
		if parts := s.transfer.FindStringSubmatch(text); parts != nil {
			if to := address(parts[2]); parts[1] != s.call && start <= to && to <= last {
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
