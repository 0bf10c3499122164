// Package dart reads the native stack traces of Dart programs whose debug information was split
// off, and the debug files that decode them.
package dart

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// Frame is a line of a trace, such as
//
//	#00 abs 00007fcb8c371033 virt 0000000000071033 _kDartIsolateSnapshotInstructions+0x36173
//
// Its address is inside the call: Dart has already stepped back from the return address.
type Frame struct {
	Number int
	// BuildID is empty if no header has said whose code this is.
	BuildID string
	Symbol  string
	Offset  uint64
}

var (
	framePattern        = regexp.MustCompile(`#(\d{2,9}) abs ([0-9a-f]{1,16})(?: unit \d+)?(?: virt [0-9a-f]+)? (_kDart\w+)\+0x([0-9a-f]{1,16})\b`)
	buildIDPattern      = regexp.MustCompile(`\bbuild_id: '([0-9a-f]+)'`)
	instructionsPattern = regexp.MustCompile(`instructions: ([0-9a-f]{1,16})\b`)
)

// Log follows the headers in a log. A frame does not name its build, but it does imply the address
// at which its code was loaded, and a header gives both. So traces may be interleaved, and one
// that has lost its header is not taken for part of the one before.
type Log struct {
	latest string
	builds map[uint64]string // by the address of their instructions
}

// InTrace reports whether s has a line of a trace that Read takes notice of.
func InTrace(s string) bool {
	return strings.Contains(s, " _kDart") || strings.Contains(s, "build_id: '") || strings.Contains(s, "instructions: ")
}

// Read takes note of a header in a line of the log, or returns the frame in it.
func (l *Log) Read(s string) (Frame, traces.Span, bool) {
	if strings.Contains(s, "build_id: ") {
		if m := buildIDPattern.FindStringSubmatch(s); m != nil {
			l.latest = m[1]
		}
	}
	if l.latest != "" && strings.Contains(s, "instructions: ") {
		if l.builds == nil {
			l.builds = map[uint64]string{}
		}
		for _, m := range instructionsPattern.FindAllStringSubmatch(s, -1) {
			l.builds[parseHex(m[1])] = l.latest
		}
		l.latest = ""
	}
	if !strings.Contains(s, " _kDart") {
		return Frame{}, traces.Span{}, false
	}
	m := framePattern.FindStringSubmatchIndex(s)
	if m == nil {
		return Frame{}, traces.Span{}, false
	}
	group := func(i int) string { return s[m[2*i]:m[2*i+1]] }
	number, _ := strconv.Atoi(group(1)) // the pattern has checked the digits
	offset := parseHex(group(4))
	return Frame{number, l.builds[parseHex(group(2))-offset], group(3), offset}, traces.Span{Start: m[0], End: m[1]}, true
}

func parseHex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64) // the patterns have checked the digits
	return n
}
