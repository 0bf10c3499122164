// Package dart reads the native stack traces of Dart programs whose debug information was split
// off, and the debug files that decode them.
package dart

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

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
	// Span is where the frame is in its line.
	Span traces.Span
}

// pattern matches a header's build ID, the address of its instructions, or a frame.
var pattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bbuild_id: '([0-9a-f]+)'|instructions: ([0-9a-f]{1,16})\b|` +
		`#(\d{2,9}) abs ([0-9a-f]{1,16})(?: unit \d+)?(?: virt [0-9a-f]+)? (_kDart\w+)\+0x([0-9a-f]{1,16})\b`)
})

// The groups of pattern.
const (
	groupBuildID = iota + 1
	groupInstructions
	groupNumber
	groupAddress
	groupSymbol
	groupOffset
)

// Log follows the headers in a log. A frame does not name its build, but it does imply the address
// at which its code was loaded, and a header gives both. So the frames of traces may be interleaved,
// and one that has lost its header is not taken for part of the one before.
type Log struct {
	// waiting has the builds whose addresses are yet to come. With two, nothing tells whose come first.
	waiting []string
	builds  map[uint64]string // by the address of their instructions
}

// InTrace reports whether s has a line of a trace that Read takes notice of.
func InTrace(s string) bool {
	return strings.Contains(s, " _kDart") || strings.Contains(s, "build_id: '") || strings.Contains(s, "instructions: ")
}

// Read takes note of the headers in a line of the log, and returns the frames in it.
func (l *Log) Read(s string) (frames []Frame) {
	if !InTrace(s) {
		return nil
	}
	// A header gives the addresses of the isolate and of the VM together.
	var addresses []uint64
	for _, m := range pattern().FindAllStringSubmatchIndex(s, -1) {
		group := func(i int) string { return s[max(m[2*i], 0):max(m[2*i+1], 0)] }
		if address := group(groupInstructions); address != "" {
			addresses = append(addresses, parseHex(address))
			continue
		}
		l.loadedAt(addresses)
		addresses = nil
		if id := group(groupBuildID); id != "" {
			l.waiting = slices.Compact(append(l.waiting[max(len(l.waiting)-2, 0):], id))
			continue
		}
		number, _ := strconv.Atoi(group(groupNumber)) // the pattern has checked the digits
		offset := parseHex(group(groupOffset))
		build := l.builds[parseHex(group(groupAddress))-offset]
		frames = append(frames, Frame{number, build, group(groupSymbol), offset, traces.Span{Start: m[0], End: m[1]}})
	}
	l.loadedAt(addresses)
	return frames
}

// loadedAt ends a header with its addresses, if there are any.
func (l *Log) loadedAt(addresses []uint64) {
	if len(addresses) == 0 || len(l.waiting) == 0 {
		return
	}
	if l.builds == nil {
		l.builds = map[uint64]string{}
	}
	var id string
	if len(l.waiting) == 1 {
		id = l.waiting[0]
	}
	for _, address := range addresses {
		l.builds[address] = id
	}
	l.waiting = nil
}

func parseHex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64) // the patterns have checked the digits
	return n
}
